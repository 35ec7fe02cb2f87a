"""BrainVision: a header that names a file of samples and a file of markers."""

import os
import re
from pathlib import Path

import mne

from padacli.recordings.from_mne import add_annotations, signals_of
from padacli.recordings.reader import Reader, first_bytes
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def _read(path: Path, settings: ReadingSettings) -> Recording:
    parts = _parts(path)
    for part in parts.values():
        if not part.exists():
            raise FileNotFoundError(part.name)
    # MNE opens the marker file in the system's encoding, and omits the markers beyond the end of the samples.
    overrides: dict[str, object] = {"marker_fname": False}
    if "Data" in parts:
        overrides["data_fname"] = parts["Data"].absolute()
    recording = signals_of(mne.io.read_raw_brainvision(path, overrides=overrides))
    if "Marker" in parts:
        add_annotations(recording, mne.read_annotations(parts["Marker"], recording.sfreq))
    return recording


def _companions(path: Path) -> list[Path]:
    namesakes = [path.with_suffix(suffix) for suffix in (".vmrk", ".eeg", ".dat")]
    return namesakes + list(_parts(path).values())


def _parts(path: Path) -> dict[str, Path]:
    """The 'Data' and 'Marker' files. Renaming leaves the old names in the header, where they may be another's."""
    if not path.is_file():
        return {}
    parts = {}
    for kind, name in re.findall(rb"(?m)^(Data|Marker)File *=([^\0\r\n]{1,255})", first_bytes(path, 2**16)):
        named = path.parent / os.fsdecode(name.strip())
        namesake = path.with_suffix(named.suffix.lower())
        parts[kind.decode()] = namesake if namesake.exists() else named
    return parts


READER = Reader(
    "BrainVision",
    (".vhdr",),
    _read,
    companions=_companions,
    main_suffix={".vmrk": ".vhdr"},
    needs_lower_case=True,
)
