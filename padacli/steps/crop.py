"""Giving the model only a part of each trial."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from padacli.errors import PadaError
from padacli.signals.trials import Trials
from padacli.steps.step import Step


@dataclass(eq=False)
class Crop(Step):
    group: ClassVar[str] = "filter"

    window: list[float]  # seconds from the cue
    start: int = 0  # samples
    stop: int = 0

    def fit(self, data: Trials) -> Self:
        """Find the window's samples."""
        self.start, self.stop = (round((time - data.tmin) * data.sfreq) for time in self.window)
        if self.start < 0 or self.stop > data.X.shape[-1] or self.stop - self.start < 2:
            end = data.tmin + data.X.shape[-1] / data.sfreq
            raise PadaError(
                f"input_window {self.window[0]:g},{self.window[1]:g} is no part of the trials' "
                f"{data.tmin:g} to {end:g} s; preprocess with a longer --window"
            )
        return self

    def transform(self, data: Trials) -> Trials:
        """The same trials, shorter."""
        X = data.X[..., self.start : self.stop].copy()
        return replace(data, X=X, tmin=data.tmin + self.start / data.sfreq)
