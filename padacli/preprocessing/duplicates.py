"""Catching one recording that is present twice, which would put the same trials on both sides of a split."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from padacli.epoching.cues import Epoch
from padacli.errors import PadaError

_POINTS = 64
_SAME = 0.03  # distance between unit-length sketches; two formats of one recording are far closer


def refuse_duplicates(trials: Sequence[Epoch], data: np.ndarray, already_cut: bool) -> None:
    """Compares content, so a copy in another format, unit or length is found too. data: (trials, channels, samples)"""
    picks = np.random.default_rng(0)
    varying = np.flatnonzero(data[:, :, ::16].std((0, 2)) > 0)
    if not len(varying):
        return
    sketches = data[:, picks.choice(varying, _POINTS), picks.integers(data.shape[2], size=_POINTS)].astype(float)
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-300
    # A copy is far nearer than other trials are, which tells it from a strong evoked response.
    # The nearest neighbour of each trial is itself.
    distances, nearest = KDTree(sketches).query(sketches, k=4, distance_upper_bound=10 * _SAME)
    for pair in np.sort(nearest[distances[:, 1] < np.minimum(_SAME, distances[:, 3] / 10), :2], axis=1):
        if not _agree_throughout(*data[pair]):
            continue
        first = trials[pair[0]]
        second = trials[pair[1]]
        if first.recording != second.recording:
            raise PadaError(
                f"{first.origin.label} and {second.origin.label} hold the same trials; remove or exclude one"
            )
        if already_cut:
            raise PadaError(f"{first.origin.label}: trials {first.id} and {second.id} are the same; remove the copies")


def _agree_throughout(first: np.ndarray, second: np.ndarray) -> bool:
    """Two trials with the same large pop have nearly the same sketch. Only copies bend alike everywhere."""
    # Second differences leave next to nothing of a pop's slow tail.
    directions = np.sign(np.diff(first, 2)) * np.sign(np.diff(second, 2))
    return bool(directions.sum() > 0.7 * np.count_nonzero(directions))
