"""From the levels of one trigger line to markers.

A line either pulses, resting between codes, or holds each code until the next. Its bits do not switch at the same
instant, and a button may be wired to a high bit of the same port.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from padacli.signals.recording import Marker

_SETTLING = 0.004  # seconds that a port's bits may take to agree; at least two samples are allowed
_PULSE = 0.25  # seconds; a code that lasts longer is held
_LOWEST_BUTTON_BIT = 4
_MOST_LEVELS = 64  # of a line whose levels are not whole numbers


@dataclass(frozen=True)
class _Level:
    start: int
    length: int
    bits: int  # 0 at rest


def trigger_markers(levels: np.ndarray, sfreq: float = 250.0, mask: int | None = None) -> list[Marker]:
    """A marker wherever a code begins. With a `mask`, its bits are the code; without, a button's bits are found."""
    codes, names = _as_codes(levels)
    if mask is not None and not names:
        codes = codes & mask
    starts = np.flatnonzero(np.diff(codes, prepend=codes[:1] - 1))
    if not len(starts) or len(starts) > 2 * max(1000, len(codes) // 10):  # an analogue signal under a trigger's name
        return []
    lengths = np.diff(starts, append=len(codes))
    codes = codes[starts]
    rest = _resting_code(codes, lengths)
    inverted = rest if _departs_by_few_bits(codes, rest) else 0
    bits = np.where(codes == rest, 0, codes ^ inverted)
    line = [_Level(*each) for each in zip(starts.tolist(), lengths.tolist(), bits.tolist(), strict=True)]
    if rest and codes[0] == 0:  # the port before the program took it over
        line = line[1:]
    line = _settled(line, max(2, _SETTLING * sfreq))
    if names:  # levels without bits
        return [Marker(level.start, names[level.bits ^ inverted]) for level in line if level.bits]
    buttons = _button_bits(line) if mask is None else 0
    markers = []
    for part in (~buttons, buttons):
        own = _joined([_Level(level.start, level.length, level.bits & part) for level in line])
        markers += [Marker(start, str(bits ^ inverted)) for start, bits in _onsets(own, _PULSE * sfreq)]
    return sorted(markers)


def _as_codes(levels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
    """Whole numbers. Levels that are none, such as volts, are numbered and keep their values as names."""
    if levels.dtype.kind in "iub":
        return levels.astype(np.int64), {}
    levels = np.nan_to_num(levels.astype(float), posinf=0, neginf=0).clip(-1e12, 1e12)
    distinct = np.unique(levels[np.flatnonzero(np.diff(levels, prepend=np.inf))])
    # A line typed as EEG has had its codes taken for microvolts or millivolts.
    units = (1, 1e3, 1e6)
    for unit in units:
        scaled = distinct * unit
        whole = scaled.round()
        is_nothing = not whole.any() and distinct.any()
        if np.allclose(scaled, whole, rtol=0.01, atol=0.002) and not is_nothing:
            return (levels * unit).round().astype(np.int64), {}
        if np.abs(scaled).max() >= 0.1:
            break
    if len(distinct) > _MOST_LEVELS:  # noise on top of the codes
        return (levels * unit).round().astype(np.int64), {}
    numbers = np.where(distinct == 0, 0, np.arange(1, len(distinct) + 1))
    names = {int(number): f"{value * unit:.6g}" for number, value in zip(numbers, distinct, strict=True)}
    return numbers[np.searchsorted(distinct, levels)], names


def _resting_code(codes: np.ndarray, lengths: np.ndarray) -> int:
    """0, unless the line keeps returning to another code that is idle by its looks or by its share of the time."""
    distinct, index, visits = np.unique(codes, return_inverse=True, return_counts=True)
    share = np.bincount(index, lengths) / lengths.sum()
    most_visited = np.lexsort((share, visits))[-1]
    code = int(distinct[most_visited])
    others = len(codes) - visits[most_visited]
    if 2 * np.count_nonzero(codes == 0) > others:
        return 0
    is_all_ones = code == -1 or (code >= 15 and code & (code + 1) == 0)
    is_idle = is_all_ones or code < 0 or share[most_visited] > 0.75
    return code if is_idle and 3 * visits[most_visited] >= others else 0


def _departs_by_few_bits(codes: np.ndarray, rest: int) -> bool:
    """255 → 254 pulls one line low, and 65280 → 65281 raises one; 255 → 1 writes a code over the resting one."""
    active = np.unique(codes[(codes != rest) & (codes != 0)]).tolist()
    flipped = sum((code ^ rest).bit_count() for code in active)
    return rest > 0 and flipped < sum(code.bit_count() for code in active)


def _joined(line: list[_Level]) -> list[_Level]:
    """Neighbours with the same bits become one."""
    joined: list[_Level] = []
    for level in line:
        if joined and joined[-1].bits == level.bits:
            first = joined.pop()
            level = _Level(first.start, first.length + level.length, level.bits)
        joined.append(level)
    return joined


def _settled(line: list[_Level], settling: float) -> list[_Level]:
    """Without the levels that the line only passes through. Their samples go to the code that follows."""
    lengths = [level.length for level in line if level.bits]
    usual = np.quantile(lengths, 0.75, method="higher") if lengths else 0
    settled = []
    for is_active, levels in groupby(line, key=lambda level: level.bits != 0):
        pulse = list(levels)
        if not is_active or len(pulse) == 1:
            settled += pulse
            continue
        longest = max(usual, *(level.length for level in pulse))
        steady = [level for level in pulse if level.length > settling or 2 * level.length > longest]
        steady = steady or [max(pulse, key=lambda level: level.bits.bit_count())]
        start = pulse[0].start
        for level in steady:
            stop = level.start + level.length
            settled.append(_Level(start, stop - start, level.bits))
            start = stop
    return _joined(settled)


def _button_bits(line: list[_Level]) -> int:
    """High bits that come and go while a code stays, as in 1 → 129 → 1, or stay while a code comes and goes."""
    alone = {level.bits for level in line}
    buttons = 0
    for before, level, after in zip(line, line[1:], line[2:], strict=False):
        for bit in range(_LOWEST_BUTTON_BIT, level.bits.bit_length()):
            low = level.bits & (2**bit - 1)
            high = level.bits ^ low
            if low and low in alone and {before.bits, after.bits} <= {low, high}:
                buttons |= high
    # A bit that is also part of a code is no button's.
    for level, after in pairwise([_Level(0, 0, 0), *line]):
        low = after.bits & ~buttons
        if level.bits == 0 and after.bits & buttons and low and low not in alone:
            return 0
    return buttons


def _onsets(line: list[_Level], pulse: float) -> list[tuple[int, int]]:
    """(sample, bits) of each code. A step that only lets go of bits ends a code and begins none."""
    rest = _Level(0, 0, 0)
    padded = [rest, rest, *line, rest]
    from_rest = [level.length for before, level in pairwise(padded) if level.bits and not before.bits]
    usual = float(np.median(from_rest)) if from_rest else 0.0

    def is_release(earlier: _Level, before: _Level, level: _Level) -> bool:
        if not level.bits or level.bits & ~before.bits:
            return False
        if before.length < pulse:
            return level.length < pulse or level.bits == earlier.bits
        return level.length < min(pulse, usual / 2)

    onsets = []
    for earlier, before, level, after in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        if not level.bits or is_release(earlier, before, level):
            continue
        added = level.bits ^ before.bits
        overlaps = before.bits and not before.bits & added and after.bits in (before.bits, added)
        if overlaps and is_release(before, level, after):  # 1 → 3 → 2 is a 2 that began before the 1 had ended
            onsets.append((level.start, added))
        else:
            onsets.append((level.start, level.bits))
    return onsets
