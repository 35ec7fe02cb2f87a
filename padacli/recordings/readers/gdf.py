"""GDF, as BioSig, OpenViBE and the BCI Competitions write it."""

import struct
from pathlib import Path

import numpy as np
from mne.io.edf.edf import RawGDF

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.from_mne import signals_of
from padacli.recordings.reader import Reader
from padacli.recordings.readers.edf import is_edf
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SAMPLE_BYTES = {3: 2, 4: 2, 5: 4, 6: 4, 7: 8, 8: 8, 16: 4, 17: 8}  # by type code; the rest take one


def _read(path: Path, settings: ReadingSettings) -> Recording:
    lengths, version, event_table = _checked_header(path)
    # Read in blocks, MNE misplaces in time every channel that is slower than the fastest.
    recording = signals_of(RawGDF(path, preload=len(set(lengths)) > 1))
    _add_events(recording, path, version, event_table)
    return recording


def _checked_header(path: Path) -> tuple[tuple[int, ...], float, int]:
    """Each signal's samples per record, the format's version, and where the events begin.

    MNE allocates by the header's counts before it looks at the file's size.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(256)
        version = float(header[4:8])
        is_version_1 = version < 1.9
        (records,) = struct.unpack_from("<q", header, 236)
        (signals,) = struct.unpack_from("<I" if is_version_1 else "<H", header, 252)
        limits.check_limit(path, signals, limits.CHANNELS, "channels")
        file.seek(256 + 216 * signals)
        lengths = struct.unpack(f"<{signals}I", file.read(4 * signals))
        kinds = struct.unpack(f"<{signals}I", file.read(4 * signals))
        record_bytes = sum(length * _SAMPLE_BYTES.get(kind, 1) for length, kind in zip(lengths, kinds, strict=True))
        (stated,) = struct.unpack_from("<q" if is_version_1 else "<H", header, 184)
        header_bytes = max(stated if is_version_1 else 256 * stated, 256 * (signals + 1))
        event_table = header_bytes + records * record_bytes
        promised = event_table
        if is_version_1 and 0 < promised < size:  # later versions cannot count many events
            file.seek(promised + 4)
            promised += 6 * int.from_bytes(file.read(4), "little")
    if records < 1 or promised > size:
        raise PadaError(f"{path}: damaged: its header promises {promised:,} bytes but it has {size:,}")
    return lengths, version, event_table


def _add_events(recording: Recording, path: Path, version: float, event_table: int) -> None:
    """The table counts time at a rate of its own, which MNE ignores."""
    with path.open("rb") as file:
        file.seek(event_table)
        head = file.read(8)
        if len(head) < 8 or not head[0]:
            return
        rate: float = int.from_bytes(head[1:4], "little")
        count = int.from_bytes(head[4:], "little")
        if version >= 1.94:
            count = int.from_bytes(head[1:4], "little")
            (rate,) = struct.unpack("<f", head[4:])
        positions = np.fromfile(file, "<u4", count)
        codes = np.fromfile(file, "<u2", count)
    if len(codes) < count:
        raise PadaError(f"{path}: damaged: its table of {count:,} events is cut short; copy it again")
    if not 0 < rate < np.inf or abs(rate - recording.sfreq) < 1:  # left out, or rounded to fit
        rate = recording.sfreq
    for position, code in zip(positions.tolist(), codes.tolist(), strict=True):
        recording.annotate(round((position - 1) * recording.sfreq / rate), 0, str(code))


READER = Reader("GDF", (".gdf", ".edf", ".bdf"), _read, recognises=lambda path: not is_edf(path))
