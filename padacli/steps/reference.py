"""Choosing the channels and their reference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt


@dataclass(eq=False)
class Reference(Step):
    channels: list[str]  # that are kept
    reference: list[str]  # channels whose mean is subtracted; none leaves the recorded reference
    montage: np.ndarray = learnt()  # (channels, recorded channels)

    def fit(self, data: Trials) -> Self:
        """Build the montage for the channels of `data`."""
        self.montage = np.eye(len(data.channels))[[data.channels.index(name) for name in self.channels]]
        for name in self.reference:
            self.montage[:, data.channels.index(name)] -= 1 / len(self.reference)
        return self

    def transform(self, data: Trials) -> Trials:
        """montage · X"""
        if not self.reference:
            return data.pick(self.channels)
        rows = [data.channels.index(name) for name in self.channels]
        lost = None if data.lost is None else data.lost[:, rows]
        return replace(data, X=self.montage.astype(np.float32) @ data.X, channels=self.channels, lost=lost)
