"""Curry 7 (.dat) and Curry 8 and 9 (.cdt)."""

import re
from pathlib import Path

from mne.io.curry.curry import RawCurry

from padacli.errors import PadaError
from padacli.recordings.cut_trials import UNLABELLED, from_trials
from padacli.recordings.from_mne import annotated
from padacli.recordings.reader import Reader, suffix_of
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_COMPANIONS = {
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
}


def _read(path: Path, settings: ReadingSettings) -> Recording:
    raw = RawCurry(path)
    count = int(_parameter(path, "NumTrials|NUM_TRIALS"))
    if count <= 1:
        return annotated(raw)
    # MNE's own epochs put time zero on the first sample, and lose trials whose labels repeat.
    trials = raw.get_data().reshape(len(raw.ch_names), count, -1).transpose(1, 0, 2)
    tmin = _parameter(path, "TriggerOffsetUsec|TRIGGER_OFFSET_USEC") / 1e6
    recording = from_trials(trials, _labels(path, count), float(raw.info["sfreq"]), list(raw.ch_names), tmin)
    recording.types = raw.get_channel_types()
    return recording


def _parameter(path: Path, spellings: str) -> float:
    """From the header; 0 if absent."""
    header = next(file for file in _companions(path) if file.suffix in (".dap", ".dpa", ".dpo") and file.exists())
    found = re.search(rf"\b(?:{spellings})\s*=\s*(\S+)", header.read_text("utf-8", errors="replace"))
    return float(found[1]) if found else 0.0


def _labels(path: Path, count: int) -> list[str]:
    """Each trial's label where labels and event types agree, and otherwise its type."""
    import curryreader

    content = curryreader.read(str(path), plotdata=0, verbosity=1)
    if len(content["epochinfo"]) < count:
        return [UNLABELLED] * count
    averaged, _, codes = content["epochinfo"][:count, :3].T
    if (averaged > 1).any():
        raise PadaError(f"{path}: holds averages, and decoding needs single trials")
    types = [f"{code:g}" for code in codes]
    labels = content["epochlabels"]
    agree = len(labels) == count and len(set(labels)) == len(set(types)) == len(set(zip(labels, types, strict=True)))
    return labels if agree else types


def _is_curry(path: Path) -> bool:
    """.dat is too common a suffix to count without Curry's header."""
    if suffix_of(path) == ".cdt":
        return True
    return any(path.with_suffix(suffix).exists() for suffix in (".dap", ".DAP", ".rs3", ".RS3"))


def _companions(path: Path) -> list[Path]:
    return [path.with_suffix(suffix) for suffix in _COMPANIONS[suffix_of(path)]]


READER = Reader(
    "Curry",
    (".cdt", ".dat"),
    _read,
    recognises=_is_curry,
    companions=_companions,
    main_suffix={".dap": ".dat", ".rs3": ".dat", ".dpa": "", ".dpo": ""},
    needs_lower_case=True,
)
