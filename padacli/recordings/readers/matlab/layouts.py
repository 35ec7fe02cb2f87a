"""The layouts in which toolboxes and public sets save to MATLAB files.

Each function takes the file's variables, and gives None if they are not in its layout. MATLAB counts samples from 1.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padacli.errors import PadaError
from padacli.recordings.arrays import from_segments
from padacli.recordings.blocks import label_text
from padacli.recordings.cut_trials import UNLABELLED
from padacli.recordings.unstated import LEFT_OUT, Questions, given_names, numbered
from padacli.recordings.variables import Variables
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Marker, Recording

Content = dict[str, Any]

_REJECTED = "1023"  # as in the same sets' GDF files


class _GrazSet(NamedTuple):
    name: str
    cue: float  # seconds after the trial's start, which is what the file marks
    channels: str = ""


# By columns and rate, since the files name neither their set nor their channels.
_GRAZ_SETS = {
    (25, 250): _GrazSet(
        "001-2014",
        2.0,
        "Fz FC3 FC1 FCz FC2 FC4 C5 C3 C1 Cz C2 C4 C6 CP3 CP1 CPz CP2 CP4 P1 Pz P2 POz EOG1 EOG2 EOG3",
    ),
    (15, 512): _GrazSet("002-2014", 3.0),
    (6, 250): _GrazSet("004-2014", 3.0, "C3 Cz C4 EOG1 EOG2 EOG3"),
    (30, 256): _GrazSet("004-2015", 3.0),
}


def bnci_horizon(path: Path, content: Content, settings: ReadingSettings) -> Recording | None:
    """`data` holds runs with X (samples, channels), fs, and each trial's start and class in trial and y."""
    runs = _structures(content.get("data"))
    if not runs or not all({"X", "trial", "y", "fs"} <= set(run) for run in runs):
        return None
    if any(np.size(run["trial"]) != np.size(run["y"]) for run in runs):
        return None
    sfreq = _rate(path, runs[0]["fs"])
    count = runs[0]["X"].shape[1]
    known = _GRAZ_SETS.get((count, round(sfreq)))
    own_names = _texts(runs[0].get("channels")) or (known.channels.split() if known else [])
    recording, starts = _joined(path, [run["X"].T for run in runs], own_names, sfreq, settings)
    delay = round(known.cue * sfreq) if known else 0
    for run, start in zip(runs, starts, strict=True):
        onsets = start + _samples(run["trial"])
        labels = _class_names(np.ravel(run["y"]), _texts(run.get("classes")))
        recording.markers += [Marker(int(at) + delay, label) for at, label in zip(onsets, labels, strict=True)]
        rejected = np.flatnonzero(run.get("artifacts", []))
        recording.markers += [Marker(int(at), _REJECTED) for at in onsets[rejected]]
    if known:
        recording.notes.append(f"read as BNCI Horizon {known.name}: the cue comes {known.cue:g} s into each trial")
    else:
        recording.notes.append("time zero is where the file marks each trial, which may be before the cue")
    return recording


def berlin(path: Path, content: Content, settings: ReadingSettings) -> Recording | None:
    """BCI Competition III, sets IVa-c, and IV, set 1: cnt (samples, channels), nfo and, unless for testing, mrk."""
    if not {"cnt", "nfo"} <= set(content):
        return None
    about = content["nfo"]
    recording, _ = _joined(path, [content["cnt"].T], _texts(about.get("clab")), _rate(path, about["fs"]), settings)
    cues = content.get("mrk", {})
    if "pos" in cues:
        onsets = _samples(cues["pos"])
        codes = np.ravel(cues.get("y", np.full(len(onsets), np.nan))).astype(float)
        if (codes == -1).any():  # two classes as -1 and 1
            codes = np.where(np.abs(codes) == 1, (codes + 3) / 2, np.nan)
        labels = _class_names(codes, _texts(cues.get("className", about.get("classes"))))
        recording.markers = [Marker(int(at), label) for at, label in zip(onsets, labels, strict=True)]
    return recording


def biosig(path: Path, content: Content, settings: ReadingSettings) -> Recording | None:
    """What BioSig's sload gives, as in BCI Competition III, sets IIIa and IIIb: s (samples, channels) and HDR."""
    header = content.get("HDR", content.get("h"))
    if "s" not in content or not isinstance(header, dict) or "SampleRate" not in header:
        return None
    signals = content["s"].T
    names = _texts(header.get("Label"))
    is_named = len(set(names)) == len(signals)
    recording, _ = _joined(path, [signals], names if is_named else [], _rate(path, header["SampleRate"]), settings)
    events = header.get("EVENT", {})
    if np.size(events.get("POS", [])):
        for at, code in zip(_samples(events["POS"]), np.ravel(events["TYP"]), strict=True):
            recording.annotate(int(at), 0, label_text(code))
    elif "TRIG" in header and "Classlabel" in header:
        labels = _class_names(np.ravel(header["Classlabel"]), [])
        recording.markers = [Marker(int(at), label) for at, label in zip(_samples(header["TRIG"]), labels, strict=True)]
        recording.notes.append("time zero is where the file marks each trial, which may be before the cue")
    return recording


def openvibe(path: Path, content: Content, settings: ReadingSettings) -> Recording | None:
    """What convert_ov2mat gives: samples, sampleTime, and stims with rows of seconds, code and duration."""
    if not {"samples", "sampleTime", "samplingFreq", "stims"} <= set(content):
        return None
    sfreq = _rate(path, content["samplingFreq"])
    recording, _ = _joined(path, [content["samples"].T], _texts(content.get("channelNames")), sfreq, settings)
    times = np.ravel(content["sampleTime"])
    for seconds, code, *_ in np.atleast_2d(content["stims"]) if np.size(content["stims"]) else ():
        before = max(0, int(np.searchsorted(times, seconds, side="right")) - 1)
        recording.annotate(before + round((seconds - times[before]) * sfreq), 0, label_text(code))
    return recording


