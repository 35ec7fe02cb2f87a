"""The epochs that a recording's markers call for, found without reading a sample."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.markers import Tasks, keyed_markers, labels_by_marker, marker_key
from padacli.signals.recording import Origin, Recording

Window = tuple[float, float]  # seconds from the cue, half-open
Segment = tuple[int, int]  # samples, half-open

# Reasons for dropping a cue.
OUTSIDE = "outside the recording"
GAP = "has a gap or missing values"
TWO_CLASSES = "cues of two classes at once"
BAD_SPAN = "annotated as bad"
MARKED = "marked "  # and the marker

_USUAL_SECONDS = 4.0


@dataclass
class Epoch:
    """One cue, and the trial that is cut around it."""

    id: str
    label: int
    cue: int  # sample of the recording
    dropped: str | None = None  # the reason
    origin: Origin = field(default_factory=lambda: Origin("", ""))
    recording: int = 0  # its place among the subject's recordings
    span: tuple[int, int] = (0, 0)  # samples of the recording that it covers
    channels: Sequence[str] = ()  # the rows of the arrays below
    data: np.ndarray = field(default_factory=lambda: np.empty(0))  # (channels, samples), filtered and resampled
    for_ica: np.ndarray = field(default_factory=lambda: np.empty(0))  # the same from 1 Hz up, thinned
    slow: np.ndarray = field(default_factory=lambda: np.empty(0))  # for the controls: (channels, bins), unfiltered
    before_cue: np.ndarray | None = None  # (channels, bands), if the recording reaches back that far
    erd: np.ndarray = field(default_factory=lambda: np.empty(0))  # (C3 and C4, frequencies, times) in dB, if known
    unit_factor: float = 1.0  # brings these arrays to the unit of the training trials


def run_prefix(origin: Origin, seen: Counter[tuple[str, str]]) -> str:
    """The start of a recording's trial ids. `seen` counts the subject's recordings, to tell apart two of one run."""
    run = f"ses-{origin.session}/run-{origin.run}"
    seen[origin.task or "", run] += 1
    count = seen[origin.task or "", run]
    return run if count == 1 else f"{run}.{count}"


def find_epochs(recording: Recording, tasks: Tasks, drop_marked: Sequence[str]) -> dict[str, list[Epoch]]:
    """An epoch per cue, by task. Ids count the cues from 1 before any is dropped, so they are stable."""
    found = {task: _epochs_of(recording, labels_by_marker(classes)) for task, classes in tasks.items()}
    epochs = [epoch for own in found.values() for epoch in own]
    cues = sorted({epoch.cue for epoch in epochs})
    disqualifying = set(map(marker_key, drop_marked))
    marked = {}
    for (sample, _), key in sorted(keyed_markers(recording, disqualifying).items()):
        following = bisect_left(cues, sample)
        if key in disqualifying and following < len(cues):
            marked[cues[following]] = key
    for epoch in epochs:
        if epoch.cue in marked:
            epoch.dropped = MARKED + marked[epoch.cue]
    return found


def epoch_window(recording: Recording, asked: Window | None, sfreq: float) -> Window:
    """The window that was asked for, provided that it fits, or else the recording's usual one."""
    span = recording.trial_span
    usual = (0.0, min(_USUAL_SECONDS, recording.task_seconds or _USUAL_SECONDS))
    window = asked or span or usual
    slack = 0.5 / recording.sfreq
    if span and (window[0] < span[0] - slack or window[1] > span[1] + slack):
        raise PadaError(f"its trials are already cut to {span[0]:g},{span[1]:g} s; choose a --window inside that")
    if window_length(window, sfreq) < 8:
        raise PadaError(f"a window of {window[0]:g},{window[1]:g} s has under 8 samples; it is in seconds")
    return window


def window_length(window: Window, sfreq: float) -> int:
    """Half-open: 0,4 s at 250 Hz is 1,000 samples."""
    return round((window[1] - window[0]) * sfreq)


def drop_unusable(epochs: list[Epoch], recording: Recording, window: Window, segments: list[Segment]) -> None:
    """Give each epoch its span, and a reason if that does not lie whole within one of the segments."""
    for epoch in epochs:
        epoch.span = (epoch.cue + round(window[0] * recording.sfreq), epoch.cue + round(window[1] * recording.sfreq))
        epoch.dropped = epoch.dropped or _why_unusable(epoch, recording, segments)


def segment_at(sample: int, segments: list[Segment]) -> Segment:
    """The last segment to start at or before this sample."""
    index = bisect_right(segments, sample, key=lambda segment: segment[0])
    return segments[index - 1] if index else (0, 0)


def _why_unusable(epoch: Epoch, recording: Recording, segments: list[Segment]) -> str | None:
    start, stop = epoch.span
    if start < 0 or stop > recording.n_samples:
        if not 0 <= epoch.cue < recording.n_samples:
            return OUTSIDE
        return "starts before the recording" if start < 0 else "ends after the recording"
    if any(bad_start < stop and start < bad_stop for bad_start, bad_stop in recording.bad_spans):
        return BAD_SPAN
    if stop > segment_at(start, segments)[1]:
        return GAP
    return None


def _epochs_of(recording: Recording, labels: dict[str, int]) -> list[Epoch]:
    labels_at: dict[int, set[int]] = defaultdict(set)
    for (sample, _), key in sorted(keyed_markers(recording, labels).items()):
        if key in labels:
            labels_at[sample].add(labels[key])
    limits.check_limit("its cues", len(labels_at), limits.TRIALS, "trials")
    epochs = []
    for number, (cue, own) in enumerate(labels_at.items(), 1):
        dropped = TWO_CLASSES if len(own) > 1 else None
        epochs.append(Epoch(str(number), min(own), cue, dropped))
    return epochs
