"""Where the numbers and annotations of an EDF or BDF file lie, checked for the damage that MNE would read through."""

import mmap
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from padacli import limits
from padacli.errors import PadaError

_STARTS_WITH_A_TIME = re.compile(rb"[+-][0-9.]+[\x14\x15]")


@dataclass(frozen=True)
class Signal:
    """One channel's part of the header."""

    name: str
    length: int  # samples per record
    physical: tuple[float, float]
    digital: tuple[float, float]

    @property
    def holds_annotations(self) -> bool:
        """EDF+ stores its text in a signal of this name."""
        return self.name.lower().endswith("annotations")


@dataclass(frozen=True)
class Layout:
    """A file is a header and then records, each with a few samples of every signal."""

    path: Path
    start: int  # bytes before the first record
    width: int  # bytes per sample: 2 in EDF, 3 in BDF
    n_records: int
    record_seconds: float
    signals: list[Signal]
    may_pause: bool  # EDF+D
    ignored: int = 0  # bytes after the last record

    @property
    def record_bytes(self) -> int:
        """Of all signals together."""
        return self.width * sum(signal.length for signal in self.signals)

    def signal_bytes(self, index: int) -> np.ndarray:
        """(records, bytes) of one signal, left on disk."""
        records = np.memmap(self.path, np.uint8, "r", self.start, (self.n_records, self.record_bytes))
        first = self.width * sum(signal.length for signal in self.signals[:index])
        return records[:, first : first + self.width * self.signals[index].length]

    def digits(self, index: int) -> np.ndarray:
        """One signal's integers, as stored."""
        samples = np.ascontiguousarray(self.signal_bytes(index)).reshape(-1, self.width)
        words = np.zeros((len(samples), 4), np.uint8)
        words[:, -self.width :] = samples
        return words.view("<i4")[:, 0] >> 8 * (4 - self.width)


def read_layout(path: Path) -> Layout:
    """From the header and the file's size. The suffix has no say in whether samples have 16 or 24 bits."""
    try:
        layout = _promised(path)
        present, left_over = divmod(path.stat().st_size - layout.start, layout.record_bytes)
    except (ValueError, OSError, ZeroDivisionError):
        raise PadaError(f"{path}: damaged, or not {path.suffix[1:].upper()}: its header cannot be read") from None
    lengths = [signal.length for signal in layout.signals if not signal.holds_annotations]
    limits.check_limit(path, present * max(lengths, default=0) * len(lengths), limits.VALUES, "values")
    promised = layout.n_records
    if present < max(promised, 1):
        raise _damaged(layout)
    whole = replace(layout, n_records=present)
    if promised <= 0 or (present, left_over) == (promised, 0):  # a recorder that is cut off never writes the count
        return whole
    if left_over and _line_ends_were_converted(path):
        raise _damaged(layout)
    # The count may be out of date, or other bytes may follow. Annotations show where the records end.
    if any(signal.holds_annotations for signal in layout.signals):
        sound = [each for each in (whole, layout) if _ends_with_a_record(each)]
    else:
        sound = [whole] if present == promised or not left_over else []
    if not sound:
        raise _damaged(layout, "; if the original is as long, keep only the promised bytes")
    return replace(sound[0], ignored=path.stat().st_size - layout.start - sound[0].n_records * layout.record_bytes)


def _promised(path: Path) -> Layout:
    with path.open("rb") as file:
        header = file.read(256)
        count = int(_text(header[252:256]))
        limits.check_limit(path, count - 1, limits.CHANNELS, "channels")  # one may hold annotations
        widths = (16, 80, 8, 8, 8, 8, 8, 80, 8)
        fields = [[_text(file.read(width)) for _ in range(count)] for width in widths]
    signals = []
    for name, _, _, *ranges, _, length in zip(*fields, strict=True):
        low, high, digital_low, digital_high = (float(limit.replace(",", ".")) for limit in ranges)
        signals.append(Signal(name, int(length), (low, high), (digital_low, digital_high)))
    if any(signal.length < 0 for signal in signals):
        raise ValueError
    start = int(_text(header[184:192]))
    n_records = int(_text(header[236:244]))
    samples = n_records * sum(signal.length for signal in signals)
    says_bdf = header[0] == 0xFF or header[192:197] in (b"24BIT", b"BDF+C", b"BDF+D")
    is_bdf = says_bdf or (_needs_24_bits(signals) and path.stat().st_size != start + 2 * samples)
    record_seconds = float(_text(header[244:252])) or 1.0
    return Layout(path, start, 3 if is_bdf else 2, n_records, record_seconds, signals, header[193:197] == b"DF+D")


def _needs_24_bits(signals: list[Signal]) -> bool:
    return any(signal.digital[1] > 2**16 for signal in signals)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].strip().decode("latin-1")  # as MNE reads the header


def _line_ends_were_converted(path: Path) -> bool:
    """A transfer in text mode puts a carriage return before every line feed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"\r\n") >= 0 and not re.search(rb"(?<!\r)\n", content)


def _ends_with_a_record(layout: Layout) -> bool:
    index = next(index for index, signal in enumerate(layout.signals) if signal.holds_annotations)
    return bool(_STARTS_WITH_A_TIME.match(layout.signal_bytes(index)[-1].tobytes()))


def _damaged(layout: Layout, other_way_out: str = "") -> PadaError:
    promised = layout.start + max(layout.n_records, 1) * layout.record_bytes
    return PadaError(
        f"{layout.path}: damaged: its header promises {promised:,} bytes but it has {layout.path.stat().st_size:,}; "
        f"copy it again from the original, in binary mode{other_way_out}"
    )
