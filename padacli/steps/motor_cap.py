"""From any cap, in any reference, to the electrodes that a motor-imagery model can use."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.flat_channels import is_flat
from padacli.steps.step import Step, learnt

_FEWEST_TO_AVERAGE = 4  # fewer are often bipolar, and cannot spare the rank
_NEIGHBOURHOOD = 0.4  # radians


@dataclass(eq=False)
class MotorCap(Step):
    group: ClassVar[str] = "cap"

    sites: list[str]  # of the model
    channels: list[str] = field(default_factory=list)  # that are kept
    places: np.ndarray = learnt()  # (channels, 2)

    def fit(self, data: Trials) -> Self:
        """Choose among the channels by their names alone."""
        from padacli.signals.caps import cap_positions, motor_electrodes  # MNE is slow to import

        self.channels = motor_electrodes(data.channels, self.sites)
        self.places = cap_positions(data.channels)[[data.channels.index(name) for name in self.channels]]
        return self

    def transform(self, data: Trials) -> Trials:
        """Undo the z-score, and refer the kept channels to their average. An absent one counts as lost."""
        present = data.pick([name for name in self.channels if name in data.channels])
        gains = np.ones(len(present.channels)) if present.std is None else present.std / present.std.mean()
        X = np.zeros((len(data), len(self.channels), data.X.shape[-1]), np.float32)
        X[:, np.isin(self.channels, present.channels)] = present.X * gains[:, None]
        if len(self.channels) >= _FEWEST_TO_AVERAGE:
            X = self._interpolated(X)
            X = X - X.mean(1, keepdims=True)
        return Trials(X, self.channels, data.sfreq, data.band, data.tmin, data.y, data.classes, data.ids)

    def _interpolated(self, X: np.ndarray) -> np.ndarray:
        """A lost channel is flat, which the average would turn into a copy of the reference."""
        sd = X.std(-1)
        lost = is_flat(sd, np.median(sd, axis=1, keepdims=True))
        if not lost.any():
            return X
        distances = np.nan_to_num(np.linalg.norm(self.places[:, None] - self.places, axis=-1), nan=np.pi)
        weights = np.exp(-distances / _NEIGHBOURHOOD) * ~lost[:, None]
        weights /= weights.sum(-1, keepdims=True).clip(1e-12)
        return np.where(lost[..., None], weights.astype(X.dtype) @ X, X)
