"""`pada live` from start to end: checks first, then the session, and last whatever it leaves on disk."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from padacli.errors import PadaError, UsageError, counted
from padacli.live.calibration import FEWEST_PER_CLASS, Calibrator
from padacli.live.choice import ChosenModel
from padacli.live.connection import find_streams
from padacli.live.display import showing
from padacli.live.rows import writing_rows
from padacli.live.session import Options, Session
from padacli.live.stream_decoder import StreamDecoder
from padacli.recordings.markers import describe_counts, events_option
from padacli.steps.epoching import Epoching
from padacli.storage.run import Run

logger = logging.getLogger(__name__)

_ANY_CAP = ["C3", "Cz", "C4"]
_ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def check_calibration(chosen: ChosenModel, n_trials: int, save: Path | None, overwrite: bool) -> None:
    """Refuse now what would fail only after a person has done the trials."""
    fewest = FEWEST_PER_CLASS * len(chosen.classes)
    if n_trials < fewest:
        raise UsageError(f"--calibrate needs {FEWEST_PER_CLASS} trials of each class, so at least {fewest}")
    if save is None:
        return
    if save.resolve() == chosen.run.resolve():
        raise UsageError(f"--save would replace {chosen.run}, which it starts from; choose another folder")
    if save.is_file():
        raise PadaError(f"{save} is a file; --save must be a folder")
    if save.is_dir() and any(save.iterdir()):
        subjects = {record.subject for record in Run(save).records().values()}
        if subjects != {chosen.subject}:
            raise PadaError(f"{save} exists and holds something else; choose another folder for --save")
        if not overwrite:
            raise PadaError(f"{save} exists; choose another --save or pass --overwrite")


def run_live(
    chosen: ChosenModel, options: Options, stream: str | None, out: Path | None, n_trials: int, save: Path | None
) -> None:
    """Decode until the time is up or the user ends it, and print what was done."""
    with ExitStack() as stack:
        calibrator = None
        if n_trials:
            scratch = stack.enter_context(_scratch_folder(save))
            calibrator = stack.enter_context(closing(Calibrator(chosen, n_trials, scratch, save)))
        _load_code(chosen)
        session = Session(chosen, options, calibrator)
        failure = _decode(session, chosen, options, stream, out)
        _print_summary(session, chosen)
        if calibrator and save:
            calibrator.finish(session.stream)
            later = len(calibrator.trials) - calibrator.n_learnt
            learnt = counted(calibrator.n_learnt, "trial")
            print(f"Saved {save}: learnt from {learnt}; `pada evaluate` has {counted(later, 'later one')} to score.")
        if failure:
            raise failure


def _load_code(chosen: ChosenModel) -> None:
    """Imports and compilation can take longer than a window, so they come before any sample does."""
    names = chosen.channels or _ANY_CAP
    decoder = chosen.decoder_for(names, ["eeg"] * len(names))
    StreamDecoder(decoder, decoder.step(Epoching).sfreq, names).warm_up()


def _decode(
    session: Session, chosen: ChosenModel, options: Options, stream: str | None, out: Path | None
) -> Exception | None:
    """An error amid the session is returned, as it must not cost what has been decoded and learnt."""
    failure = None
    with ExitStack() as stack:
        if out:
            about = {"models": chosen.key, "step": options.step, "live": True}
            session.rows = stack.enter_context(writing_rows(out, list(chosen.classes), about))
        found = find_streams(stream, options.markers)
        try:
            with _ending_on_signals(session), showing() as show:
                session.run(*found, show)
        except Exception as error:
            if not (session.status.n_published or session.status.n_stale):
                raise
            failure = error
    if session.rows:
        print(f"Wrote {out}: {counted(session.rows.count, 'row')}.")
    return failure


@contextmanager
def _scratch_folder(save: Path | None) -> Iterator[Path]:
    """Beside the run if there is one: that proves the place writable, and /tmp may be memory."""
    if save:
        save.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", save.parent if save else None) as folder:
        yield Path(folder)


@contextmanager
def _ending_on_signals(session: Session) -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in _ENDINGS}
    for number, handler in before.items():
        if number == signal.SIGINT or handler != signal.SIG_IGN:  # under nohup a hang-up must stay ignored
            signal.signal(number, lambda *_: session.stop())
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _print_summary(session: Session, chosen: ChosenModel) -> None:
    status = session.status
    withheld = session.withheld()
    if withheld:
        logger.warning(f"steps without a decision: {describe_counts(withheld)}")
    if status.n_stale:
        logger.warning(f"{counted(status.n_stale, 'decision')} came from stale samples, and were not published")
    seconds = session.stream.time if session.stream else 0.0
    latency = f"; latency {status.latency()}" if status.n_published else ""
    print(f"Published {counted(status.n_published, 'decision')} in {seconds:.1f} s of signal{latency}.")
    cues = session.cues
    if cues and cues.n_cues:
        left = f"; {counted(cues.n_cues - cues.n_scored, 'more cue')} had no decision" * (cues.n_cues > cues.n_scored)
        print(f"Accuracy: {status.accuracy()}{left}.")
    elif cues:
        met = describe_counts(cues.others) or "none"
        logger.warning(f"no cue of {events_option(chosen.classes)} came; the markers were {met}")
