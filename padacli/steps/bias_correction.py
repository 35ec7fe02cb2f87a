"""Taking back the shift that a lost channel gives the logits: imputed from the others, it lacks its own power."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.step import Scores, Step, learnt

_TRIALS_PER_CHANNEL = 12


@dataclass(eq=False)
class BiasCorrection(Step):
    group: ClassVar[str] = "personal"

    shifts: np.ndarray = learnt()  # (channels, classes)

    def fit(self, data: Iterable[Scores]) -> Self:
        """Learn each channel's shift from the scores of `with_each_channel_lost`."""
        intact, *lacking = (scores.logits.mean(0) for scores in data)
        self.shifts = np.array(lacking) - intact
        return self

    def transform(self, data: Scores) -> Scores:
        """Subtract the shifts of each trial's lost channels."""
        if data.trials.lost is None:
            return data
        return data._replace(logits=data.logits - data.trials.lost @ self.shifts)


def with_each_channel_lost(trials: Trials) -> Iterator[Trials]:
    """A few of the trials as they are, and then once per channel with that channel flat."""
    few = trials.select(slice(None, None, math.ceil(len(trials) / _TRIALS_PER_CHANNEL)))
    yield few
    for row in range(len(few.channels)):
        X = few.X.copy()
        X[:, row] = 0
        yield few.with_samples(X)
