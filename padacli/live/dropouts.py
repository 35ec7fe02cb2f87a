"""Missing values and stalls in a stream, judged sample by sample from the past alone."""

import math
from typing import NamedTuple

import numpy as np

_ABSURD = 1e15  # its square still fits a float32
_SHORTEST_STALL = 0.1  # seconds in which no channel moves, as offline
_MOST_MISSING = 0.1  # of a channel's samples in a window; with more, it counts as dead


class Mended(NamedTuple):
    samples: np.ndarray  # (samples, channels) since the last break
    is_broken: bool  # whether there was one


class Dropouts:
    """A channel that misses values holds its last one. If most do, or all stand still, the signal breaks."""

    def __init__(self, n_channels: int, sfreq: float, span: int) -> None:
        self._shortest_stall = max(2, math.ceil(_SHORTEST_STALL * sfreq))
        self._last = np.full(n_channels, np.nan, np.float32)
        self._n_still = 0
        self._missing = np.zeros((span, n_channels), bool)  # a ring over the window
        self._count = 0
        self._missed_until = -span

    def mend(self, samples: np.ndarray) -> Mended:
        """Take the next (samples, channels)."""
        is_missing = ~(np.abs(samples) < _ABSURD)
        is_break = np.zeros(len(samples), bool)
        joined = np.vstack([self._last, samples])
        if is_missing.any():
            is_break = 2 * is_missing.sum(axis=1) > samples.shape[1]
            sources = np.where(is_missing, 0, np.arange(1, len(joined))[:, None])
            joined[1:] = np.take_along_axis(joined, np.maximum.accumulate(sources), axis=0)
            self._missed_until = self._count + len(samples)
        is_break |= self._stalls(joined, is_missing)
        self._note(is_missing)
        self._last = joined[-1]
        first = 1 + np.flatnonzero(is_break)[-1] if is_break.any() else 0
        return Mended(joined[1 + first :], first > 0)

    def dead_channels(self) -> np.ndarray:
        """The indices of those that missed too much of the latest window."""
        if self._count - self._missed_until >= len(self._missing):
            return np.empty(0, int)
        return np.flatnonzero(self._missing.mean(axis=0) > _MOST_MISSING)

    def _stalls(self, joined: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
        moves = ((joined[1:] != joined[:-1]) & ~is_missing).any(axis=1)
        numbers = np.arange(1, len(joined))
        n_still = numbers - np.maximum.accumulate(np.where(moves, numbers, -self._n_still))
        self._n_still = int(n_still[-1])
        return n_still >= self._shortest_stall

    def _note(self, is_missing: np.ndarray) -> None:
        self._count += len(is_missing)
        latest = is_missing[-len(self._missing) :]
        self._missing[np.arange(self._count - len(latest), self._count) % len(self._missing)] = latest
