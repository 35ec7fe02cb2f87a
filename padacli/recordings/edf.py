"""EDF and BDF, checked for the damage that MNE would read through."""

from pathlib import Path
from typing import Any

import edfio
import mne

from padacli import limits
from padacli.errors import PadaError


def open_edf(path: Path) -> Any:
    check_edf(path)
    return (mne.io.read_raw_bdf if _is_bdf(path) else mne.io.read_raw_edf)(path)


def check_edf(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(256)
        try:
            start, records, signals = (int(header[a:b].strip(b"\0")) for a, b in ((184, 192), (236, 244), (252, 256)))
            limits.check_limit(path, signals - 1, limits.CHANNELS, "channels")  # one may hold annotations
            file.seek(256 + 216 * signals)
            lengths = [int(file.read(8).strip(b"\0")) for _ in range(signals)]
            record_bytes = sum(lengths) * (3 if _is_bdf(path) else 2)
            present, left_over = divmod(path.stat().st_size - start, record_bytes)
        except (ValueError, OSError, ZeroDivisionError):
            raise PadaError(f"{path}: damaged, or not {path.suffix[1:].upper()}: its header cannot be read") from None
    limits.check_limit(path, present * sum(lengths), limits.VALUES, "values")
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


def _is_bdf(path: Path) -> bool:
    return path.suffix.lower() == ".bdf"
