"""Euclidean alignment for a decoder without training trials, learnt from the first trials that it decodes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.adaptive import WARM_UP, Adaptive, tamed
from padacli.steps.alignment import EuclideanAlignment, mean_covariance
from padacli.steps.step import learnt


@dataclass(eq=False)
class RunningAlignment(Adaptive):
    group: ClassVar[str] = "personal"

    covariance: np.ndarray = learnt()  # (channels, channels): the mean of the trials so far

    def transform(self, data: Trials) -> Trials:
        """Align one trial by the earlier ones and itself, which for the very first is all that there is."""
        return EuclideanAlignment(self._including(data)).transform(data)

    def update(self, data: Trials, probabilities: np.ndarray) -> None:
        """Add the trial to the mean, until that has settled. One with a lost channel is passed over."""
        if data.X.any(-1).all():
            self.covariance = self._including(data)
            self.count += 1

    def _including(self, data: Trials) -> np.ndarray:
        if self.count >= WARM_UP:
            return self.covariance
        own = mean_covariance(data.X)
        if not self.count:
            return own
        return self.covariance + (tamed(own, self.covariance) - self.covariance) / (self.count + 1)
