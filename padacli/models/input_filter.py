"""The fixed band-pass in front of every decoder.

Trained on band-passed data, a decoder amplifies the nearly empty stop band, and any broadband
noise then swamps it. This filter has no weights and works on each trial alone.
"""

import numpy as np
from scipy import fft, ndimage

Band = tuple[float, float]

_TAPER = 2.0  # Hz outside each edge over which the gain falls to zero
_OCCUPIED = 0.03  # −15 dB
_CORE_WIDTH = 8.0  # Hz; wider than any one rhythm's peak


def occupied_band(trials: np.ndarray, sfreq: float, within: Band) -> Band:
    """The part of `within` that holds signal; narrower where the data were filtered before they came here.

    The spectrum is multiplied by frequency to level EEG's natural slope. It counts as occupied
    down to 15 dB below the level that its strongest 8 Hz reach.
    """
    frequencies = _frequencies(trials.shape[-1], sfreq)
    step = frequencies[1]
    inside = (frequencies >= within[0]) & (frequencies <= within[1])
    if inside.sum() < 4:
        return within
    power = np.square(fft.dct(trials, norm="ortho")).mean((0, 1), dtype=np.float64)
    level = (ndimage.uniform_filter1d(power, max(1, round(1 / step))) * frequencies)[inside]
    core = np.sort(level)[-max(1, min(round(_CORE_WIDTH / step), len(level) // 2))]
    occupied = frequencies[inside][level >= _OCCUPIED * core]
    return float(occupied[0]), float(occupied[-1])


def band_limit(trials: np.ndarray, sfreq: float, band: Band) -> np.ndarray:
    """Zero-phase band-pass along the last axis. The cosine transform mirrors each trial at its ends."""
    frequencies = _frequencies(trials.shape[-1], sfreq)
    outside = np.maximum(band[0] - frequencies, frequencies - band[1]).clip(0, _TAPER)
    gain = np.cos(np.pi / 2 * outside / _TAPER) ** 2
    return fft.idct(fft.dct(trials) * gain.astype(trials.dtype), overwrite_x=True)


def _frequencies(n_samples: int, sfreq: float) -> np.ndarray:
    return np.arange(n_samples) * (sfreq / 2 / n_samples)
