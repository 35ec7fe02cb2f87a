"""Placing cues among a stream's samples, and scoring the decision at the end of each one's trial."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from padacli.live.stream_decoder import Decision
from padacli.recordings.markers import labels_by_marker, marker_key
from padacli.signals.recording import Classes

SETTLING_SECONDS = 1.0  # after a trial, which a zero-phase filter should see before the trial is learnt from

_REMEMBERED_SECONDS = 120.0  # of signal; a marker may be that late
_MOST_WAITING = 10_000  # cues that are stamped later than any sample yet
_MOST_NAMES = 100  # of other markers
_STATE_SECONDS = 1.0  # a stream may state a rate, and still send only when something happens


class CuedTrial(NamedTuple):
    cue: float  # seconds from the first sample
    label: int


class _Stamped(NamedTuple):
    stamps: np.ndarray
    time: float  # of the first
    sfreq: float
    speed: float


class Cues:
    """A trial counts if it has a decision: at its very end or, where its marker came too late, within half a step."""

    def __init__(self, classes: Classes, trial_end: float, step: float) -> None:
        self.n_cues = 0
        self.n_scored = 0
        self.n_right = 0
        self.others: Counter[str] = Counter()  # markers of no class
        self._classes = list(classes)
        self._labels = labels_by_marker(classes)
        self._trial_end = trial_end
        self._step = step
        self._waiting: deque[tuple[float, int]] = deque(maxlen=_MOST_WAITING)
        self._running: deque[CuedTrial] = deque(maxlen=_MOST_WAITING)
        self._samples: deque[_Stamped] = deque()
        self._decisions: deque[Decision] = deque(maxlen=round(_REMEMBERED_SECONDS / step) + 2)
        self._latest: dict[int, Any] = {}

    def take_markers(self, rows: Sequence[Sequence[Any]], stamps: np.ndarray, is_regular: bool) -> None:
        """Text or numbers. A stream with a rate repeats its state, so there only a change is a marker."""
        for row, stamp in zip(rows, stamps, strict=True):
            for column, value in enumerate(row):
                name = value if isinstance(value, str) else f"{float(value):.15g}"
                before, since = self._latest.get(column, (None, -np.inf))
                self._latest[column] = (name, stamp)
                if name == before and (stamp == since or (is_regular and stamp - since < _STATE_SECONDS)):
                    continue
                if marker_key(name) in self._labels:
                    self._waiting.append((float(stamp), self._labels[marker_key(name)]))
                    self.n_cues += 1
                elif name in self.others or len(self.others) < _MOST_NAMES:
                    self.others[name] += 1

    def take_samples(self, stamps: np.ndarray, time: float, sfreq: float, speed: float) -> None:
        """The stamps of samples that follow each other from `time` on."""
        self._samples.append(_Stamped(stamps, time, sfreq, speed))
        while time - self._samples[0].time > _REMEMBERED_SECONDS:
            self._samples.popleft()

    def take_decision(self, decision: Decision) -> None:
        """In the order of time."""
        self._decisions.append(decision)

    def forget_samples(self) -> None:
        """A source that has returned may stamp by another clock."""
        self._samples.clear()

    def next_end(self, after: float) -> float:
        """When the next trial ends, as far as the cues so far tell."""
        self._place()
        ends = [trial.cue + self._trial_end for trial in self._running]
        return min((end for end in ends if end > after), default=np.inf)

    def finished(self, time: float, is_last: bool = False) -> Iterator[CuedTrial]:
        """Score the trials that are over by `time`, and give those that had a decision."""
        self._place()
        delay = self._trial_end + (0 if is_last else max(self._step / 2, SETTLING_SECONDS))
        while self._running and self._running[0].cue + delay <= time:
            trial = self._running.popleft()
            end = trial.cue + self._trial_end
            nearest = min(self._decisions, key=lambda decision: abs(decision.time - end), default=None)
            if nearest and abs(nearest.time - end) <= self._step / 2 + 1e-6:
                self.n_scored += 1
                self.n_right += nearest.predicted == self._classes[trial.label]
                yield trial

    def _place(self) -> None:
        if not (self._waiting and self._samples):
            return
        newest = self._samples[-1].stamps[-1]
        for stamp, label in [cue for cue in self._waiting if cue[0] <= newest]:
            self._waiting.remove((stamp, label))
            # From the last sample before it, which also places a cue within a gap, or a burst with one stamp.
            earlier = next((each for each in reversed(self._samples) if each.stamps[0] <= stamp), None)
            if earlier is not None:
                index = np.flatnonzero(earlier.stamps <= stamp)[-1]
                time = earlier.time + index / earlier.sfreq + (stamp - earlier.stamps[index]) * earlier.speed
                self._running.append(CuedTrial(float(time), label))
