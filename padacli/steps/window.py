"""Narrowing trials to the seconds that a pretrained model learnt from."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from padacli.errors import PadaError
from padacli.signals.trials import Trials
from padacli.steps.step import Step

_SHORTEST = 1.0  # seconds


@dataclass(eq=False)
class Window(Step):
    group: ClassVar[str] = "window"

    start: float  # seconds from the cue
    stop: float

    def transform(self, data: Trials) -> Trials:
        """Crop. What the trials lack of the window is filled with their own reflection."""
        first = round((self.start - data.tmin) * data.sfreq)
        length = round((self.stop - self.start) * data.sfreq)
        X = data.X[..., max(first, 0) : max(first + length, 0)]
        if X.shape[-1] < min(length, _SHORTEST * data.sfreq):
            raise PadaError(
                f"its trials hold under {_SHORTEST:g} s of the {self.start:g} to {self.stop:g} s after the cue that "
                f"the model reads; preprocess with --window {self.start:g},{self.stop:g}"
            )
        if X.shape[-1] < length:
            before = max(-first, 0)
            X = np.pad(X, [(0, 0), (0, 0), (before, length - before - X.shape[-1])], "reflect")
        return replace(data, X=X, tmin=self.start)
