"""ANT Neuro's .cnt."""

from pathlib import Path

import mne

from padacli.recordings.from_mne import annotated
from padacli.recordings.reader import Reader, first_bytes
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def is_ant(path: Path) -> bool:
    """Neuroscan uses the suffix .cnt too."""
    return first_bytes(path, 4) in (b"RIFF", b"RF64")


def _read(path: Path, settings: ReadingSettings) -> Recording:
    return annotated(mne.io.read_raw_ant(path))


READER = Reader(
    "ANT",
    (".cnt",),
    _read,
    recognises=is_ant,
    companions=lambda path: [path.with_suffix(".evt")],
    needs_lower_case=True,
    optional_package="antio",
)
