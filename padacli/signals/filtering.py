"""Zero-phase filtering and resampling along the last axis."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np
import scipy  # loads scipy.signal on first use; that takes half a second

_ORDER = 5
_NOTCH_QUALITY = 30.0


@cache
def design_filter(band: tuple[float, float], notch: Sequence[float], sfreq: float) -> np.ndarray:
    """Second-order sections; as one polynomial the same filter is unstable at 1000 Hz."""
    low, high = band
    sections = [
        scipy.signal.butter(_ORDER, band if low else high, "bandpass" if low else "lowpass", fs=sfreq, output="sos")
    ]
    sections += [np.hstack(scipy.signal.iirnotch(hz, _NOTCH_QUALITY, sfreq)) for hz in notch if hz < sfreq / 2]
    return np.vstack(sections)


def zero_phase(sections: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """The filter run forward and backward."""
    too_short = signals.shape[-1] <= 3 * (2 * len(sections) + 1)  # for SciPy's usual padding
    return scipy.signal.sosfiltfilt(sections, signals, padlen=signals.shape[-1] - 1 if too_short else None)


def rate_ratio(target: float, native: float) -> Fraction:
    """Output samples per input sample."""
    return Fraction(target / native).limit_denominator(10_000)


def resample(signals: np.ndarray, ratio: Fraction) -> np.ndarray:
    """Output sample k lies exactly at input sample k / ratio."""
    if ratio == 1:
        return signals
    # Padded with the mean, as a low-pass keeps the offset.
    return scipy.signal.resample_poly(signals, ratio.numerator, ratio.denominator, axis=-1, padtype="mean")
