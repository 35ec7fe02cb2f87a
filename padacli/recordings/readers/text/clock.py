"""A table's time stamps: the rate that they show, and where samples are missing."""

from dataclasses import dataclass

import numpy as np

from padacli.recordings.readers.text.rows import as_numbers
from padacli.recordings.sample_clock import SampleClock, fit_clock

_USUAL_RATES = (100, 125, 128, 160, 200, 220, 240, 250, 256, 300, 500, 512, 600, 1000, 1024, 1200, 2000, 2048)
_DRIFT = 0.005  # of a device's clock from its nominal rate


@dataclass(frozen=True)
class Clock:
    """A time stamp per sample."""

    stamps: np.ndarray
    unit: float | None  # seconds, if known
    interval: float  # between samples, in that unit
    error: float  # of the interval, as a share of it

    @property
    def rate(self) -> float:
        """In Hz, taking an unknown unit for seconds."""
        return 1 / (self.interval * (self.unit or 1))

    @property
    def nominal_rate(self) -> float:
        """The usual rate that is within a clock's drift of this one, so that one device's files share theirs."""
        nearest = min(_USUAL_RATES, key=lambda usual: abs(usual - self.rate))
        if abs(nearest / self.rate - 1) <= _DRIFT + self.error:
            return float(nearest)
        return float(f"{self.rate:.5g}")

    def agrees_with(self, rate: float) -> bool:
        """Within what drift and a few lost samples explain."""
        return abs(self.rate / rate - 1) <= 0.02 + 2 * self.error

    def fitted(self, sfreq: float) -> SampleClock:
        """Each sample's time in seconds from the first, and the breaks. A mere count is scaled to `sfreq`."""
        unit = (self.unit or 1) if self.agrees_with(sfreq) else 1 / (self.interval * sfreq)
        return fit_clock((self.stamps - self.stamps[0]) * unit, sfreq)


def read_clock(values: np.ndarray, unit: float | None, decimal: str) -> Clock | None:
    """From numbers, dates or times of day. None if they cannot be read or do not advance."""
    stamps = as_numbers(values[:100], decimal)
    if np.isfinite(stamps).any():
        stamps = as_numbers(values, decimal)
    else:
        stamps = _seconds(values)
        unit = 1.0
    known = np.flatnonzero(np.isfinite(stamps))
    if len(known) < max(3, 0.9 * len(stamps)):
        return None
    if len(known) < len(stamps):
        stamps = np.interp(np.arange(len(stamps)), known, stamps[known])
    for unix_unit in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < stamps[0] * unix_unit < 4e9:
            unit = unit or unix_unit
    steps = np.diff(stamps)
    is_steady = _is_steady(steps, unit)
    # Bursts of up to 500 samples lie within this quantile, and gaps beyond it.
    longest = 2 * np.median(steps) if is_steady else 4 * np.quantile(np.abs(steps), 0.998)
    is_usual = np.abs(steps) <= longest
    usual = steps[is_usual]
    if not usual.sum() > 0:
        return None
    interval = _slope(stamps, np.cumsum(np.append(0, ~is_usual)))
    if not interval > 0:
        return None
    return Clock(stamps, unit, interval, float(usual.max() / usual.sum() / 4))


def _slope(stamps: np.ndarray, segment: np.ndarray) -> float:
    """Time per sample by least squares, with an offset for each segment."""
    sizes = np.bincount(segment)
    ticks = np.arange(len(stamps), dtype=float)
    ticks -= (np.bincount(segment, ticks) / sizes)[segment]
    times = stamps - stamps[np.cumsum(sizes) - sizes][segment]
    return float(ticks @ times / (ticks @ ticks))


def _is_steady(steps: np.ndarray, unit: float | None) -> bool:
    """Stamps within a burst are even too, but only for a moment."""
    median = np.median(steps)
    uneven = np.count_nonzero(np.abs(steps - median) > 0.51 * median)
    seconds_between = len(steps) / (uneven + 1) * median * (unit or 1)
    return bool(median > 0 and uneven <= 0.02 * len(steps) and seconds_between >= 0.5)


def _seconds(values: np.ndarray) -> np.ndarray:
    """Of dates in ISO order. Of any other text only the time of day is read, since day and month could be swapped."""
    import pandas as pd

    texts = pd.Series(values, dtype=object).astype(str)
    if pd.to_datetime(texts[:100], format="ISO8601", errors="coerce", utc=True).notna().any():
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        return (dates - dates.min()).dt.total_seconds().to_numpy()
    parts = texts.str.extract(r"([0-9]{1,2}):([0-9]{2}):([0-9]{2})(?:[.,:]([0-9]+))?")
    seconds = parts[[0, 1, 2]].astype(float).to_numpy() @ [3600, 60, 1]
    seconds += ("0." + parts[3].fillna("0")).astype(float).to_numpy()
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=12 * 3600)  # past noon or midnight
    return seconds
