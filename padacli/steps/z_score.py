"""The z-score per channel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from padacli.cleaning.robust import trial_weights
from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt


@dataclass(eq=False)
class ZScore(Step):
    mean: np.ndarray = learnt()  # (channels,), in the recorded unit
    std: np.ndarray = learnt()

    def fit(self, data: Trials) -> Self:
        """Learn each channel's mean and SD over all samples. A wild trial counts for less."""
        weights = trial_weights(data.X)
        self.mean = np.empty(len(data.channels))
        self.std = np.empty(len(data.channels))
        for row in range(len(data.channels)):  # in float64, without such a copy of all trials
            samples = data.X[:, row].astype(np.float64)
            self.mean[row] = np.average(samples.mean(axis=1), weights=weights)
            self.std[row] = np.sqrt(np.average(np.square(samples - self.mean[row]).mean(axis=1), weights=weights))
        return self

    def transform(self, data: Trials) -> Trials:
        """(X − mean) / std. A lost channel becomes all zeros, which is how a dataset file tells later steps of it."""
        X = data.X.astype(np.float32)
        X -= self.mean[:, None]
        X /= np.where(self.std > 0, self.std, 1)[:, None]
        if data.lost is not None:
            X[data.lost] = 0
        return replace(data, X=X, mean=self.mean, std=self.std)
