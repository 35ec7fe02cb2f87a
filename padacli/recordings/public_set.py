"""What a public data set declares about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from padacli.signals.recording import Classes, Marker, Origin, Recording


@dataclass
class MoabbRun:
    """One run as MOABB gives it, for its set to correct."""

    dataset: Any  # MOABB's
    raw: Any  # MNE's
    recording: Recording
    session_key: str  # MOABB's, such as '0train'
    run: int  # from 1
    task: str | None = None

    def shift_cues(self, seconds: float) -> None:
        """Move time zero later by this much."""
        shift = int(seconds * self.recording.sfreq)  # rounded as MOABB rounds its own shift
        self.recording.markers = [Marker(sample + shift, name) for sample, name in self.recording.markers]

    def rename_markers(self, names: Mapping[str, str]) -> None:
        """From MOABB's names to these."""
        self.recording.markers = [Marker(sample, names[name]) for sample, name in self.recording.markers]

    def break_between_trials(self) -> None:
        """For trials of one length that were joined end to end, the first of them beginning the run."""
        cues = sorted({marker.sample for marker in self.recording.markers})
        if len(cues) > 1:
            length = min(second - first for first, second in pairwise(cues))
            starts = [cue - cues[0] for cue in cues]
            self.recording.breaks += sorted({*starts, *(start + length for start in starts)})


@dataclass(frozen=True)
class PublicSet:
    """All the quirks of one set. Each module of `public_sets/` holds one, named PUBLIC_SET."""

    moabb_names: tuple[str, ...] = ()
    correct: Callable[[MoabbRun], None] = lambda run: None
    # The subject, session, run and task in the name of one of the set's own files; nothing for any other name.
    parts_of_file: Callable[[str], dict[str, str]] = lambda name: {}
    # Where the same markers mean different things in different tasks. A task without classes has no trials.
    tasks: Mapping[str, Classes] = field(default_factory=dict)
    # These three see every file, and must know the set's own.
    companions: Callable[[Path], list[Path]] = lambda path: []
    finish: Callable[[Recording, Path], None] = lambda recording, path: None
    why_unlabelled: Callable[[Origin, Recording], str | None] = lambda origin, recording: None
