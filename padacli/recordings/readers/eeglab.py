"""EEGLAB's .set, continuous or cut, with its samples inside or in a .fdt file."""

import math
from pathlib import Path

import mne

from padacli.recordings.from_mne import from_epochs, signals_of
from padacli.recordings.reader import Reader
from padacli.recordings.readers.matlab.damage import check_structure
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Marker, Recording

_NUMERIC_BOUNDARY = ("-99", "-99.0")  # where all of a file's events are numbers


def _read(path: Path, settings: ReadingSettings) -> Recording:
    check_structure(path)
    try:
        recording = signals_of(mne.io.read_raw_eeglab(path))
    except TypeError as error:
        if "read_epochs_eeglab" not in str(error):
            raise
        recording = from_epochs(mne.read_epochs_eeglab(path))
    events = mne.read_annotations(path)
    trials = recording.markers
    recording.markers = []
    for onset, duration, name in zip(events.onset, events.duration, map(str, events.description), strict=True):
        sample = onset * recording.sfreq
        if name in _NUMERIC_BOUNDARY or name.lower() == "boundary":  # lies halfway between two samples
            recording.breaks.append(math.ceil(sample - 0.01))
        else:
            recording.annotate(round(sample), 0 if math.isnan(duration) else duration, name)
    if trials:
        _label_by_time_zero(recording, trials)
    return recording


def _label_by_time_zero(recording: Recording, trials: list[Marker]) -> None:
    """A trial's class is its event at time zero. MNE names it after all its events, which serves if those are alike."""
    index_at = {trial.sample + slack: index for index, trial in enumerate(trials) for slack in (-1, 0, 1)}
    at_zero: list[list[str]] = [[] for _ in trials]
    for sample, name in dict.fromkeys(recording.markers):
        if sample in index_at:
            at_zero[index_at[sample]].append(name)
    in_every_trial = set.intersection(*map(set, at_zero))
    labels = [[name for name in names if name not in in_every_trial] for names in at_zero]
    if not any(labels):  # each trial is locked to the same event
        recording.markers = trials
        return
    for sample, name in recording.markers:
        if sample not in index_at or name in in_every_trial:
            recording.non_cues[name] += 1
    recording.markers = []
    for trial, names, everything in zip(trials, labels, at_zero, strict=True):
        recording.markers.append(Marker(trial.sample, "/".join(names or everything) or trial.name))


READER = Reader(
    "EEGLAB",
    (".set",),
    _read,
    companions=lambda path: [path.with_suffix(".fdt")],
    main_suffix={".fdt": ".set"},
    needs_lower_case=True,
)
