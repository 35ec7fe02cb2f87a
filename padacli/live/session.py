"""The live loop: samples and markers in, probabilities out."""

import gc
import logging
import math
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, concerning
from padacli.live.calibration import Calibrator
from padacli.live.choice import ChosenModel
from padacli.live.connection import Connection
from padacli.live.cues import Cues
from padacli.live.lsl import Header, library, open_outlet
from padacli.live.receiver import Chunk, Event, Lost, Receiver
from padacli.live.rows import RowWriter
from padacli.live.status import Status
from padacli.live.stream_decoder import Decision, StreamDecoder
from padacli.live.timing import STALE_SECONDS, Stretch
from padacli.settings.reading import ReadingSettings

logger = logging.getLogger(__name__)

RECORDING = "live"  # in the table; a stream's own name may hold a serial number or a person's

_IDLE_SECONDS = 0.1
_BUSY_SECONDS = 0.5  # of work without catching up, after which only the newest step is decoded
_MOST_QUEUED = 2**24  # values; even a fast replay is not waited for beyond this
_MARKERS_SECONDS = 3.0


@dataclass
class Options:
    step: float
    layout: ReadingSettings
    name: str  # of the stream of probabilities
    markers: str | None = None
    seconds: float = math.inf


@dataclass
class _Backlog:
    """What the receivers have delivered, and the loop has not yet worked on."""

    signal: deque[Header | Chunk | Lost] = field(default_factory=deque)
    n_samples: int = 0
    since: float = 0.0  # when it was last empty


