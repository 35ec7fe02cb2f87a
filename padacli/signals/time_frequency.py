"""Power over time and frequency, from windows that lie wholly inside the signal and so meet no edge."""

from functools import cache

import numpy as np

FREQUENCIES = np.arange(4.0, 41.0, 2.0)  # Hz
WINDOW_SECONDS = 0.5
STEP_SECONDS = 0.1


def short_time_power(signals: np.ndarray, sfreq: float, centres: np.ndarray) -> np.ndarray:
    """(..., samples) → (..., FREQUENCIES, centres) in dB, from a Hann window around each of these samples.

    NaN where the window would pass an end, the signal is flat, or the frequency is too high for the rate.
    """
    kernel = _kernel(sfreq)
    starts = centres - len(kernel) // 2
    fits = (starts >= 0) & (starts + len(kernel) <= signals.shape[-1])
    frames = signals[..., starts[fits, None] + np.arange(len(kernel))]
    parts = np.square((frames - frames[..., :1]).astype(np.float64) @ kernel)
    power = parts[..., : len(FREQUENCIES)] + parts[..., len(FREQUENCIES) :]
    decibels = np.full((*signals.shape[:-1], len(FREQUENCIES), len(centres)), np.nan, np.float32)
    decibels[..., fits] = 10 * np.log10(np.where(power > 0, power, np.nan)).swapaxes(-1, -2)
    return decibels


def mean_of_known(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """As np.nanmean, without its warning where nothing is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis)


@cache
def _kernel(sfreq: float) -> np.ndarray:
    """(window, cosines then sines), blind to an offset."""
    length = max(2, round(WINDOW_SECONDS * sfreq))
    taper = np.hanning(length + 2)[1:-1, None]
    waves = taper * np.exp(2j * np.pi * np.outer(np.arange(length) / sfreq, FREQUENCIES))
    waves -= taper * waves.sum(0) / taper.sum()
    waves[:, sfreq / 2 <= FREQUENCIES] = 0
    return np.hstack([waves.real, waves.imag])
