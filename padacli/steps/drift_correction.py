"""Aligning each trial to the training trials, by how the covariance of the earlier trials has drifted."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import linalg

from padacli.signals.bands import band_limit
from padacli.signals.trials import Trials
from padacli.steps.adaptive import Cautious, tamed
from padacli.steps.flat_channels import is_flat
from padacli.steps.step import learnt

_MEMORY = 25  # trials
_IGNORED = 0.42  # of the band, from below: there imagery moves the mu rhythm, while drift moves all frequencies
_NEARLY_FULL = 0.9  # trust, at which decoding a trial again would change little
_RIDGE = 0.02  # of the mean variance


@dataclass(eq=False)
class DriftCorrection(Cautious):
    group: ClassVar[str] = "drift"

    usual: np.ndarray = learnt()  # (channels, channels): the covariance of the training trials' upper band
    recent: np.ndarray = learnt()

    def fit(self, data: Trials) -> Self:
        """Learn the usual covariance. It needs no labels."""
        covariances = _upper_covariances(data)
        self.usual = tamed(covariances, np.median(covariances, axis=0)).mean(0)
        self.recent = self.usual
        self.count = len(data)
        return self

    def transform(self, data: Trials) -> Trials:
        """(usual · recent⁻¹)^(trust / 2) · X. A flat channel stays flat, for later steps to know it."""
        if self.warming:
            return data
        ridge = (_RIDGE * self.usual.diagonal().mean() + 1e-20) * np.eye(len(self.usual))
        ratios, vectors = linalg.eigh(self.recent + ridge, self.usual + ridge)
        matrix = (self.usual + ridge) @ (vectors * ratios ** (-self.trust / 2)) @ vectors.T
        X = matrix.astype(data.X.dtype) @ data.X
        return data.with_samples(X * ~_flat(data)[..., None])

    def in_full(self) -> Self:
        """With full trust."""
        return self if self.warming or self.trust > _NEARLY_FULL else replace(self, votes=self.usual_votes)

    def update(self, data: Trials, probabilities: np.ndarray) -> None:
        """Move the recent covariance toward this trial's, unless a channel of it is flat."""
        if _flat(data).any():
            return
        covariance = _upper_covariances(data)[0]
        if self.count:
            self.recent = self.recent + (tamed(covariance, self.recent) - self.recent) / min(self.count + 1, _MEMORY)
        else:
            self.recent = covariance
        if self.warming:
            self.usual = self.recent
        self.count_trial(probabilities)


def _flat(data: Trials) -> np.ndarray:
    sd = data.X.std(-1)
    return is_flat(sd, np.median(sd, axis=1, keepdims=True))


def _upper_covariances(data: Trials) -> np.ndarray:
    low, high = data.band
    X = band_limit(data.X, data.sfreq, (low + _IGNORED * (high - low), high)).astype(np.float64)
    return X @ X.swapaxes(1, 2) / X.shape[-1]