def fieldtrip(path: Path, content: Content, settings: ReadingSettings) -> Recording | None:
    """A raw or timelock structure: label, and a (channels, samples) array in trial for each vector in time."""
    found = [name for name in sorted(content) if isinstance(content[name], dict)]
    found = [name for name in found if {"trial", "time", "label"} <= set(content[name])]
    if not found:
        return None
    questions = Questions(path, f"the FieldTrip structures {', '.join(found)}")
    if len(found) > 1:
        questions.ask("which variable is the EEG", data_variable=found[0])
        raise questions.error()
    data = content[found[0]]
    names = _texts(data["label"])
    is_single = not isinstance(data["trial"], list) and np.size(data["trial"]) == len(names) * np.size(data["time"])
    trials = [np.reshape(trial, (len(names), -1)) for trial in ([data["trial"]] if is_single else data["trial"])]
    times = data["time"] if isinstance(data["time"], list) else [data["time"]] * len(trials)
    sfreq = _rate(path, data.get("fsample") or round(1 / np.mean(np.diff(times[0])), 6))
    recording, starts = _joined(path, trials, names, sfreq, settings)
    if len(trials) == 1:
        first = np.ravel(data.get("sampleinfo", 1))[0]
        events = content.get("event") or content.get("events") or data.get("cfg", {}).get("event")
        for event in _structures(events):
            value = event.get("value", [])
            name = label_text(value if np.size(value) == 1 else event.get("type", "event"))
            recording.annotate(round(float(event["sample"]) - float(first)), 0, name)
        return recording
    labels = _trialinfo(path, found[0], data, len(trials), settings)
    firsts = [round(time[0] * sfreq) for time in times]
    ends = [first + trial.shape[1] for first, trial in zip(firsts, trials, strict=True)]
    for start, first, label in zip(starts, firsts, labels, strict=True):
        recording.markers.append(Marker(start - first, label))
    if max(firsts) >= min(ends):
        raise PadaError(f"{path}: its trials share no span of time; set time zero to the cue with ft_redefinetrial")
    recording.trial_span = (max(firsts) / sfreq, min(ends) / sfreq)
    return recording


def eeglab(path: Path, content: Content, settings: ReadingSettings) -> None:
    """EEGLAB's structure under another suffix. Read as plain variables, it would lose its events."""
    if isinstance(content.get("EEG"), dict) and {"data", "srate", "chanlocs", "xmin"} <= set(content["EEG"]):
        raise PadaError(f"{path}: holds an EEGLAB dataset; rename it to {path.stem}.set")


def _trialinfo(path: Path, name: str, data: Content, count: int, settings: ReadingSettings) -> list[str]:
    if not np.size(data.get("trialinfo", [])):
        return [UNLABELLED] * count
    table = np.reshape(data["trialinfo"], (count, -1))
    variables = Variables(path, {f"{name}.trialinfo": table, "trialinfo": table}, first_index=1)
    labels = variables.named("label_variable", settings.label_variable or "trialinfo")
    if labels.size != count:
        questions = Questions(path, f"{name}.trialinfo with {table.shape[1]} columns")
        questions.ask("which column holds the classes", label_variable="trialinfo:1")
        raise questions.error()
    return [label_text(label) or UNLABELLED for label in labels.ravel()]


def _joined(
    path: Path, segments: list[np.ndarray], names: list[str], sfreq: float, settings: ReadingSettings
) -> tuple[Recording, list[int]]:
    """The segments (channels, samples) as one recording, and the sample at which each starts."""
    count = len(segments[0])
    if names and len(names) != count:
        raise PadaError(f"{path}: names {len(names)} channels but holds {count}")
    names = names or given_names(path, count, settings) or numbered(count)
    if LEFT_OUT in names:
        segments = [segment[np.array(names) != LEFT_OUT] for segment in segments]
        names = [name for name in names if name != LEFT_OUT]
    return from_segments(segments, names, sfreq)


def _structures(value: Any) -> list[Content]:
    """One structure, a cell array of them, or a structure array, which arrives as a list in each field."""
    if isinstance(value, list):
        return value if all(isinstance(each, dict) for each in value) else []
    if not isinstance(value, dict):
        return []
    is_array = all(isinstance(field, list) for field in value.values())
    if is_array and len({len(field) for field in value.values()}) == 1:
        return [dict(zip(value, fields, strict=True)) for fields in zip(*value.values(), strict=True)]
    return [value]


def _rate(path: Path, value: Any) -> float:
    if not 0 < float(value) < np.inf:
        raise PadaError(f"{path}: damaged: its sampling rate is {value}")
    return float(value)


def _samples(positions: Any) -> np.ndarray:
    return np.rint(np.ravel(positions).astype(float)).astype(int) - 1


def _texts(value: Any) -> list[str]:
    return [] if value is None else [str(each).strip() for each in np.ravel(value)]


def _class_names(codes: np.ndarray, names: list[str]) -> list[str]:
    """Codes that count from 1 into `names`. A missing code is a trial whose label was withheld."""
    by_code = {str(code): name for code, name in enumerate(names, 1)}
    texts = [label_text(code) or UNLABELLED for code in codes]
    return [by_code.get(text, text) for text in texts]


LAYOUTS = (bnci_horizon, berlin, biosig, openvibe, fieldtrip, eeglab)
