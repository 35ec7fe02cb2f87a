"""EDF and BDF, checked for the damage that MNE would read through."""

from pathlib import Path

import edfio
import mne

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.from_mne import from_raw
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def _read(path: Path, settings: ReadingSettings) -> Recording:
    signals = [(name, length) for name, length in _checked_signals(path) if not name.endswith(b"annotations")]
    lengths = {length for _, length in signals}
    # Read in blocks, MNE misplaces in time every channel that is slower than the fastest.
    preload = len(lengths) > 1
    if _is_bdf(path):
        # BioSemi keeps the amplifier's state in the top bits of its trigger channel.
        return from_raw(mne.io.read_raw_bdf(path, preload=preload), trigger_mask=0xFFFF)
    # MNE truncates a trigger channel of the full rate, and EDF's scaling leaves a code of 3 at 2.9999.
    slow_trigger = any(name in (b"status", b"trigger") and length < max(lengths) for name, length in signals)
    return from_raw(mne.io.read_raw_edf(path, preload=preload, stim_channel="auto" if slow_trigger else None))


def _checked_signals(path: Path) -> list[tuple[bytes, int]]:
    """Each signal's name in lower case, and its samples per record."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(256)
        try:
            start = _number(header[184:192])
            records = _number(header[236:244])
            count = _number(header[252:256])
            limits.check_limit(path, count - 1, limits.CHANNELS, "channels")  # one may hold annotations
            names = [file.read(16).strip(b"\0 ").lower() for _ in range(count)]
            file.seek(256 + 216 * count)
            lengths = [_number(file.read(8)) for _ in range(count)]
            record_bytes = sum(lengths) * (3 if _is_bdf(path) else 2)
            present, left_over = divmod(size - start, record_bytes)
        except (ValueError, OSError, ZeroDivisionError):
            raise PadaError(f"{path}: damaged, or not {path.suffix[1:].upper()}: its header cannot be read") from None
    signals = list(zip(names, lengths, strict=True))
    longest = max((length for name, length in signals if not name.endswith(b"annotations")), default=0)
    limits.check_limit(path, present * longest * (count - 1 or 1), limits.VALUES, "values")
    unfinished = records <= 0  # a recorder that is not stopped properly never writes the count
    if present < max(records, 1) or (left_over and not unfinished):
        raise PadaError(
            f"{path}: damaged: its header promises {start + max(records, 1) * record_bytes:,} bytes but it has "
            f"{size:,}; copy it again from the original, in binary mode"
        )
    # MNE joins the records end to end, which would move every event after a pause.
    read = edfio.read_bdf if _is_bdf(path) else edfio.read_edf
    if header[192:197] in (b"EDF+D", b"BDF+D") and not read(path).is_continuous:
        raise PadaError(f"{path}: the recording has pauses (EDF+D); export each part as a file of its own")
    return signals


def _number(field: bytes) -> int:
    return int(field.strip(b"\0"))


def _is_bdf(path: Path) -> bool:
    return path.suffix.lower() == ".bdf"


READER = Reader("EDF and BDF", (".edf", ".bdf"), _read)
