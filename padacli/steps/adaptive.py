"""What the steps that follow drift have in common."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from padacli.steps.step import Step, learnt

WARM_UP = 40  # trials that a decoder without training trials takes for usual

_LOUDEST = 3.0  # times the typical power; an artefact counts as no more
_VOTES = 24  # trials
_LOPSIDED = 0.4  # of the way from the usual mix of classes to one class alone


@dataclass(eq=False)
class Adaptive(Step):
    """A step that is shown each trial once it has been decoded. It never sees a label."""

    count: int = 0  # trials behind its state

    def update(self, data: Any, probabilities: np.ndarray) -> None:
        """Take in one trial as `transform` received it, and the (classes,) that the decoder gave it.

        Arrays are replaced and never changed in place, so a shallow copy of the step goes its own way.
        """
        raise NotImplementedError

    def in_full(self) -> Self:
        """The step as the decoder uses it to learn from a trial, where it holds a correction back to decode one."""
        return self


@dataclass(eq=False)
class Cautious(Adaptive):
    """A run of one class shifts the recent trials as drift does. So a correction fades while one class prevails."""

    warming: bool = False  # it has no training trials, and learns what is usual from the first ones it meets
    usual_votes: np.ndarray = learnt()  # (classes,): the share of the training trials given to each
    votes: np.ndarray = learnt()  # those of the recent trials

    @property
    def trust(self) -> float:
        """The share of the correction that is applied: 1 while the classes come in their usual mix."""
        excess = ((self.votes - self.usual_votes) / (1 - self.usual_votes).clip(1e-6)).max()
        return float(np.exp(-((excess / _LOPSIDED) ** 4)))

    def count_trial(self, probabilities: np.ndarray) -> None:
        """The part of `update` that all such steps share."""
        self.count += 1
        vote = np.eye(len(probabilities))[probabilities.argmax()]
        self.votes = self.votes + (vote - self.votes) / _VOTES
        self.warming = self.warming and self.count < WARM_UP


def tamed(covariances: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """(..., channels, channels), each channel scaled down to at most a few times its typical power."""
    power = np.einsum("...cc->...c", covariances)
    gains = np.sqrt(np.minimum(1, _LOUDEST * typical.diagonal() / power.clip(1e-30)))
    return covariances * gains[..., :, None] * gains[..., None, :]
