"""How a live session is going. Whatever goes wrong is said when it begins, and not at every step."""

import logging
import sys
import time
from collections import Counter, deque

import numpy as np

from padacli.errors import counted, listing
from padacli.live.calibration import Calibrator
from padacli.live.connection import Connection
from padacli.live.cues import Cues
from padacli.live.stream_decoder import FILLING, Decision, StreamDecoder
from padacli.signals.trials import CHANNEL_FAULTS, RESCALED

logger = logging.getLogger(__name__)

_REPEAT_SECONDS = 30.0  # before the same trouble is told of again
_SILENT_SECONDS = 3.0
_RATE_TOLERANCE = 0.01
_LATENCIES = 2000  # the latest, from which percentiles are taken


class Status:
    def __init__(self, classes: list[str], cues: Cues | None, calibrator: Calibrator | None) -> None:
        self.classes = classes
        self.cues = cues
        self.calibrator = calibrator
        self.source = ""
        self.stream: StreamDecoder | None = None
        self.problem: str | None = "connecting"
        self.decision: Decision | None = None  # the latest that was published
        self.n_published = 0
        self.n_stale = 0
        self.withheld: Counter[str] = Counter()  # in earlier connections
        self._latencies: deque[float] = deque(maxlen=_LATENCIES)
        self._said: dict[object, float] = {}
        self._before_calibration = (0, 0)  # trials that were right, and scored

    def note_connection(self, stream: StreamDecoder, has_returned: bool) -> None:
        """The stream is open, and the decoder suits it."""
        self.stream = stream
        self.problem = FILLING
        layout = f"{counted(len(stream.ch_names), 'channel')} at {stream.sfreq:g} Hz"
        _say(
            f"{self.source} is back at {stream.time:.1f} s: {layout}."
            if has_returned
            else f"Decoding {self.source}: {layout}."
        )

    def note_loss(self) -> None:
        """The connection has ended."""
        self.problem = "the stream has gone away"
        logger.warning(f"{self.source} has gone away; no decisions until it returns (Ctrl-C ends)")

    def note_silence(self, seconds: float) -> None:
        """The stream has not gone away, but nothing has come for so long."""
        self.problem = "no samples arrive"
        if seconds > _SILENT_SECONDS:
            self._warn("silence", f"{self.source} sends no samples; no decisions until it does")

    def note_gap(self, seconds: float, at: float) -> None:
        """The time stamps tell of lost samples."""
        self._warn("gap", f"{self.source} lost {seconds:.2f} s at {at:.1f} s; no decisions until the window is whole")

    def note_rate(self, connection: Connection) -> None:
        """Tell, once, of a rate that is not the stated one."""
        rate = connection.pace.rate
        if rate and abs(rate / connection.sfreq - 1) > _RATE_TOLERANCE and "rate" not in self._said:
            self._warn(
                "rate",
                f"{self.source} is read as {connection.sfreq:g} Hz, but its time stamps show {rate:.1f} Hz; "
                f"if that is the amplifier's true rate, add --set recorded_sfreq={rate:.1f}",
            )

    def note_step(self, stream: StreamDecoder) -> None:
        """Take over the decoder's trouble, and the channels'."""
        self.problem = stream.problem
        if stream.problem not in (None, FILLING):
            self._warn(stream.problem, f"no decision at {stream.time:.1f} s: {stream.problem}")
        elif stream.faults:
            self._note_faults(stream)

    def note_published(self, decision: Decision, latency: float) -> None:
        """`latency` is in seconds from the arrival of its last sample."""
        self.decision = decision
        self.n_published += 1
        self._latencies.append(latency)

    def note_stale(self) -> None:
        """A decision came from samples that are too old."""
        self.decision = None
        self.n_stale += 1
        self._warn("stale", f"samples of {self.source} are late; decisions from stale ones are not published")

    def note_calibration(self, at: float) -> None:
        """The calibrated decoder has taken over."""
        assert self.calibrator and self.cues
        self._before_calibration = (self.cues.n_right, self.cues.n_scored)
        _say(f"Calibrated from {counted(self.calibrator.n_learnt, 'trial')}, in use from {at:.1f} s.")

    def latency(self) -> str:
        """'2.1 ms, 99 % under 3.0 ms'"""
        if not self._latencies:
            return ""
        median, high = 1000 * np.percentile(self._latencies, [50, 99])
        return f"{median:.1f} ms, 99 % within {high:.1f} ms"

    def accuracy(self) -> str:
        """Of the decisions at the ends of the cued trials."""
        if not self.cues:
            return ""
        right, scored = self._before_calibration
        overall = _share(self.cues.n_right, self.cues.n_scored)
        if not 0 < scored < self.cues.n_scored:
            return overall
        return f"{overall}; since calibration {_share(self.cues.n_right - right, self.cues.n_scored - scored)}"

    def _note_faults(self, stream: StreamDecoder) -> None:
        if RESCALED in stream.faults and RESCALED not in self._said:
            factor = stream.faults[RESCALED][0]
            self._warn(RESCALED, f"{self.source} is in another unit than the training trials, and is taken {factor}")
        for fault in CHANNEL_FAULTS:
            new = [name for name in stream.faults.get(fault, ()) if (fault, name) not in self._said]
            if new:
                self._said |= {(fault, name): 0.0 for name in new}
                logger.warning(f"{fault} at {stream.time:.1f} s, and filled while that lasts: {listing(new)}")

    def _warn(self, topic: str, message: str) -> None:
        if time.monotonic() - self._said.get(topic, -np.inf) > _REPEAT_SECONDS:
            logger.warning(message)
        self._said[topic] = time.monotonic()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _share(right: int, scored: int) -> str:
    return f"{right} of {counted(scored, 'trial')} right" + (f" ({100 * right / scored:.0f} %)" if scored else "")
