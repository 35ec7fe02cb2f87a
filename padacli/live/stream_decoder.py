"""A decoder that takes a stream in chunks, and decides at every step from the window that ends there."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from padacli.decoder import Decoder
from padacli.epoching.cues import window_length
from padacli.epoching.new_recordings import rows_by_name
from padacli.errors import PadaError, UsageError
from padacli.live.causal_filter import CausalFilter
from padacli.live.dropouts import Dropouts
from padacli.signals.channels import mark_lettered_cap
from padacli.signals.trials import HOPELESS, RESCALED, Faults, Trials
from padacli.steps.epoching import Epoching
from padacli.steps.flat_channels import FlatChannels, is_flat
from padacli.steps.units import Units

DEFAULT_STEP = 0.25  # seconds
FILLING = "the window is still filling"
BROKEN = "the window has a gap, missing values or a stall"
FAULTY = "most channels are faulty"
BEHIND = "the decoder fell behind"

_STEPS = (0.001, 3600.0)
_MOST_VALUES = 2**26  # in a window


@dataclass(frozen=True)
class Decision:
    time: float  # the window's end, in seconds from the first sample
    predicted: str
    probabilities: np.ndarray  # (classes,)
    faults: Faults = field(default_factory=dict)  # what was found, and mended, in its window


def check_step(step: float) -> None:
    """Refuse a step that is not a sensible number of seconds."""
    if not _STEPS[0] <= step <= _STEPS[1]:
        raise UsageError(f"the step is in seconds, from {_STEPS[0]:g} to {_STEPS[1]:g}, not {step:g}")


class StreamDecoder:
    """Its decisions do not depend on how the samples are chunked, nor on any sample after their `time`.

    classes: the order of the probabilities.
    problem: why the latest step gave no decision, or None.
    withheld: how many steps gave none, by reason.
    faults: what the latest window had, as {"noisy": ["T7"]}.
    """

    def __init__(
        self, decoder: Decoder, sfreq: float, ch_names: Sequence[str], step: float = DEFAULT_STEP, start: float = 0.0
    ) -> None:
        """`start` is the time of the first sample."""
        check_step(step)
        self.epoching = decoder.step(Epoching)
        self.classes = list(self.epoching.classes)
        self.sfreq = sfreq
        self.ch_names = list(ch_names)
        self.step = step
        self.problem: str | None = FILLING
        self.withheld: Counter[str] = Counter()
        self.faults: Faults = {}
        self._band = (self.epoching.band[0], self.epoching.band[1])
        if not 2 * self._band[1] < sfreq < math.inf:
            raise PadaError(f"its rate is {sfreq:g} Hz, and the model's band needs over {2 * self._band[1]:g}")
        rows = rows_by_name(mark_lettered_cap(self.ch_names), self.epoching.channels, self.epoching.patch)
        self._present = [index for index, row in enumerate(rows) if row is not None]
        self._rows = [row for row in rows if row is not None]
        window = (self.epoching.window[0], self.epoching.window[1])
        if (window[1] - window[0]) * sfreq * len(self._rows) > _MOST_VALUES:
            raise PadaError(f"at {sfreq:g} Hz a window would hold over {_MOST_VALUES:,} values; check the rate")
        length = window_length(window, self.epoching.sfreq)
        notch = tuple(self.epoching.notch)
        self._filter = CausalFilter(len(self._rows), sfreq, self._band, notch, self.epoching.sfreq, length)
        self._dropouts = Dropouts(len(self._rows), sfreq, self._filter.span)
        self._take_apart(decoder)
        self._pending: list[np.ndarray] = []
        self._position = round(start * sfreq)  # of the next sample
        self._why_short = FILLING
        self._scale = 1.0
        self._decided_at = -self._filter.span
        self._adapted_at = -self._filter.span
        self._find_next_step()

    @property
    def time(self) -> float:
        """Seconds from the first sample to the end of the latest."""
        return self._position / self.sfreq

    @property
    def decoder(self) -> Decoder:
        """With all that it has adapted to."""
        return Decoder([*self._ahead.steps, *self._model.steps])

    def push(self, chunk: Any, decide: bool = True) -> list[Decision]:
        """Take (channels, samples) in V, mV or µV, and return the decisions that they complete.

        A caller who has fallen behind catches up with `decide` off: the samples are taken, and their steps passed over.
        """
        chunk = np.asarray(chunk)
        if chunk.ndim != 2 or len(chunk) != len(self.ch_names) or chunk.dtype.kind not in "fiu":
            raise PadaError(f"a chunk must be numbers of shape ({len(self.ch_names)}, samples), not {chunk.shape}")
        decisions: list[Decision] = []
        while True:
            # Samples are worked on a step at a time, so even the rounding is the same for any chunks.
            count = min(chunk.shape[1], self.samples_until_step())
            if count:
                with np.errstate(over="ignore"):
                    self._pending.append(np.ascontiguousarray(chunk.T[:count, self._rows], np.float32))
                chunk = chunk[:, count:]
                self._position += count
            if self.samples_until_step():
                return decisions
            decision = self._take_step(decide)
            if decision:
                decisions.append(decision)

    def decide_now(self) -> Decision | None:
        """From the window that ends with the latest sample, as at the end of a trial. The steps stay as they are."""
        self._filter_pending()
        if self._filter.n_samples < self._filter.span:
            return None
        try:
            trials = self._cleaned(self._window())
            return self._decision(self.time, self._model.probabilities(trials)[0])
        except PadaError:
            return None

    def skip(self, seconds: float = 0.0) -> None:
        """Tell it of a gap before the next sample. No window reaches across one."""
        self._pending.clear()
        self._filter.restart()
        self._why_short = BROKEN
        self.problem = BROKEN
        self._position += round(max(seconds, 0) * self.sfreq)
        self._find_next_step()

    def samples_until_step(self) -> int:
        """How many more samples the next step needs."""
        return self._end_of(self._number) - self._position

    def switch_to(self, decoder: Decoder) -> None:
        """Go on with another decoder that reads the same band and window, and no further channel. Nothing pauses."""
        self._take_apart(decoder)
        self._decided_at = -self._filter.span

    def warm_up(self) -> None:
        """Run on noise once, without any effect, so that the first real step does not wait for code to load."""
        noise = np.random.default_rng(0).standard_normal((len(self.ch_names), self._filter.span))
        twin = StreamDecoder(self.decoder, self.sfreq, self.ch_names)
        twin._filter.extend(np.ascontiguousarray(noise.T[:, self._rows]))
        trials = twin._window()
        if twin._units is not None:
            trials = trials.with_samples(trials.X * twin._units.unit_sd[:, None].astype(np.float32))
        with suppress(PadaError):  # the real steps will tell of it
            twin._model.follow(twin._cleaning.transform(trials))

    def _take_apart(self, decoder: Decoder) -> None:
        self._channels = decoder.step(Epoching).channels
        self._ahead = decoder.preprocessing()
        self._model = decoder.from_dataset()
        # A unit belongs to the stream. Judged in every window, an artefact could pass for a change of it.
        self._units = decoder.find(Units)
        self._cleaning = Decoder([step for step in self._ahead.after(Epoching).steps if step is not self._units])
        flat_channels = decoder.find(FlatChannels)
        if self._units is None and flat_channels is not None:
            self._units = Units(flat_channels.usual_sd)

    def _end_of(self, number: int) -> int:
        return math.floor(number * self.step * self.sfreq + 1e-6)

    def _find_next_step(self) -> None:
        self._number = math.floor(self.time / self.step)
        while self._end_of(self._number) <= self._position:
            self._number += 1

    def _filter_pending(self) -> None:
        if not self._pending:
            return
        mended = self._dropouts.mend(np.concatenate(self._pending))
        self._pending.clear()
        if mended.is_broken:
            self._filter.restart()
            self._why_short = BROKEN
        self._filter.extend(mended.samples)

    def _take_step(self, decide: bool) -> Decision | None:
        time = round(self._number * self.step, 9)
        self._number += 1
        self._filter_pending()
        if self._filter.n_samples < self._filter.span:
            return self._withhold(self._why_short)
        if not decide:
            return self._withhold(BEHIND)
        try:
            probabilities = self._decode()
        except PadaError as error:
            return self._withhold(str(error))
        self.problem = None
        self._decided_at = self._position
        return self._decision(time, probabilities)

    def _decision(self, time: float, probabilities: np.ndarray) -> Decision:
        return Decision(time, self.classes[probabilities.argmax()], probabilities, self.faults)

    def _withhold(self, reason: str) -> Decision | None:
        self.problem = reason
        if reason != FILLING:
            self.withheld[reason] += 1
        return None

    def _decode(self) -> np.ndarray:
        window = self._window()
        if self._units is not None and self._position - self._decided_at >= self._filter.span:
            self._scale = self._units.factor(window)
        trials = self._cleaned(window)
        # Adaptive steps count in trials, so they are shown windows that do not overlap.
        if self._position - self._adapted_at < self._filter.span:
            return self._model.probabilities(trials)[0]
        probabilities, self._model = self._model.follow(trials)
        self._adapted_at = self._position
        return probabilities[0]

    def _cleaned(self, window: Trials) -> Trials:
        """As a dataset would hold it."""
        if self._scale != 1:
            window = window.with_samples(window.X * np.float32(self._scale))
        trials = self._cleaning.transform(window)
        self.faults = _faults_of(trials)
        if self._scale != 1:
            self.faults[RESCALED] = [f"× {self._scale:g}"]
        if HOPELESS in self.faults:
            raise PadaError(FAULTY)
        return trials

    def _window(self) -> Trials:
        X = self._filter.window()
        X[self._dropouts.dead_channels()] = 0
        channels = self.epoching.channels
        if len(X) < len(channels):
            whole = np.zeros((len(channels), X.shape[1]), np.float32)
            whole[self._present] = X
            X = whole
        tmin = self.epoching.window[0]
        trials = Trials(X[None], channels, self.epoching.sfreq, self._band, tmin, classes=self.classes)
        return trials.pick(self._channels)


def _faults_of(trials: Trials) -> Faults:
    """Of the only trial. Of a model without channel repair, only the flat channels are known."""
    faults = dict(trials.faults[0]) if trials.faults else {}
    if trials.lost is None:
        sd = trials.X[0].std(axis=-1)
        is_lost = is_flat(sd, float(np.median(sd)))
    else:
        is_lost = trials.lost[0]
    if is_lost.any():
        faults.setdefault("dead", np.compress(is_lost, trials.channels).tolist())
    if 2 * is_lost.sum() > len(is_lost):
        faults[HOPELESS] = []
    return faults
