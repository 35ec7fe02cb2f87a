"""`preprocess` and `train --from` on spooled samples, in a second process, so that feedback never waits for them."""

import logging
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from logging.handlers import BufferingHandler
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

from padacli.errors import PadaError, describe
from padacli.live.spool import SpooledSource
from padacli.recordings.cohort import Cohort
from padacli.settings import Settings

DATASET = "data.h5"  # within the saved run

_NICENESS = 5


@dataclass(frozen=True)
class Lesson:
    sources: list[SpooledSource]
    settings: Settings
    folder: Path  # of the run that it makes


class Learner:
    """It starts at once, and loads its libraries while the first trials are recorded."""

    def __init__(self) -> None:
        context = get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        # Ctrl-C reaches every process of the terminal, and this one must then still save.
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, before)
        theirs.close()

    def learn(self, lesson: Lesson) -> list[str]:
        """Wait until the run is written, and return the warnings."""
        try:
            self._pipe.send(lesson)
            error, warnings = self._pipe.recv()
        except (EOFError, OSError):
            raise PadaError("the process that calibrates has died") from None
        if error:
            raise PadaError(error)
        return warnings

    def close(self) -> None:
        """End the process. Its files appear whole or not at all."""
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    from padacli.jobs.batch import limited_threads

    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 - progress bars would tear the display
    log = BufferingHandler(capacity=2**62)
    logging.getLogger("padacli").addHandler(log)
    for module in ("torch", "padacli.preprocessing.cohort", "padacli.training.runs"):
        import_module(module)
    with limited_threads(1), suppress(EOFError, OSError):
        while True:
            lesson = pipe.recv()
            problem = ""
            try:
                _learn(lesson)
            except Exception as error:
                problem = describe(error)
            pipe.send((problem, [record.getMessage() for record in log.buffer]))
            log.flush()


def _learn(lesson: Lesson) -> None:
    from padacli.jobs.batch import Batch
    from padacli.preprocessing.cohort import preprocess_cohort
    from padacli.storage.run import Run
    from padacli.training.runs import train_run

    dataset = lesson.folder / DATASET
    cohort: Cohort = {lesson.sources[0].origin.subject: list(lesson.sources)}
    batch = Batch(jobs=1)
    settings = lesson.settings
    failures = preprocess_cohort(
        "the stream", dataset, settings.preprocess, existing="overwrite", batch=batch, found=cohort
    ).failures
    if not failures:
        failures = train_run([dataset], Run(lesson.folder), settings, existing="overwrite", batch=batch).failures
    if failures:
        raise PadaError(failures[0].message)
