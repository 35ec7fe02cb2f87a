"""Euclidean alignment: whitening by a subject's mean training covariance, which makes people comparable."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from padacli.cleaning.robust import trial_weights
from padacli.signals.trials import Trials
from padacli.steps.flat_channels import is_flat
from padacli.steps.step import Step, learnt

_RIDGE = 0.1  # of the mean variance; keeps ranks lost to cleaning, and noise in weak directions, from growing
_CHANNELS_TO_TELL_NOISE = 8


@dataclass(eq=False)
class EuclideanAlignment(Step):
    group: ClassVar[str] = "personal"
    per_subject: ClassVar[bool] = True

    covariance: np.ndarray = learnt()  # (channels, channels)

    def fit(self, data: Trials) -> Self:
        """Learn the mean covariance. It needs no labels."""
        self.covariance = mean_covariance(data.X)
        vars(self).pop("_spectrum", None)
        return self

    def transform(self, data: Trials) -> Trials:
        """Impute each trial's lost channels, and whiten it, less sharply if it is noisier than in training."""
        lost = is_flat(data.X.std(-1), np.sqrt(self.covariance.diagonal()))
        X = self.impute(data.X, lost)
        return replace(data, X=self.whiten(X, self.sensor_noise(X)), lost=lost)

    def whiten(self, X: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        """(C + ridge + noise)^(−1/2) X. Of all whitenings this moves each channel least, so it keeps its place."""
        values, vectors = self._spectrum
        gains = (values + self._ridge + np.reshape(noise, (-1, 1))) ** -0.5
        return (vectors * gains[:, None] @ vectors.T).astype(X.dtype) @ X

    def sensor_noise(self, X: np.ndarray) -> np.ndarray:
        """(trials,): the variance that every channel has gained since training, relative to the trial's own scale.

        Along each eigenvector of C a trial's power is fitted as scale × eigenvalue + noise.
        """
        if len(self.covariance) < _CHANNELS_TO_TELL_NOISE:
            return np.zeros(len(X))
        values, vectors = self._spectrum
        power = np.square(vectors.T.astype(X.dtype) @ X).mean(-1)
        weights = 1 / (values + self._ridge)
        scale, noise = np.linalg.pinv(np.stack([values * weights, weights], 1)) @ (power * weights).T
        return noise.clip(0) / scale.clip(0.3)

    def impute(self, X: np.ndarray, lost: np.ndarray) -> np.ndarray:
        """Lost channels become what the others predict of them. Whitening would turn their silence into a signal."""
        if not lost.any():
            return X
        imputed = X.copy()
        covariance = self.covariance + self._ridge * np.eye(len(self.covariance))
        for absent in np.unique(lost[lost.any(1) & ~lost.all(1)], axis=0):
            rows = np.flatnonzero((lost == absent).all(1))[:, None]
            kept = ~absent
            weights = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[np.ix_(kept, absent)]).T
            imputed[rows, absent] = weights @ X[rows, kept]
        return imputed

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.eigh(self.covariance)

    @property
    def _ridge(self) -> float:
        return _RIDGE * self.covariance.diagonal().mean() + 1e-20


def mean_covariance(X: np.ndarray) -> np.ndarray:
    """(trials, channels, samples) → (channels, channels). A wild trial counts for less."""
    return np.average(X @ X.swapaxes(1, 2), axis=0, weights=trial_weights(X)) / X.shape[-1]
