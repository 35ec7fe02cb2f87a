"""Weights that keep one wild training trial from ruling a mean."""

from collections.abc import Sequence

import numpy as np

_HIGHEST_POWER = 5.0  # times the median trial's


def trial_weights(X: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
    """(trials, channels, samples) → (trials,): 1, or for a wild trial what brings its power down to a plausible one."""
    powers = np.array([trial.var(axis=-1, dtype=np.float64) for trial in X])
    usual = np.quantile(powers, 0.5, axis=0, method="lower")
    is_live = usual > 0
    if not is_live.any():
        return np.ones(len(X))
    rises = (powers[:, is_live] / usual[is_live]).mean(axis=1)
    return 1 / np.maximum(1, rises / (_HIGHEST_POWER * np.median(rises)))
