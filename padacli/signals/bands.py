"""Frequency bands of trials that are already cut: which one they occupy, and limiting them to it."""

import numpy as np
from scipy import fft, ndimage

from padacli.signals.trials import Band

_TAPER = 1.0  # Hz outside each edge over which the gain falls to zero
_SPAN = 8.0  # Hz; wider than any one rhythm's peak
_EMPTY = 0.01  # −20 dB
_EDGE = 0.15  # −8 dB


def occupied_band(trials: np.ndarray, sfreq: float, within: Band) -> Band:
    """The part of `within` where (trials, channels, samples) hold signal; narrower if they came here filtered.

    The spectrum is multiplied by frequency to level EEG's natural slope. It is empty from 20 dB
    below the level that its strongest 8 Hz reach. Each edge is then drawn in to where the spectrum
    is 8 dB below the 8 Hz next to it, which a filter's flank is and a natural slope is not.
    """
    frequencies = _frequencies(trials.shape[-1], sfreq)
    step = frequencies[1]
    inside = (frequencies >= within[0]) & (frequencies <= within[1])
    if inside.sum() < 4:
        return within
    sample = trials[:: 1 + len(trials) // 1000]  # a cohort's worth would add memory and no precision
    power = np.square(fft.dct(sample, norm="ortho")).mean((0, 1), dtype=np.float64)
    level = (ndimage.uniform_filter1d(power, max(1, round(1 / step))) * frequencies)[inside]
    span = max(1, min(round(_SPAN / step), len(level) // 2))
    first, last = np.flatnonzero(level >= _EMPTY * np.sort(level)[-span])[[0, -1]]
    level = level[first : last + 1]
    frequencies = frequencies[inside][first : last + 1]
    low = frequencies[level >= _EDGE * np.quantile(level[:span], 0.75)][0]
    high = frequencies[level >= _EDGE * np.quantile(level[-span:], 0.75)][-1]
    return float(low), float(high)


def band_limit(trials: np.ndarray, sfreq: float, band: Band, length: int | None = None) -> np.ndarray:
    """Zero-phase band-pass along the last axis, brought to `length` samples if that is given.

    The cosine transform mirrors each trial at its ends.
    """
    frequencies = _frequencies(trials.shape[-1], sfreq)
    outside = np.maximum(band[0] - frequencies, frequencies - band[1]).clip(0, _TAPER)
    gain = np.cos(np.pi / 2 * outside / _TAPER) ** 2
    gain = gain[:length] * (len(gain[:length]) / len(gain))
    return fft.idct(fft.dct(trials)[..., :length] * gain.astype(trials.dtype), overwrite_x=True)


def in_band_noise(shape: tuple[int, ...], sfreq: float, band: Band, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise of unit SD, limited to `band` along the last axis."""
    noise = band_limit(rng.standard_normal(shape, np.float32), sfreq, band)
    return noise / noise.std()


def filter_bank(band: Band) -> list[Band]:
    """The customary bands of 4 Hz from 4 to 40 Hz, less those that hold no signal."""
    clipped = [(max(low, band[0]), min(low + 4, band[1])) for low in range(4, 40, 4)]
    return [each for each in clipped if each[1] - each[0] >= 2] or [(max(band[0], 0.1), band[1])]


def _frequencies(n_samples: int, sfreq: float) -> np.ndarray:
    return np.arange(n_samples) * (sfreq / 2 / n_samples)
