"""The one way from samples to probabilities: a list of fitted steps."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from padacli.errors import PadaError
from padacli.signals.recording import Recording
from padacli.signals.trials import Trials
from padacli.steps.adaptive import Adaptive
from padacli.steps.step import PREPROCESSING, Scores, Step

Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True)
class Decoder:
    """What a model file holds. Any stretch of its steps is a Decoder too, which is how it is entered half-way."""

    steps: list[Step]

    def transform(self, data: Any) -> Any:
        """Through all the steps."""
        for step in self.steps:
            data = step.transform(data)
        return data

    def probabilities(self, data: Recording | Trials) -> np.ndarray:
        """(trials, classes), from whatever the first step takes. Each call starts from the same state."""
        return self.follow(data)[0]

    def follow(self, data: Recording | Trials) -> tuple[np.ndarray, Self]:
        """The probabilities, and the decoder as it is after these trials.

        An adaptive decoder meets them in order, and is shown each one only once it has decoded it.
        """
        if not self.is_adaptive:
            return to_probabilities(self.transform(data)), self
        fixed = self.before(Adaptive)
        trials = fixed.transform(data)
        steps = [copy(step) if isinstance(step, Adaptive) else step for step in self.steps[len(fixed.steps) :]]
        rows = [_decode_and_update(steps, trials.select(slice(row, row + 1))) for row in range(len(trials))]
        return np.array(rows), type(self)([*fixed.steps, *steps])

    @property
    def is_adaptive(self) -> bool:
        """Whether a trial's probabilities depend on the trials before it."""
        return self.find(Adaptive) is not None

    def preprocessing(self) -> Self:
        """The steps whose output a dataset file holds."""
        return type(self)([step for step in self.steps if step.group == PREPROCESSING])

    def from_dataset(self) -> Self:
        """The steps that take trials as a dataset file holds them."""
        return type(self)([step for step in self.steps if step.group != PREPROCESSING])

    def find(self, kind: type[Kind]) -> Kind | None:
        """The step of this kind, if there is one."""
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def step(self, kind: type[Kind]) -> Kind:
        """The step of a kind that must be there."""
        found = self.find(kind)
        assert found is not None, f"the decoder has no {kind.__name__}"
        return found

    def before(self, kind: type[Step]) -> Self:
        """The steps ahead of the one of this kind."""
        return type(self)(self.steps[: self.steps.index(self.step(kind))])

    def after(self, kind: type[Step]) -> Self:
        """The steps that follow the one of this kind."""
        return type(self)(self.steps[self.steps.index(self.step(kind)) + 1 :])


def to_probabilities(scores: Scores) -> np.ndarray:
    """(trials, classes): the softmax of the last step's logits."""
    logits = scores.logits.astype(np.float64)
    if not np.isfinite(logits.max(-1)).all():
        raise PadaError("the model's output is not finite; check the trials for extreme values")
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def _decode_and_update(steps: list[Step], trial: Trials) -> np.ndarray:
    passed = _pass_through(steps, trial)
    probabilities = to_probabilities(passed[-1])[0]
    # Strong drift makes one class prevail too. It is told from a run of that class by whether correcting it helps.
    tentative = [step.in_full() if isinstance(step, Adaptive) else step for step in steps]
    if tentative != steps:
        passed = _pass_through(tentative, trial)
    for step, data in zip(steps, passed, strict=False):
        if isinstance(step, Adaptive):
            step.update(data, to_probabilities(passed[-1])[0])
    return probabilities


def _pass_through(steps: list[Step], trial: Trials) -> list[Any]:
    """Each step's input, and then the last one's output."""
    passed: list[Any] = [trial]
    for step in steps:
        passed.append(step.transform(passed[-1]))
    return passed