class Session:
    """`run` decodes until the time is up or `stop` is called; `status` is how that goes."""

    def __init__(self, chosen: ChosenModel, options: Options, calibrator: Calibrator | None) -> None:
        self.rows: RowWriter | None = None  # for the caller to set
        self.stream: StreamDecoder | None = None
        self.cues = Cues(chosen.classes, chosen.window[1], options.step) if options.markers else None
        self.status = Status(list(chosen.classes), self.cues, calibrator)
        self.is_stopped = False
        self._chosen = chosen
        self._options = options
        self._calibrator = calibrator
        self._clock = library().local_clock
        self._outlet = open_outlet(options.name, "Probabilities", 1 / options.step, list(chosen.classes))
        if self.cues:
            self._trial_outlet = open_outlet(f"{options.name}-trials", "Markers", 0, ["predicted"], dtype="string")
        self._inbox: SimpleQueue[tuple[bool, Event]] = SimpleQueue()
        self._backlog = _Backlog()
        self._connection: Connection | None = None
        self._markers_are_regular = False
        self._heard = self._clock()

    def stop(self) -> None:
        """Safe to call from a signal handler."""
        self.is_stopped = True

    def run(self, signal: Any, markers: Any, show: Callable[[Status], None]) -> None:
        """From the `StreamInfo` of the EEG, and of the markers if that has been found."""
        self.status.source = signal.name
        self._receiver = Receiver(signal.name, lambda event: self._inbox.put((True, event)), signal)
        receivers = [self._receiver]
        try:
            if self._options.markers:
                receivers.append(self._listen_to_markers(self._options.markers, markers))
            self._heard = self._clock()
            self._receiver.start()
            while not (self.is_stopped or self._is_over()):
                self._collect()
                if self._backlog.signal:
                    self._handle(self._backlog.signal.popleft())
                elif (self._connection or not self.stream) and self._clock() - self._heard > STALE_SECONDS:
                    self.status.note_silence(self._clock() - self._heard)
                self._take_calibrated()
                show(self.status)
            self._finish_trials(is_last=True)
        finally:
            gc.unfreeze()
            for receiver in receivers:
                receiver.close()
            for receiver in filter(Receiver.is_alive, receivers):
                receiver.join()

    def withheld(self) -> Counter[str]:
        """The steps without a decision, by reason."""
        return self.status.withheld + (self.stream.withheld if self.stream else Counter())

    def _listen_to_markers(self, name: str, found: Any) -> Receiver:
        """Ahead of the EEG, for whose reader a replay waits."""
        receiver = Receiver(found.name if found else name, lambda event: self._inbox.put((False, event)), found)
        receiver.start()
        if not receiver.has_connected.wait(_MARKERS_SECONDS if found else 0):
            logger.warning(f"no marker stream named {name} yet; decoding goes on without cues until it appears")
        return receiver

    def _is_over(self) -> bool:
        """The time counts on while the source is away."""
        time = self.stream.time if self.stream else 0.0
        silence = 0.0 if self._backlog.signal or not self._inbox.empty() else self._clock() - self._heard
        is_away = silence > STALE_SECONDS and (self.stream is not None or silence > 10 * STALE_SECONDS)
        return time + silence * is_away >= self._options.seconds

    def _collect(self) -> None:
        is_idle = not self._backlog.signal and self._inbox.empty()
        with suppress(Empty):
            self._sort(*self._inbox.get(is_idle, _IDLE_SECONDS))
            for _ in range(self._inbox.qsize()):
                self._sort(*self._inbox.get_nowait())
        if is_idle:
            self._backlog.since = self._clock()

    def _sort(self, is_signal: bool, event: Event) -> None:
        if isinstance(event, Exception):
            raise event
        if is_signal:
            self._backlog.signal.append(event)
            self._backlog.n_samples += len(event.stamps) if isinstance(event, Chunk) else 0
        elif isinstance(event, Header):
            self._markers_are_regular = bool(event.sfreq)
        elif isinstance(event, Lost):
            logger.warning(f"{event.name} has gone away; no cues until it returns")
        elif self.cues:
            self.cues.take_markers(event.values, event.stamps, self._markers_are_regular)

    def _handle(self, event: Header | Chunk | Lost) -> None:
        if isinstance(event, Header):
            self._connect(event)
            return
        if isinstance(event, Lost):
            self._connection = None
            self.status.note_loss()
            return
        if self._connection and self.stream:
            self._heard = event.arrival
            self._connection.pace.note(event.stamps, event.arrival)
            self.status.note_rate(self._connection)
            n_queued = self._backlog.n_samples
            for stretch in self._connection.gaps.take(event.values, event.stamps):
                self._take(stretch, self._connection, self.stream, n_queued)
                n_queued -= len(stretch.stamps)
        self._backlog.n_samples -= len(event.stamps)

    def _connect(self, header: Header) -> None:
        earlier = self.stream
        try:
            with concerning(f"stream {header.name}"):
                connection = Connection(header, self._options.layout, self._chosen.channels)
                decoder = earlier.decoder if earlier else self._chosen.decoder_for(connection.names, connection.types)
                start = earlier.time + self._clock() - self._heard if earlier else 0.0
                self.stream = StreamDecoder(decoder, connection.sfreq, connection.names, self._options.step, start)
        except PadaError as error:
            if earlier is None:
                raise
            logger.warning(f"{error}; waiting for it to return as it was")
            return
        if earlier:
            self.status.withheld += earlier.withheld
        else:
            self.stream.warm_up()
            gc.freeze()  # a full collection would walk all of torch, and hold up a step
        self._connection = connection
        self._heard = self._clock()
        self._backlog.since = self._clock()
        self.status.note_connection(self.stream, has_returned=earlier is not None)
        if self.cues:
            self.cues.forget_samples()
        self._begin_part(connection, self.stream)

    def _begin_part(self, connection: Connection, stream: StreamDecoder) -> None:
        if self._calibrator and self._calibrator.wants_samples:
            self._calibrator.spool.begin_part(stream.time, connection.names, connection.types, connection.sfreq)

    def _take(self, stretch: Stretch, connection: Connection, stream: StreamDecoder, n_queued: int) -> None:
        """A step at a time, so that each decision is out before the next is worked on."""
        if stretch.gap:
            self.status.note_gap(stretch.gap, stream.time)
            connection.pace.note_gap()
            stream.skip(stretch.gap)
            self._begin_part(connection, stream)
        if self.cues:
            self.cues.take_samples(stretch.stamps, stream.time, stream.sfreq, connection.speed)
        done = 0
        while done < len(stretch.stamps) and stream.time < self._options.seconds and not self.is_stopped:
            until_end = self._samples_until_trial_end(stream)
            values = stretch.values[done : done + int(min(stream.samples_until_step(), until_end))]
            done += len(values)
            connection.n_taken += len(values)
            stamp = stretch.stamps[done - 1]
            is_behind = self._is_behind(n_queued - done, connection, stream)
            for decision in stream.push(values.T, decide=not is_behind):
                self._publish(decision, stamp, connection)
            if len(values) == until_end and not is_behind:
                self._end_trial(stream.decide_now(), stamp, connection)
            wanted = min(stream.samples_until_step(), self._samples_until_trial_end(stream))
            self._receiver.wake_at = connection.n_taken + int(wanted)
            self.status.note_step(stream)
            if self._calibrator and self._calibrator.wants_samples:
                self._calibrator.spool.append(values)
            self._finish_trials()

    def _samples_until_trial_end(self, stream: StreamDecoder) -> float:
        """Infinite while no trial is running."""
        end = self.cues.next_end(stream.time + 0.6 / stream.sfreq) if self.cues else math.inf
        return np.rint((end - stream.time) * stream.sfreq)

    def _end_trial(self, decision: Decision | None, stamp: float, connection: Connection) -> None:
        if decision and self.cues:
            self.cues.take_decision(decision)
            if not connection.pace.is_stale(stamp, self._clock()):
                self._trial_outlet.push_sample([decision.predicted], stamp)

    def _is_behind(self, n_later: int, connection: Connection, stream: StreamDecoder) -> bool:
        if n_later * len(connection.names) > _MOST_QUEUED:
            return True
        is_superseded = n_later >= stream.step * stream.sfreq
        is_slow = self._clock() - self._backlog.since > _BUSY_SECONDS
        return is_superseded and is_slow and not connection.pace.is_hurried

    def _publish(self, decision: Decision, stamp: float, connection: Connection) -> None:
        """A stale decision is no feedback, but still belongs in the table."""
        if connection.pace.is_stale(stamp, self._clock()):
            self.status.note_stale()
        else:
            self._outlet.push_sample(decision.probabilities.astype(np.float32), stamp)
            self.status.note_published(decision, self._clock() - self._heard)
        if self.rows:
            self.rows.write(RECORDING, decision, self.status.classes)
        if self.cues:
            self.cues.take_decision(decision)

    def _finish_trials(self, is_last: bool = False) -> None:
        if self.cues and self.stream:
            for trial in self.cues.finished(self.stream.time, is_last):
                if self._calibrator and self._calibrator.wants_samples:
                    self._calibrator.add(trial, self.stream)

    def _take_calibrated(self) -> None:
        decoder: Decoder | None = self._calibrator.result() if self._calibrator else None
        if decoder and self.stream:
            self.stream.switch_to(decoder)
            self.status.note_calibration(self.stream.time)
