"""The z-score per channel."""

import numpy as np


def channel_moments(trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation per channel in float64, without a float64 copy of all trials."""
    rows = (row.astype(np.float64) for row in trials.swapaxes(0, 1))
    mean, std = np.array([(row.mean(), row.std()) for row in rows]).T
    return mean, std


def standardise(trials: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    """In place."""
    trials -= mean[:, None]
    trials /= std[:, None]
    return trials
