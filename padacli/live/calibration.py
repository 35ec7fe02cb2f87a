"""Learning from the first cued trials of a stream, and saving them, with the later ones, as an ordinary run."""

import logging
import math
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from padacli.decoder import Decoder
from padacli.errors import PadaError, counted
from padacli.live.choice import ChosenModel
from padacli.live.cues import SETTLING_SECONDS, CuedTrial
from padacli.live.learning import Learner, Lesson
from padacli.live.spool import Spool, SpooledSource
from padacli.live.stream_decoder import StreamDecoder
from padacli.signals.recording import Marker, Origin
from padacli.storage.run import Run, read_decoder

logger = logging.getLogger(__name__)

FEWEST_PER_CLASS = 2


class Calibrator:
    """The trials that it learns from are the saved run's training trials; the later ones are its test trials."""

    def __init__(self, chosen: ChosenModel, n_wanted: int, scratch: Path, save: Path | None) -> None:
        self.n_wanted = n_wanted
        self.n_learnt = 0
        self.trials: list[CuedTrial] = []
        self.spool = Spool(scratch / "samples")
        self.save = save
        self._chosen = chosen
        self._folder = save or scratch / "run"
        self._learner = Learner()
        self._waiter = ThreadPoolExecutor(1)
        self._learning: Future[Decoder] | None = None
        self._n_tried = 0

    @property
    def wants_samples(self) -> bool:
        """Once it has learnt, they are needed only for a run that is saved."""
        return bool(self.save) or not self.n_learnt

    @property
    def progress(self) -> str:
        """For the display."""
        if self.n_learnt:
            return f"learnt from {counted(self.n_learnt, 'trial')}"
        if self._learning:
            return "learning"
        return f"{len(self.trials)} of {self.n_wanted} trials"

    def add(self, trial: CuedTrial, stream: StreamDecoder) -> None:
        """Start to learn once there are enough trials, with every class among them. After a failure, try with more."""
        self.trials.append(trial)
        if self.n_learnt or self._learning or len(self.trials) < self.n_wanted or self._scarce_classes():
            return
        self._n_tried = len(self.trials)
        lesson = self._lesson(self._n_tried, stream)
        self._learning = self._waiter.submit(self._learn, lesson, stream.sfreq, stream.ch_names)

    def result(self, wait: bool = False) -> Decoder | None:
        """The calibrated decoder, once, when it is ready."""
        if not self._learning or not (wait or self._learning.done()):
            return None
        learning = self._learning
        self._learning = None
        try:
            decoder = learning.result()
        except PadaError as error:
            logger.warning(f"calibration from {counted(self._n_tried, 'trial')} failed: {error}")
            return None
        self.n_learnt = self._n_tried
        return decoder

    def finish(self, stream: StreamDecoder | None) -> None:
        """Save all trials. If the stream ended before calibration, learn from those that there are."""
        if not self.save:
            return
        self.result(wait=True)
        scarce = self._scarce_classes()
        if scarce or stream is None:
            raise PadaError(
                f"{self.save}: nothing to save, as there were under {FEWEST_PER_CLASS} whole trials of "
                f"{' and '.join(scarce)}; check --markers and --events, or record for longer"
            )
        if self.n_learnt < len(self.trials):
            n_train = self.n_learnt or len(self.trials)
            for warning in self._learner.learn(self._lesson(n_train, stream)):
                logger.warning(warning)
            self.n_learnt = n_train

    def close(self) -> None:
        """End the second process."""
        self._learner.close()
        self._waiter.shutdown()

    def _scarce_classes(self) -> list[str]:
        counts = Counter(trial.label for trial in self.trials)
        return [name for label, name in enumerate(self._chosen.classes) if counts[label] < FEWEST_PER_CLASS]

    def _learn(self, lesson: Lesson, sfreq: float, names: list[str]) -> Decoder:
        self._learner.learn(lesson)
        decoder = read_decoder(next(iter(Run(lesson.folder).records())))
        StreamDecoder(decoder, sfreq, names).warm_up()
        return decoder

    def _lesson(self, n_train: int, stream: StreamDecoder) -> Lesson:
        """Training and test trials lie in runs of their own, so later samples leave the model as it was."""
        end = self.trials[n_train - 1].cue + stream.epoching.window[1]
        train = self._sources(self.trials[:n_train], 0.0, end + SETTLING_SECONDS, first_run=1)
        test = self._sources(self.trials[n_train:], end - SETTLING_SECONDS, math.inf, first_run=1 + len(train))
        if not train:
            raise PadaError("no trial lies within the samples that were kept")
        test_runs = [source.origin.run for source in test]
        settings = self._chosen.calibration_settings(stream.decoder, stream.ch_names, test_runs)
        return Lesson(train + test, settings, self._folder)

    def _sources(self, trials: list[CuedTrial], start: float, stop: float, first_run: int) -> list[SpooledSource]:
        markers_of = list(self._chosen.classes.values())
        sources: list[SpooledSource] = []
        for whole in self.spool.parts:
            part = whole.between(start, stop)
            markers = [Marker(part.sample_at(trial.cue), markers_of[trial.label][0]) for trial in trials]
            markers = [marker for marker in markers if 0 <= marker.sample < part.n_samples]
            if markers:
                run = str(first_run + len(sources))
                origin = Origin("the stream", self._chosen.subject, run=run, task=self._chosen.task)
                sources.append(SpooledSource(origin, part, markers))
        return sources
