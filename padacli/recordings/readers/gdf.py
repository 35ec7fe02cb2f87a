"""GDF, with the channel names and label files of BCI Competition IV."""

import struct
from pathlib import Path

import mne

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings import competition
from padacli.recordings.from_mne import from_raw
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SAMPLE_BYTES = {3: 2, 4: 2, 5: 4, 6: 4, 7: 8, 8: 8, 16: 4, 17: 8}  # by type code; the rest take one


def _read(path: Path, settings: ReadingSettings) -> Recording:
    lengths = _checked_lengths(path)
    # Read in blocks, MNE misplaces in time every channel that is slower than the fastest.
    return from_raw(mne.io.read_raw_gdf(path, preload=len(set(lengths)) > 1))


def _checked_lengths(path: Path) -> tuple[int, ...]:
    """Each signal's samples per record. MNE allocates by the header's counts before it looks at the file's size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(256)
        is_version_1 = float(header[4:8]) < 1.9
        (records,) = struct.unpack_from("<q", header, 236)
        (signals,) = struct.unpack_from("<I" if is_version_1 else "<H", header, 252)
        limits.check_limit(path, signals, limits.CHANNELS, "channels")
        file.seek(256 + 216 * signals)
        lengths = struct.unpack(f"<{signals}I", file.read(4 * signals))
        kinds = struct.unpack(f"<{signals}I", file.read(4 * signals))
        record_bytes = sum(length * _SAMPLE_BYTES.get(kind, 1) for length, kind in zip(lengths, kinds, strict=True))
        promised = 256 * (signals + 1) + records * record_bytes
        if is_version_1 and 0 < promised < size:  # later versions cannot count many events
            file.seek(promised + 4)
            promised += 6 * int.from_bytes(file.read(4), "little")
    if records < 1 or promised > size:
        raise PadaError(f"{path}: damaged: its header promises {promised:,} bytes but it has {size:,}")
    return lengths


def _companions(path: Path) -> list[Path]:
    labels = competition.label_file(path)
    return [labels] if labels else []


def _finish(recording: Recording, path: Path) -> None:
    competition.name_channels(recording)
    competition.attach_labels(recording, path)


READER = Reader("GDF", (".gdf",), _read, companions=_companions, finish=_finish)
