"""One recording in the form that every reader gives."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import mark_lettered_cap

Classes = dict[str, tuple[str, ...]]  # class name → its markers, in the order of the stored labels

# After MNE's and EEGLAB's word come BrainVision's two and GDF's code.
_BREAK = re.compile(r"(comment/)?((bad|edge) )?boundary|new segment.*|dc correction.*|32766", re.I)
_BAD = re.compile(r"(comment/)?bad(?![a-z])", re.I)  # BrainVision files every other note under Comment


class Marker(NamedTuple):
    """An event. Its sample counts from the first of the recording, and may lie outside it."""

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
    marker_streams: dict[str, list[Marker]] = field(default_factory=dict)  # to choose from, as trigger channels are
    aliases: dict[Marker, tuple[str, ...]] = field(default_factory=dict)  # other names that select a marker
    non_cues: Counter[str] = field(default_factory=Counter)  # markers in cut trials, away from their time zero
    unplaced: int = 0  # markers without a sample
    # From seconds after the first sample, where time stamps know that better than the rate. None in a dropout.
    sample_at: Callable[[float], int | None] | None = None

    def __post_init__(self) -> None:
        marked = dict(zip(self.names, mark_lettered_cap(self.names), strict=True))
        self.names = [marked[name] for name in self.names]
        self.bad_channels = [marked.get(name, name) for name in self.bad_channels]

    def annotate(self, sample: int, seconds: float, name: str) -> None:
        """File an annotation as a break, a bad span or a marker, by its name."""
        if _BREAK.fullmatch(name):
            self.breaks.append(sample)
        elif _BAD.match(name):
            self.bad_spans.append((sample, sample + max(1, round(seconds * self.sfreq))))
        else:
            self.markers.append(Marker(sample, name))

    def nowhere(self) -> int:
        """A sample far outside the recording, for a marker that fell in a pause or has no time and must still count."""
        self.unplaced += 1
        return self.n_samples + self.unplaced * 2**31


def is_marker(name: str) -> bool:
    """Whether an annotation of this name is an event, and not a break or a bad span."""
    return not (_BREAK.fullmatch(name) or _BAD.match(name))


class Source(Protocol):
    """Something that yields recordings of one subject: a file, or a subject of a public set."""

    @property
    def origin(self) -> Origin:
        """Whose it is."""

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]:
        """Its recordings, in the order in which they were made."""

    def digest(self) -> str:
        """Changes whenever its content does."""
