"""Baseline correction."""

from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError
from padacli.signals.trials import Trials
from padacli.steps.step import Step


@dataclass(eq=False)
class Baseline(Step):
    start: float | None  # seconds from the cue; None for the trial's first sample
    end: float | None  # None for its last

    def transform(self, data: Trials) -> Trials:
        """Subtract from each trial and channel its mean over the interval, both ends included, as MNE does."""
        slack = 0.5 / data.sfreq
        window = (data.tmin, data.tmin + data.X.shape[-1] / data.sfreq)
        start = window[0] if self.start is None else self.start
        end = window[1] if self.end is None else self.end
        if not window[0] - slack <= start < end <= window[1] + slack:
            raise PadaError(
                f"the baseline {start:g},{end:g} s must lie inside the window {window[0]:g},{window[1]:g} s; "
                "widen --window"
            )
        inside = (data.times >= start - slack) & (data.times <= end + slack)
        return data.with_samples(data.X - data.X[..., inside].mean(axis=-1, keepdims=True, dtype=np.float32))
