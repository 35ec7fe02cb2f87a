"""BrainVision: a header that names a file of samples and a file of markers."""

import os
import re
from pathlib import Path

import mne

from padacli.recordings.from_mne import from_raw
from padacli.recordings.reader import Reader, first_bytes
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def _read(path: Path, settings: ReadingSettings) -> Recording:
    # MNE would carry on without the markers.
    for part in _named_by_header(path):
        renamed = path.with_suffix(part.suffix)
        if not part.exists() and not renamed.exists():
            raise FileNotFoundError(part.name)
    return from_raw(mne.io.read_raw_brainvision(path))


def _companions(path: Path) -> list[Path]:
    namesakes = [path.with_suffix(suffix) for suffix in (".vmrk", ".eeg", ".dat")]
    return namesakes + _named_by_header(path)


def _named_by_header(path: Path) -> list[Path]:
    if not path.is_file():
        return []
    names = re.findall(rb"(?m)^(?:Data|Marker)File=([^\0\r\n]{1,255})", first_bytes(path, 2**16))
    return [path.parent / os.fsdecode(name.strip()) for name in names]


READER = Reader(
    "BrainVision",
    (".vhdr",),
    _read,
    companions=_companions,
    main_suffix={".vmrk": ".vhdr"},
    needs_lower_case=True,
)
