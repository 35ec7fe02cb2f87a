"""EDF, BDF and GDF, checked for the damage that MNE would read through."""

import struct
from pathlib import Path
from typing import Any

import edfio
import mne

from padacli import limits
from padacli.errors import PadaError

_GDF_BYTES = {3: 2, 4: 2, 5: 4, 6: 4, 7: 8, 8: 8, 16: 4, 17: 8}  # per sample, by type code; the rest take one


def open_edf(path: Path) -> Any:
    signals = [(name, length) for name, length in _checked_signals(path) if not name.endswith(b"annotations")]
    lengths = {length for _, length in signals}
    # Read in blocks, MNE misplaces in time every channel that is slower than the fastest.
    preload = len(lengths) > 1
    if _is_bdf(path):
        return mne.io.read_raw_bdf(path, preload=preload)
    # MNE truncates a trigger channel of the full rate, and EDF's scaling leaves a code of 3 at 2.9999.
    slow_trigger = any(name in (b"status", b"trigger") and length < max(lengths) for name, length in signals)
    return mne.io.read_raw_edf(path, preload=preload, stim_channel="auto" if slow_trigger else None)


def _checked_signals(path: Path) -> list[tuple[bytes, int]]:
    """Each signal's name in lower case, and its samples per record."""
    with path.open("rb") as file:
        header = file.read(256)
        try:
            start, records, signals = (int(header[a:b].strip(b"\0")) for a, b in ((184, 192), (236, 244), (252, 256)))
            limits.check_limit(path, signals - 1, limits.CHANNELS, "channels")  # one may hold annotations
            names = [file.read(16).strip(b"\0 ").lower() for _ in range(signals)]
            file.seek(256 + 216 * signals)
            lengths = [int(file.read(8).strip(b"\0")) for _ in range(signals)]
            record_bytes = sum(lengths) * (3 if _is_bdf(path) else 2)
            present, left_over = divmod(path.stat().st_size - start, record_bytes)
        except (ValueError, OSError, ZeroDivisionError):
            raise PadaError(f"{path}: damaged, or not {path.suffix[1:].upper()}: its header cannot be read") from None
    longest = max((n for name, n in zip(names, lengths, strict=True) if not name.endswith(b"annotations")), default=0)
    limits.check_limit(path, present * longest * (signals - 1 or 1), limits.VALUES, "values")
    unfinished = records <= 0  # a recorder that is not stopped properly never writes the count
    if present < max(records, 1) or (left_over and not unfinished):
        raise PadaError(
            f"{path}: damaged: its header promises {start + max(records, 1) * record_bytes:,} bytes but it has "
            f"{path.stat().st_size:,}; copy it again from the original, in binary mode"
        )
    # MNE joins the records end to end, which would move every event after a pause.
    read = edfio.read_bdf if _is_bdf(path) else edfio.read_edf
    if header[192:197] in (b"EDF+D", b"BDF+D") and not read(path).is_continuous:
        raise PadaError(f"{path}: the recording has pauses (EDF+D); export each part as a file of its own")
    return list(zip(names, lengths, strict=True))


def open_gdf(path: Path) -> Any:
    """MNE allocates by the header's counts before it looks at the file's size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(256)
        is_version_1 = float(header[4:8]) < 1.9
        (records,), (signals,) = (
            struct.unpack_from("<q", header, 236),
            struct.unpack_from("<I" if is_version_1 else "<H", header, 252),
        )
        limits.check_limit(path, signals, limits.CHANNELS, "channels")
        file.seek(256 + 216 * signals)
        lengths, kinds = (struct.unpack(f"<{signals}I", file.read(4 * signals)) for _ in range(2))
        record_bytes = sum(length * _GDF_BYTES.get(kind, 1) for length, kind in zip(lengths, kinds, strict=True))
        promised = 256 * (signals + 1) + records * record_bytes
        if is_version_1 and 0 < promised < size:  # later versions cannot count many events
            file.seek(promised + 4)
            promised += 6 * int.from_bytes(file.read(4), "little")
    if records < 1 or promised > size:
        raise PadaError(f"{path}: damaged: its header promises {promised:,} bytes but it has {size:,}")
    return mne.io.read_raw_gdf(path, preload=len(set(lengths)) > 1)


def _is_bdf(path: Path) -> bool:
    return path.suffix.lower() == ".bdf"
