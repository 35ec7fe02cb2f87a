"""A few bytes per trial, by which it is known again after another export, rate, filter or reference."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from padacli.signals.trials import Trials

_BITS = 128
_LOWEST = 8.0  # Hz; above eye movement, which cleaning may or may not have removed
_AGREEING = 104  # bits; two unrelated trials reach this once in 10^12 pairs
_PAIRS = (("C3", "C4"), ("C1", "C2"), ("C5", "C6"), ("FC3", "FC4"), ("CP3", "CP4"))
_ONES = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def signatures(trials: Trials, window: Sequence[float]) -> np.ndarray:
    """(trials, 16) bytes: the signs of cosine coefficients of the difference between two channels, within `window`.

    All zeros, which match nothing, where the trials do not cover the window, or are flat or too short.
    """
    first = round((window[0] - trials.tmin) * trials.sfreq)
    length = round((window[1] - window[0]) * trials.sfreq)
    lowest = round(2 * _LOWEST * (window[1] - window[0]))
    if first < 0 or first + length > trials.X.shape[-1] or lowest + _BITS > length:
        return np.zeros((len(trials), _BITS // 8), np.uint8)
    pair = next((each for each in _PAIRS if set(each) <= set(trials.channels)), sorted(trials.channels)[:2])
    picked = trials.pick(pair)
    weights = np.array([1.0, -1.0])[: len(pair)] * (1 if picked.std is None else picked.std)
    coefficients = fft.dct(weights @ picked.X[..., first : first + length])
    return np.packbits(coefficients[:, lowest : lowest + _BITS] > 0, axis=1)


def find_trials(wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each signature in `wanted`, the row of the same trial in `known`, or −1."""
    rows = np.full(len(wanted), -1)
    for index, signature in enumerate(wanted):
        agreeing = _BITS - _ONES[known ^ signature].sum(1)
        is_signal = _BITS / 4 < _ONES[signature].sum() < _BITS * 3 / 4
        if is_signal and agreeing.max(initial=0) >= _AGREEING:
            rows[index] = agreeing.argmax()
    return rows
