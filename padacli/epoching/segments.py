"""Loading a recording's samples, and finding the segments that can be filtered whole."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from padacli.cleaning.dropouts import runs_of
from padacli.signals.recording import Recording

_BLOCK_VALUES = 2**22
_SHORTEST_STALL = 0.1  # seconds in which no channel moves: padding or a rail, not signal


def load_signals(recording: Recording, channels: Sequence[int]) -> np.ndarray:
    """float32 (channels, samples), read in blocks because the readers give float64."""
    signals = np.empty((len(channels), recording.n_samples), np.float32)
    step = _BLOCK_VALUES // len(recording.names)
    for start in range(0, recording.n_samples, step):
        stop = min(start + step, recording.n_samples)
        signals[:, start:stop] = recording.read(channels, start, stop)
    return signals


def blank_unusable_channels(signals: np.ndarray) -> list[int]:
    """Zero the channels that miss most of their values, which would otherwise cost every trial."""
    unusable = [index for index, row in enumerate(signals) if 2 * np.isfinite(row).sum() < len(row)]
    signals[unusable] = 0
    return unusable


def find_segments(signals: np.ndarray, breaks: Sequence[int], sfreq: float) -> list[tuple[int, int]]:
    """Half-open sample ranges free of breaks, missing values and stalls."""
    usable = np.ones(signals.shape[1], bool)
    stalled = np.ones(signals.shape[1] - 1, bool)
    for row in signals:
        usable &= np.isfinite(row)
        stalled &= row[1:] == row[:-1]
    for start, stop in runs_of(stalled):
        if stop - start >= _SHORTEST_STALL * sfreq:
            usable[start : stop + 1] = False
    cuts = np.unique(np.asarray(breaks, int))
    segments: list[tuple[int, int]] = []
    for start, stop in runs_of(usable).tolist():
        inside = cuts[cuts.searchsorted(start, "right") : cuts.searchsorted(stop)]
        segments += pairwise([start, *inside.tolist(), stop])
    return segments
