"""A stream's samples, kept on disk until calibration has cut its trials from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Marker, Origin, Recording


@dataclass(frozen=True)
class Part:
    """Samples without a gap, as float32 (samples, channels) within the spool's file."""

    path: Path
    offset: int  # bytes
    time: float  # of its first sample, in seconds from the stream's
    names: list[str]
    types: list[str]
    sfreq: float
    n_samples: int = 0

    def sample_at(self, time: float) -> int:
        """It may lie outside."""
        return round((time - self.time) * self.sfreq)

    def between(self, start: float, stop: float) -> Self:
        """What it has of these seconds."""
        first, last = np.rint((np.array([start, stop]) - self.time) * self.sfreq).clip(0, self.n_samples).astype(int)
        offset = self.offset + 4 * len(self.names) * int(first)
        return replace(self, offset=offset, time=self.time + first / self.sfreq, n_samples=int(last - first))

    def samples(self) -> np.ndarray:
        """(samples, channels), left on disk."""
        return np.memmap(self.path, np.float32, "r", self.offset, (self.n_samples, len(self.names)))


@dataclass(frozen=True)
class SpooledSource:
    """A part with its cues, which `preprocess` takes as it takes a file."""

    origin: Origin
    part: Part
    markers: list[Marker]

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]:
        """Its one recording."""
        part = self.part
        samples = part.samples()

        def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
            return samples[start:stop, list(channels)].T

        return [(self.origin, Recording(part.names, part.types, part.sfreq, part.n_samples, self.markers, read))]

    def digest(self) -> str:
        """Of its samples and cues."""
        content = hashlib.sha256(repr(self.markers).encode())
        content.update(self.part.samples().data)
        return content.hexdigest()


class Spool:
    def __init__(self, path: Path) -> None:
        self.parts: list[Part] = []
        self._path = path
        self._size = 0

    def begin_part(self, time: float, names: list[str], types: list[str], sfreq: float) -> None:
        """At the start, and after every gap."""
        self.parts.append(Part(self._path, self._size, time, names, types, sfreq))

    def append(self, values: np.ndarray) -> None:
        """(samples, channels)"""
        with self._path.open("ab") as file, np.errstate(over="ignore"):
            self._size += file.write(np.ascontiguousarray(values, np.float32).data)
        self.parts[-1] = replace(self.parts[-1], n_samples=self.parts[-1].n_samples + len(values))
