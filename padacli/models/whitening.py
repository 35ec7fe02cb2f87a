"""Whitening by a subject's mean training covariance, which makes one person's channels comparable with another's.

Each trial is treated alone.
"""

import numpy as np

_RIDGE = 0.1  # of the mean variance; keeps ranks lost to cleaning, and noise in weak directions, from growing
_FLAT = 1e-3  # of a channel's training variance
_CHANNELS_TO_TELL_NOISE = 8


def mean_covariance(trials: np.ndarray) -> np.ndarray:
    """(trials, channels, samples) → (channels, channels)"""
    return (trials @ trials.swapaxes(1, 2)).mean(0, dtype=np.float64) / trials.shape[-1]


def whiten(trials: np.ndarray, covariance: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
    """(C + ridge + noise)^(−1/2) x. Of all whitenings this moves each channel least, so it keeps its place."""
    values, vectors = np.linalg.eigh(_with_ridge(covariance))
    gains = (values + np.reshape(noise, (-1, 1))) ** -0.5
    return (vectors * gains[:, None] @ vectors.T).astype(trials.dtype) @ trials


def sensor_noise(trials: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Per trial, the variance that every channel has gained since training, relative to the trial's own scale.

    Along each eigenvector of C a trial's power is fitted as scale × eigenvalue + noise.
    """
    if len(covariance) < _CHANNELS_TO_TELL_NOISE:
        return np.zeros(len(trials))
    values, vectors = np.linalg.eigh(covariance)
    power, weights = np.square(vectors.T.astype(trials.dtype) @ trials).mean(-1), 1 / (values + _ridge(covariance))
    scale, noise = np.linalg.pinv(np.stack([values * weights, weights], 1)) @ (power * weights).T
    return noise.clip(0) / scale.clip(0.3)


def flat_channels(trials: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(trials, channels)"""
    return trials.var(-1) < _FLAT * covariance.diagonal()


def rebuild(trials: np.ndarray, covariance: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Flat channels become what the others predict of them. Whitening would turn their silence into a signal."""
    if not flat.any():
        return trials
    rebuilt, covariance = trials.copy(), _with_ridge(covariance)
    for lost in np.unique(flat[flat.any(1) & ~flat.all(1)], axis=0):
        rows, kept = np.flatnonzero((flat == lost).all(1))[:, None], ~lost
        weights = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[np.ix_(kept, lost)]).T
        rebuilt[rows, lost] = weights @ trials[rows, kept]
    return rebuilt


def _ridge(covariance: np.ndarray) -> float:
    return _RIDGE * covariance.diagonal().mean() + 1e-20


def _with_ridge(covariance: np.ndarray) -> np.ndarray:
    return covariance + _ridge(covariance) * np.eye(len(covariance))
