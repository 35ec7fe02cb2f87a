"""From one subject's channels to those of a model that several subjects share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from padacli.errors import PadaError, listing
from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt

MOST_ABSENT = 0.25  # of the channels that a subject may lack


@dataclass(eq=False)
class ChannelMap(Step):
    group: ClassVar[str] = "adapter"
    per_subject: ClassVar[bool] = True

    channels: list[str]  # of the model
    mean: np.ndarray = learnt()  # one z-score for all subjects, in the recorded unit; empty leaves each their own
    std: np.ndarray = learnt()
    matrix: np.ndarray = learnt()  # (model's channels, subject's channels); empty where nothing needs to change
    offset: np.ndarray = learnt()

    def fit(self, data: Trials) -> Self:
        """Match the channels of these z-scored trials by name, and interpolate the few that they lack."""
        if data.channels == self.channels and not len(self.std):
            self.matrix = self.offset = np.empty(0)
            return self
        matrix = channel_weights(data.channels, self.channels)
        offset = np.zeros(len(self.channels))
        if len(self.std):
            offset = (matrix @ np.asarray(data.mean) - self.mean) / self.std
            matrix = matrix * data.std / self.std[:, None]
        self.matrix = matrix.astype(np.float32)
        self.offset = offset.astype(np.float32)
        return self

    def transform(self, data: Trials) -> Trials:
        """matrix · X + offset"""
        if not len(self.matrix):
            return data
        X = self.matrix @ data.X + self.offset[:, None]
        return replace(data, X=X, channels=self.channels, lost=None, mean=None, std=None)


def channel_weights(own: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """(wanted, own): picks channels by name, and interpolates the few that are absent."""
    weights = np.array([[float(each == name) for each in own] for name in wanted])
    absent = [name for name in wanted if name not in own]
    if not absent:
        return weights
    from padacli.signals.positions import interpolation, known_positions  # MNE is slow to import

    known, sources = known_positions(own)
    targets = known_positions(absent)[1]
    if len(absent) > MOST_ABSENT * len(wanted) or len(targets) < len(absent) or len(known) < 3:
        raise PadaError(
            f"lacks {listing(absent)}, too much to interpolate; "
            "pretrain on the channels that they share (preprocess --set channels=...)"
        )
    weights[np.ix_([wanted.index(name) for name in absent], known)] = interpolation(sources, targets)
    return weights
