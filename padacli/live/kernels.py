"""The inner loops of the causal filter. Arrays are (samples, channels), so that the channels share vector registers."""

from functools import partial

import numpy as np

from padacli.geometry.compiling import kernel

TAPS_AT_ONCE = 4


@partial(kernel, fastmath={"contract"})
def run_sections(sections: np.ndarray, state: np.ndarray, signals: np.ndarray, out: np.ndarray, backward: bool) -> None:
    """SciPy's `sosfilt` into `out`, in either direction of time. It moves `state` (2 × sections, channels) on."""
    n_samples, n_channels = signals.shape
    # Arrays of its own cannot overlap, and only then is the loop over the channels vectorised.
    values = np.empty(n_channels)
    first = state[0::2].copy()
    second = state[1::2].copy()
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
            for channel in range(n_channels):
                given = values[channel]
                result = b0 * given + first[section, channel]
                first[section, channel] = b1 * given - a1 * result + second[section, channel]
                second[section, channel] = b2 * given - a2 * result
                values[channel] = result
        for channel in range(n_channels):
            out[sample, channel] = values[channel]
    for section in range(len(sections)):
        for channel in range(n_channels):
            state[2 * section, channel] = first[section, channel]
            state[2 * section + 1, channel] = second[section, channel]


@partial(kernel, fastmath={"contract"})
def weighted_sums(signals: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` (channels, outputs): output j is `weights[j]` times the samples from `starts[j]` on."""
    n_channels = signals.shape[1]
    total = np.zeros(n_channels, np.float32)
    for output in range(len(starts)):
        for tap in range(0, weights.shape[1], TAPS_AT_ONCE):
            sample = starts[output] + tap
            w0 = weights[output, tap]
            w1 = weights[output, tap + 1]
            w2 = weights[output, tap + 2]
            w3 = weights[output, tap + 3]
            for channel in range(n_channels):
                early = w0 * signals[sample, channel] + w1 * signals[sample + 1, channel]
                late = w2 * signals[sample + 2, channel] + w3 * signals[sample + 3, channel]
                total[channel] += early + late
        for channel in range(n_channels):
            out[channel, output] = total[channel]
            total[channel] = 0
