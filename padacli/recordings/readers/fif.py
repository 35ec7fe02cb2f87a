"""MNE's FIF, continuous or cut."""

import re
from itertools import count
from pathlib import Path

import mne

from padacli.recordings.from_mne import annotated, from_epochs
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

# MNE's other kinds of file, and the later parts of a split recording.
_NOT_A_RECORDING = re.compile(
    r"([-_](eve|ave|cov|ica|proj|trans|fwd|inv|src|bem|annot)|(raw|eeg|epo)-\d+|split-(?!0*1_)\d+_\w+)\.fif(\.gz)?$",
    re.I,
)


def _read(path: Path, settings: ReadingSettings) -> Recording:
    if re.search(r"[-_]epo\.fif", path.name, re.I):
        return from_epochs(mne.read_epochs(path))
    return annotated(mne.io.read_raw_fif(path))


def _later_parts(path: Path) -> list[Path]:
    """MNE splits a long recording over several files, and follows them by itself."""
    parts: list[Path] = []
    if path.suffix != ".fif":
        return parts
    for number in count(1):
        if "split-01_" in path.name:
            part = path.with_name(path.name.replace("split-01_", f"split-{number + 1:02}_"))
        else:
            part = path.with_name(f"{path.stem}-{number}.fif")
        if not part.is_file():
            break
        parts.append(part)
    return parts


READER = Reader(
    "FIF",
    (".fif",),
    _read,
    recognises=lambda path: not _NOT_A_RECORDING.search(path.name),
    companions=_later_parts,
    needs_lower_case=True,
)
