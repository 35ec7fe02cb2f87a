"""Faults of single electrodes. They strike the recorded channels, before the repair, the reference and ICA.

A level is the share of the channels that are struck. Each kind draws its randomness once and then serves any level.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from padacli.evaluation.degradations import AtLevel
from padacli.signals.trials import Trials

_NOISE = 20.0  # SDs of the channel, before filtering
_POP = 1000.0  # likewise; 10 mV on a channel of 10 µV
_POP_SECONDS = 0.2  # in which a pop falls by e
_MARGIN = 2.0  # seconds that are filtered before and after a trial


def channel_loss(recorded: Trials, rng: np.random.Generator) -> AtLevel:
    """The channels give no signal."""
    return _adding(recorded, -recorded.X, rng)


def bad_channel(recorded: Trials, rng: np.random.Generator) -> AtLevel:
    """The channels gain white noise of 20 SDs, which then meets the dataset's filter."""
    noise = rng.standard_normal((*recorded.X.shape[:2], len(_times(recorded))), np.float32)
    return _adding(recorded, _NOISE * _as_filtered(recorded, noise), rng)


def pops(recorded: Trials, rng: np.random.Generator) -> AtLevel:
    """The channels jump by 1,000 SDs once in every trial, each at its own time, and settle."""
    shape = (*recorded.X.shape[:2], 1)
    since = (_times(recorded) - rng.uniform(0, recorded.X.shape[-1] / recorded.sfreq, shape)).astype(np.float32)
    jumps = rng.choice([-1, 1], shape).astype(np.float32) * (since >= 0) * np.exp(-np.abs(since) / _POP_SECONDS)
    return _adding(recorded, _POP * _as_filtered(recorded, jumps), rng)


def bridge(recorded: Trials, rng: np.random.Generator) -> AtLevel:
    """Pairs of neighbours both carry their mean. Without 10-20 names, neighbours are those next in the file."""
    n_channels = len(recorded.channels)
    distances = np.linalg.norm(recorded.positions[:, None] - recorded.positions, axis=-1)
    in_file = np.abs(np.subtract.outer(np.arange(n_channels), np.arange(n_channels)))
    distances = np.where(np.isnan(distances), 100 + in_file, distances)
    free = rng.permutation(n_channels).tolist()
    pairs = []
    while len(free) > 1:
        first = free.pop()
        pairs.append([first, free.pop(distances[first, free].argmin())])

    def bridged(level: float) -> np.ndarray:
        X = recorded.X.copy()
        for pair in pairs[: (_struck(level, n_channels) + 1) // 2]:
            X[:, pair] = X[:, pair].mean(axis=1, keepdims=True)
        return X

    return bridged


CHANNEL_FAULTS: dict[str, Callable[[Trials, np.random.Generator], AtLevel]] = {
    each.__name__.replace("_", "-"): each for each in (channel_loss, bad_channel, pops, bridge)
}


def _struck(level: float, n_channels: int) -> int:
    return int(level * n_channels + 0.5)


def _adding(recorded: Trials, fault: np.ndarray, rng: np.random.Generator) -> AtLevel:
    order = rng.permutation(len(recorded.channels))[:, None]
    return lambda level: recorded.X + fault * (order < _struck(level, len(order)))


def _times(recorded: Trials) -> np.ndarray:
    """In seconds from a trial's first sample, with the margins."""
    margin = round(_MARGIN * recorded.sfreq)
    return np.arange(-margin, recorded.X.shape[-1] + margin) / recorded.sfreq


def _as_filtered(recorded: Trials, fault: np.ndarray) -> np.ndarray:
    """(trials, channels, samples with margins), in SDs → as the trials would hold it."""
    # SciPy's filters are slow to import.
    from scipy.signal import freqz_sos

    from padacli.signals.filtering import design_filter

    length = fft.next_fast_len(fault.shape[-1], real=True)
    sections = design_filter(recorded.band, (), recorded.sfreq)
    response = freqz_sos(sections, 2 * np.pi * fft.rfftfreq(length))[1]
    gain = np.square(np.abs(response), dtype=np.float32)  # forward and backward
    filtered = fft.irfft(fft.rfft(fault, length) * gain, length)
    margin = round(_MARGIN * recorded.sfreq)
    return filtered[..., margin : margin + recorded.X.shape[-1]] * np.median(recorded.X.std(axis=-1), axis=0)[:, None]
