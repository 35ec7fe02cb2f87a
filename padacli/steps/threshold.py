"""A decision threshold that follows the scores of the earlier trials."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from padacli.steps.adaptive import Cautious
from padacli.steps.step import Scores, learnt

_MEMORY = 120  # trials; slower than the alignment, as a score cannot tell drift from a class
_HEAD_START = 24  # trials that the training mean counts for at least
_FARTHEST = 8.0  # logits from the recent mean; an artefact counts as no more


@dataclass(eq=False)
class Threshold(Cautious):
    group: ClassVar[str] = "threshold"

    offset: np.ndarray = learnt()  # (classes,): learnt while warming, where no calibration has centred the logits
    usual: np.ndarray = learnt()  # the mean logits of the training trials
    recent: np.ndarray = learnt()

    def fit(self, data: Scores) -> Self:
        """Learn the usual logits. It needs no labels."""
        self.usual = _centred(data.logits).mean(0)
        self.recent = self.usual
        self.offset = np.zeros_like(self.usual)
        self.count = max(len(data.logits), _HEAD_START)
        return self

    def transform(self, data: Scores) -> Scores:
        """logits − offset − trust · (recent − usual)"""
        return data._replace(logits=data.logits - self.offset - self.trust * (self.recent - self.usual))

    def update(self, data: Scores, probabilities: np.ndarray) -> None:
        """Move the recent mean toward this trial's logits, less so while one class prevails."""
        change = (_centred(data.logits)[0] - self.recent).clip(-_FARTHEST, _FARTHEST)
        weight = 1.0 if self.warming else self.trust
        self.recent = self.recent + weight * change / min(self.count + 1, _MEMORY)
        if self.warming:
            self.usual = self.recent
            self.offset = self.recent
        self.count_trial(probabilities)


def _centred(logits: np.ndarray) -> np.ndarray:
    return logits - logits.mean(1, keepdims=True, dtype=np.float64)
