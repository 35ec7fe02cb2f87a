"""Finding channels without signal, before the reference and ICA fill them with a trace of the others."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from padacli.errors import PadaError
from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt

_FLAT = 0.01  # of the usual SD
OTHER_UNIT = 30.0  # times the usual SD, either way


@dataclass(eq=False)
class FlatChannels(Step):
    usual_sd: np.ndarray = learnt()  # (channels,)

    def fit(self, data: Trials) -> Self:
        """Learn each channel's usual SD."""
        self.usual_sd = usual_sd(data.X)
        return self

    def transform(self, data: Trials) -> Trials:
        """Mark the flat channels of each trial as lost. Trials in another unit than in training are refused."""
        sd = trial_sd(data.X)
        self._check_unit(sd)
        return replace(data, lost=is_flat(sd, self.usual_sd))

    def _check_unit(self, sd: np.ndarray) -> None:
        live = self.usual_sd > 0
        if not (len(sd) and live.any()):
            return
        ratios = np.median(sd[:, live], axis=0) / self.usual_sd[live]
        # Dead channels are small too, so only the largest can tell of a smaller unit.
        if ratios.max() < 1 / OTHER_UNIT or np.median(ratios) > OTHER_UNIT:
            raise PadaError(f"its signal is {np.median(ratios):.2g} times that of the training trials; check its unit")


def is_flat(sd: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    """Where an SD is next to nothing beside the usual one."""
    return sd <= _FLAT * usual


def trial_sd(X: np.ndarray) -> np.ndarray:
    """(trials, channels, samples) → (trials, channels)"""
    sd = np.empty(X.shape[:2])
    for row, trial in zip(sd, X, strict=True):  # a trial at a time stays in the cache
        row[:] = trial.std(-1, dtype=np.float64)
    return sd


def usual_sd(X: np.ndarray) -> np.ndarray:
    """(channels,): the median over trials, so that a channel's few wild moments do not count."""
    return np.median(trial_sd(X), axis=0)
