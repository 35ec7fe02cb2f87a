"""What a stream's time stamps tell while it runs: where samples were lost, how old they are, and their true rate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

STALE_SECONDS = 1.0

_SHORTEST_GAP = 0.1  # seconds; fewer lost samples are joined over
_CATCHING_UP = 0.25  # seconds of signal, beyond its lateness, in which a late burst must make that up
_LONGEST_DOUBT = 4.0  # seconds of signal
_CLOCK_DRIFT = 0.05  # by which the stamps' clock may run slower than ours
_HURRIED = 1.5  # times real time
_RATE_SECONDS = 10.0


class Stretch(NamedTuple):
    gap: float  # seconds of signal that were lost ahead of it
    values: np.ndarray  # (samples, channels)
    stamps: np.ndarray


class GapFinder:
    """Tells lost samples from a burst that was stamped late: both make the stamps jump, but a burst catches up.

    Samples are held back while that is in doubt. It costs nothing: after a gap, no window would be whole so soon.
    """

    def __init__(self, sfreq: float, speed: float = 1.0) -> None:
        self._sfreq = sfreq
        self._speed = speed
        self._held: Stretch | None = None
        self._last_stamp: float | None = None

    def take(self, values: np.ndarray, stamps: np.ndarray) -> Iterator[Stretch]:
        """The samples that are no longer in doubt."""
        if self._held is not None:
            values = np.concatenate([self._held.values, values])
            stamps = np.concatenate([self._held.stamps, stamps])
            self._held = None
        before = stamps[0] if self._last_stamp is None else self._last_stamp
        # A sample's delay is how much later it is stamped than the rate predicts.
        delays = (np.append(before, stamps) - before) * self._speed - np.arange(len(stamps) + 1) / self._sfreq
        start = 0
        stop = len(stamps)
        gap = 0.0
        for jump in np.flatnonzero(np.diff(delays) > _SHORTEST_GAP).tolist():
            allowed = min(delays[jump + 1] - delays[jump] + _CATCHING_UP, _LONGEST_DOUBT)
            count = 1 + round(allowed * self._sfreq)
            lasting = delays[jump + 1 : jump + 1 + count].min() - delays[jump]
            if lasting <= _SHORTEST_GAP:
                continue
            if jump + count > len(stamps):
                self._held = Stretch(0.0, values[jump:], stamps[jump:])
                stop = jump
                break
            if jump > start:
                yield Stretch(gap, values[start:jump], stamps[start:jump])
            start = jump
            gap = float(lasting)
        if stop > start:
            self._last_stamp = stamps[stop - 1]
            yield Stretch(gap, values[start:stop], stamps[start:stop])


class Pace:
    """How one connection's samples keep up with this machine's clock."""

    def __init__(self, sfreq: float, speed: float = 1.0) -> None:
        self.rate: float | None = None  # in Hz, once it has been measured
        self._sfreq = sfreq
        self._speed = speed
        self._began = 0.0
        self._count = 0
        self._arrival = 0.0
        self._stamp = np.inf
        self._usual_age = 0.0  # what a fresh sample seems to have, as a source may stamp by a clock of its own
        self._rate_from: tuple[float, int] | None = None

    def note(self, stamps: np.ndarray, arrival: float) -> None:
        """Take in a chunk's stamps, and when it came."""
        age = arrival - stamps[-1]
        if stamps[-1] < self._stamp - STALE_SECONDS:  # the first chunk, or a clock that was reset
            self._usual_age = age
        self._usual_age = min(age, self._usual_age + _CLOCK_DRIFT * (arrival - self._arrival))
        if not self._count:
            self._began = arrival
        self._count += len(stamps)
        self._arrival = arrival
        self._stamp = stamps[-1]
        self._measure_rate()

    def note_gap(self) -> None:
        """Lost samples say nothing of the rate."""
        self._rate_from = None

    @property
    def is_hurried(self) -> bool:
        """Whether samples come faster than they can have been taken. A recording that is played fast is never stale."""
        elapsed = self._arrival - self._began
        return self._speed > _HURRIED or self._count / self._sfreq > _HURRIED * elapsed + 2 * STALE_SECONDS

    def is_stale(self, stamp: float, now: float) -> bool:
        """Whether a sample is too old for feedback."""
        return now - stamp - self._usual_age > STALE_SECONDS and not self.is_hurried

    def _measure_rate(self) -> None:
        if self._rate_from is None or self._stamp < self._rate_from[0]:
            self._rate_from = (self._stamp, self._count)
        seconds = (self._stamp - self._rate_from[0]) * self._speed
        if seconds >= _RATE_SECONDS:
            self.rate = (self._count - self._rate_from[1]) / seconds
