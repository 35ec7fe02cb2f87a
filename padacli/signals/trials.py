"""Trials of equal length, with all that a step needs to know about them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

Band = tuple[float, float]  # Hz

Faults = dict[str, list[str]]  # what was found in one trial → the channels, frequencies or factor concerned

NO_LABEL = -1
CHANNEL_FAULTS = ("dead", "noisy", "pop", "bridged")
MAINS = "mains"
RESCALED = "rescaled"
REJECTED = "rejected"
HOPELESS = "hopeless"


@dataclass(frozen=True, eq=False)
class Trials:
    """Steps never change trials in place; they return new ones."""

    X: np.ndarray  # (trials, channels, samples), float32
    channels: list[str]
    sfreq: float
    band: Band  # that the samples were filtered to
    tmin: float = 0.0  # seconds from the cue to the first sample
    y: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # indices into `classes`, or NO_LABEL
    classes: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    lost: np.ndarray | None = None  # (trials, channels): true where a channel held no signal
    mean: np.ndarray | None = None  # once z-scored, X × std + mean gives the recorded unit back
    std: np.ndarray | None = None
    dropped: dict[str, str] = field(default_factory=dict)  # cues that gave no trial: id → reason
    faults: list[Faults] = field(default_factory=list)  # per trial, once a step has looked

    def __len__(self) -> int:
        return len(self.X)

    @property
    def times(self) -> np.ndarray:
        """Of each sample, in seconds from the cue."""
        return self.tmin + np.arange(self.X.shape[-1]) / self.sfreq

    @property
    def positions(self) -> np.ndarray:
        """(channels, 2) on the scalp as seen from above; NaN for a name outside the 10-05 system."""
        from padacli.signals.positions import positions  # MNE is slow to import

        return np.array([positions().get(name, (np.nan, np.nan)) for name in self.channels])

    def with_samples(self, X: np.ndarray) -> Self:
        """The same trials and channels, holding `X`."""
        return replace(self, X=X)

    def with_faults(self, found: Sequence[Faults]) -> Self:
        """The same trials, with these findings, one per trial, beside those of earlier steps."""
        earlier = self.faults or [{}] * len(self)
        return replace(self, faults=[old | new for old, new in zip(earlier, found, strict=True)])

    def select(self, rows: slice | np.ndarray) -> Self:
        """Some of the trials, by a slice, indices or a mask."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows] if len(self.y) else self.y,
            ids=np.array(self.ids, object)[rows].tolist() if self.ids else [],
            lost=None if self.lost is None else self.lost[rows],
            faults=np.array(self.faults, object)[rows].tolist() if self.faults else [],
        )

    def pick(self, channels: Sequence[str]) -> Self:
        """These channels, in this order."""
        if list(channels) == self.channels:
            return self
        rows = [self.channels.index(name) for name in channels]
        return replace(
            self,
            X=self.X[:, rows],
            channels=list(channels),
            lost=None if self.lost is None else self.lost[:, rows],
            mean=None if self.mean is None else self.mean[rows],
            std=None if self.std is None else self.std[rows],
        )

    def digest(self) -> str:
        """SHA-256 of the samples, labels and ids, by which a model recognises its trials."""
        content = hashlib.sha256(json.dumps([self.X.shape, self.y.tolist(), self.ids]).encode())
        content.update(np.ascontiguousarray(self.X).data)
        return content.hexdigest()


def concatenate(parts: Sequence[Trials]) -> Trials:
    """Trials on the same channels, one part after the other."""
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[0],
        X=np.concatenate([part.X for part in parts]),
        y=np.concatenate([part.y for part in parts]),
        ids=[name for part in parts for name in part.ids],
        faults=[own for part in parts for own in part.faults or [{}] * len(part)],
        lost=None if parts[0].lost is None else np.concatenate([np.asarray(part.lost) for part in parts]),
    )


def numbered_channels(count: int) -> list[str]:
    """Names for channels that have none."""
    return [f"EEG {index + 1:03}" for index in range(count)]
