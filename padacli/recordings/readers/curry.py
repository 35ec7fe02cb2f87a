"""Curry 7 (.dat) and Curry 8 and 9 (.cdt)."""

from pathlib import Path

import mne

from padacli.recordings.from_mne import from_raw
from padacli.recordings.reader import Reader, suffix_of
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_COMPANIONS = {
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
}


def _read(path: Path, settings: ReadingSettings) -> Recording:
    return from_raw(mne.io.read_raw_curry(path))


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
