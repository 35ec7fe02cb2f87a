"""One recording in the form that every reader gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from padacli.settings.preprocess import PreprocessSettings

Classes = dict[str, tuple[str, ...]]  # class name → its markers, in the order of the stored labels

_BREAK = re.compile(r"(comment/)?((bad|edge) )?boundary|new segment.*|32766", re.I)  # 32766 is GDF's
_BAD = re.compile(r"(comment/)?bad(?![a-z])", re.I)  # BrainVision files every other note under Comment


class Marker(NamedTuple):
    sample: int
    name: str


@dataclass(frozen=True)
class Origin:
    """Where a recording stands in the study. `label` is for messages: paths can name people, so it is never stored."""

    label: str
    subject: str
    session: str = "1"
    run: str = "1"
    task: str | None = None


@dataclass
class Recording:
    """Header and events, with the samples left on disk. Already cut trials lie end to end, with breaks between."""

    names: list[str]
    types: list[str]  # as MNE calls them
    sfreq: float
    n_samples: int
    markers: list[Marker]
    read: Callable[[Sequence[int], int, int], np.ndarray]  # (channels, start, stop) → (channels, samples)
    breaks: list[int] = field(default_factory=list)  # samples that do not continue from the one before
    bad_spans: list[tuple[int, int]] = field(default_factory=list)
    bad_channels: list[str] = field(default_factory=list)
    trial_span: tuple[float, float] | None = None  # seconds from the cue, if already cut
    classes: Classes | None = None  # where the format or the public set itself says what they are
    notes: list[str] = field(default_factory=list)  # choices made in reading, stored with the dataset
    task_seconds: float | None = None  # how long a public set says that each trial lasts
    first_sample: int = 0  # counted from the start of acquisition, as MNE's events files count

    def annotate(self, sample: int, seconds: float, name: str) -> None:
        if _BREAK.fullmatch(name):
            self.breaks.append(sample)
        elif _BAD.match(name):
            self.bad_spans.append((sample, sample + max(1, round(seconds * self.sfreq))))
        else:
            self.markers.append(Marker(sample, name))


class Source(Protocol):
    """Something that yields recordings of one subject: a file, or a subject of a public set."""

    @property
    def origin(self) -> Origin: ...

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]: ...

    def digest(self) -> str: ...
