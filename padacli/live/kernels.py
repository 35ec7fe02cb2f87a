"""The inner loops of the causal filter. Arrays are (samples, channels), so that the channels share vector registers."""

from functools import partial

import numpy as np

from padacli.geometry.compiling import kernel


@partial(kernel, fastmath={"contract"})
def run_sections(sections: np.ndarray, state: np.ndarray, signals: np.ndarray, out: np.ndarray, backward: bool) -> None:
    """SciPy's `sosfilt` into `out`, in either direction of time. It moves `state` (2 × sections, channels) on."""
    n_samples, n_channels = signals.shape
    values = np.empty(n_channels)
    for count in range(n_samples):
        sample = n_samples - 1 - count if backward else count
        for channel in range(n_channels):
            values[channel] = signals[sample, channel]
        for section in range(len(sections)):
            b0 = sections[section, 0]
            b1 = sections[section, 1]
            b2 = sections[section, 2]
            a1 = sections[section, 4]
            a2 = sections[section, 5]
            first = state[2 * section]
            second = state[2 * section + 1]
            for channel in range(n_channels):
                given = values[channel]
                result = b0 * given + first[channel]
                first[channel] = b1 * given - a1 * result + second[channel]
                second[channel] = b2 * given - a2 * result
                values[channel] = result
        for channel in range(n_channels):
            out[sample, channel] = values[channel]


@partial(kernel, fastmath={"contract"})
def weighted_sums(signals: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(channels, outputs): output j is `weights[j]` times the samples from `starts[j]` on."""
    n_channels = signals.shape[1]
    out = np.empty((n_channels, len(starts)), np.float32)
    total = np.empty(n_channels, np.float32)
    for output in range(len(starts)):
        total[:] = 0
        for tap in range(weights.shape[1]):
            weight = weights[output, tap]
            row = signals[starts[output] + tap]
            for channel in range(n_channels):
                total[channel] += weight * row[channel]
        for channel in range(n_channels):
            out[channel, output] = total[channel]
    return out
