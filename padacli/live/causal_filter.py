"""The latest window of a stream, as nearly as the past allows what a zero-phase filter would make of it.

A model learns from trials that were filtered forward and backward. A filter that only runs forward
would give it another phase and a softer band. So the forward pass runs over the stream as it comes,
exactly as offline, and the backward pass runs anew over each window. Only its start needs the future:
there each channel is taken to stay at its recent mean.
"""

import math
from fractions import Fraction

import numpy as np

from padacli.live.kernels import TAPS_AT_ONCE, run_sections, weighted_sums
from padacli.signals.filtering import design_filter, rate_ratio
from padacli.signals.trials import Band

_MEAN_CYCLES = 0.5  # of the band's slowest wave: the time constant of the recent mean
_SETTLING_CYCLES = 12  # likewise, by when the filter has stopped ringing
_SETTLING_SECONDS = (2.0, 60.0)  # a notch rings for the first; the second bounds the work
_LOBES = 10  # on either side; with the taper below, the low-pass of SciPy's `resample_poly`
_KAISER = 5.0
_FEW_LOBES = 5


class CausalFilter:
    """Takes (samples, channels) at `native` Hz, and gives windows of `length` samples at `sfreq` Hz."""

    def __init__(
        self, n_channels: int, native: float, band: Band, notch: tuple[float, ...], sfreq: float, length: int
    ) -> None:
        ratio = rate_ratio(sfreq, native)
        self.span = round(length / ratio)  # samples of the stream in a window
        self._starts, weights = _resampler(ratio, length, self.span, is_narrow=band[1] <= min(sfreq, native) / 4)
        self._reach = weights.shape[1] // 2  # samples that it needs on either side of a window
        self._weights = np.pad(weights, [(0, 0), (0, -weights.shape[1] % TAPS_AT_ONCE)])
        self._sections = design_filter(band, notch, native)
        self._keeps_offset = not band[0]
        cycle = 1 / (band[0] or band[1])
        self._decay = math.exp(-1 / (_MEAN_CYCLES * cycle * native))
        settling = np.clip(_SETTLING_CYCLES * cycle, *_SETTLING_SECONDS)
        self._turn = _turning_matrix(self._sections, round(settling * native))
        self._kept = self._reach + self.span
        self._forward = np.zeros((2 * self._kept + self._reach, n_channels), np.float32)
        self._backward = np.zeros((self._kept + self._reach + TAPS_AT_ONCE, n_channels), np.float32)
        self.restart()

    def restart(self) -> None:
        """Forget the past, as after a gap."""
        n_channels = self._forward.shape[1]
        self.n_samples = 0
        self._forward[: self._kept] = 0
        self._end = self._kept
        self._state = np.zeros((2 * len(self._sections), n_channels))
        self._offset = np.full(n_channels, np.nan)
        self._mean = np.zeros(n_channels)

    def extend(self, samples: np.ndarray) -> None:
        """Take further samples. A channel may be NaN only until its first value."""
        for start in range(0, len(samples), self._kept):
            self._extend(samples[start : start + self._kept])

    def window(self) -> np.ndarray:
        """(channels, length), ending with the latest sample."""
        state = self._state.copy()
        stop = self._end + self._reach
        future = np.tile(self._mean, (self._reach, 1))
        run_sections(self._sections, state, future, self._forward[self._end : stop], False)
        state = self._turn @ np.vstack([state, self._mean])
        run_sections(self._sections, state, self._forward[self._end - self._kept : stop], self._backward, True)
        window = np.empty((len(self._mean), len(self._starts)), np.float32)
        weighted_sums(self._backward, self._starts, self._weights, window)
        if self._keeps_offset:
            window += np.nan_to_num(self._offset).astype(np.float32)[:, None]
        return window

    def _extend(self, samples: np.ndarray) -> None:
        count = len(samples)
        if np.isnan(self._offset).any():
            firsts = samples[np.isfinite(samples).argmax(axis=0), np.arange(samples.shape[1])]
            self._offset = np.where(np.isnan(self._offset), firsts, self._offset)
            centred = np.nan_to_num(samples - self._offset)
        else:
            centred = samples - self._offset
        if self._end + count + self._reach > len(self._forward):
            self._forward[: self._kept] = self._forward[self._end - self._kept : self._end]
            self._end = self._kept
        run_sections(self._sections, self._state, centred, self._forward[self._end : self._end + count], False)
        shares = (1 - self._decay) * self._decay ** np.arange(count - 1, -1, -1)
        self._mean = self._decay**count * self._mean + shares @ centred
        self._end += count
        self.n_samples += count


def _turning_matrix(sections: np.ndarray, n_samples: int) -> np.ndarray:
    """From the forward pass's state, and a level that the input stays at, to the backward pass's first state."""
    size = 2 * len(sections)
    levels = np.zeros((n_samples, size + 1))
    levels[:, -1] = 1
    ringing = np.empty(levels.shape, np.float32)
    run_sections(sections, np.eye(size, size + 1), levels, ringing, False)
    turned = np.zeros((size, size + 1))
    run_sections(sections, turned, ringing, ringing, True)
    return turned


def _resampler(ratio: Fraction, length: int, span: int, is_narrow: bool) -> tuple[np.ndarray, np.ndarray]:
    """The input at each output, and the weights (outputs, taps) of the inputs around it.

    A narrow band leaves nothing that could alias, so a few taps interpolate it.
    """
    if ratio == 1:
        return np.arange(length), np.ones((length, 1), np.float32)
    up = ratio.numerator
    down = ratio.denominator
    lobe = up if is_narrow else max(up, down)  # on the grid of both rates
    half = lobe * (_FEW_LOBES if is_narrow else _LOBES)
    reach = math.ceil(half / up)
    places = np.arange(length) * down
    starts = np.minimum(places // up, span - 1)
    distances = places[:, None] - up * (starts[:, None] + np.arange(-reach, reach + 1))
    taper = np.kaiser(2 * half + 1, _KAISER)[(half + distances).clip(0, 2 * half)]
    weights = np.sinc(distances / lobe) * taper * (np.abs(distances) <= half)
    return starts, (weights / weights.sum(axis=1).mean()).astype(np.float32)
