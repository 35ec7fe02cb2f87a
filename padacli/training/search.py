"""Choosing among candidates by cross-validation, with successive halving. It is given training trials alone."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, UsageError
from padacli.jobs.batch import report_progress
from padacli.sampling import derive_seed
from padacli.settings import Settings
from padacli.signals.time_order import folds_in_time
from padacli.signals.trials import Trials
from padacli.steps.calibration import Calibration
from padacli.steps.step import Arrays
from padacli.storage.files import fingerprint, write_text
from padacli.training.candidates import planned_candidates, with_candidate
from padacli.training.fitting import Fitted, TrainingSet, fit, meet_subject
from padacli.training.history import History
from padacli.training.inner_folds import InnerFold
from padacli.training.stack_sizes import stacked

logger = logging.getLogger(__name__)

_FINALISTS = 2
_LEAST_PROBABILITY = 1e-9
FAILED = -1.0  # in place of a score


@dataclass
class Race:
    """One model's search."""

    source: TrainingSet
    folds: list[InnerFold]
    diary: Path  # keeps the scores so far, so that an interrupted search resumes
    key: str  # of all that they depend on
    prior_variance: float | None = None  # of the calibration that a held-out subject gets, if any
    scores: np.ndarray = field(init=False)  # (candidates, folds, 2): balanced accuracy and log loss; NaN if not tried
    alive: list[int] = field(init=False)  # the best first
    error: PadaError | None = None  # of a candidate that failed

    def arrays(self) -> Arrays:
        """What a model file keeps of its search."""
        return {"search_scores": self.scores, "search_choice": np.array(self.alive[0])}

    def close(self) -> None:
        """Once the model is saved, the diary has served."""
        self.diary.unlink(missing_ok=True)
        with suppress(OSError):
            self.diary.parent.rmdir()


def search(races: Sequence[Race], settings: Settings, device: str) -> list[Settings | PadaError]:
    """Each race's best settings. The races run in step, so that fits of one shape share a stack."""
    tried = [with_candidate(settings, each) for each in planned_candidates(settings)]
    for race in races:
        _open(race, len(tried))
    expected = sum(_count_fits(len(tried), len(race.folds), settings.train.search_keep) + 1 for race in races)
    for fold in range(max((len(race.folds) for race in races), default=0)):
        for index, candidate in enumerate(tried):
            pending = []
            for race in races:
                # Where nobody else can be dropped, the remaining folds make one stack.
                is_final = len(race.alive) <= _FINALISTS or settings.train.search_keep == 1
                ahead = range(fold, len(race.folds))[: None if is_final else 1] if index in race.alive else ()
                pending += [(race, at) for at in ahead if np.isnan(race.scores[index, at, 0])]
            _try(index, candidate, pending, device, 1 / expected)
        for race in races:
            if fold < len(race.folds):
                _drop(race, fold, settings.train.search_keep)
    return [tried[race.alive[0]] if race.alive else _all_failed(race) for race in races]


def fit_winners(races: Sequence[Race], settings: Settings, device: str) -> list[Fitted]:
    """Search, then fit each race's best candidate to all its trials, in stacks where the races agree."""
    chosen = search(races, settings, device)
    fits = {at: _failure(each) for at, each in enumerate(chosen) if isinstance(each, PadaError)}
    for winner in {id(each): each for each in chosen if isinstance(each, Settings)}.values():
        own = [at for at, each in enumerate(chosen) if each is winner]
        outlines = [(races[at].source.trials.X.shape, races[at].source.trials.y) for at in own]
        for stack in stacked(own, outlines, winner, device):
            fits |= zip(stack, fit([races[at].source for at in stack], winner, device), strict=True)
    return [fits[at] for at in range(len(races))]


def diary_path(run: Path, *identity: str | int) -> Path:
    """Where one model's search keeps its scores until the model is saved."""
    return run / ".search" / f"{fingerprint(*identity)}.json"


def _failure(error: PadaError) -> Fitted:
    return Fitted(Decoder([]), History(error=error))


def _open(race: Race, count: int) -> None:
    race.alive = list(range(count))
    race.scores = np.full((count, len(race.folds), 2), np.nan)
    with suppress(OSError, ValueError, KeyError):
        stored = json.loads(race.diary.read_bytes())
        if stored["key"] == race.key:
            race.scores[:] = stored["scores"]
            race.scores[race.scores == FAILED] = np.nan  # tried again, since the cause is not kept


def _try(index: int, settings: Settings, pending: list[tuple[Race, int]], device: str, share: float) -> None:
    outlines = []
    for race, at in pending:
        labels = race.source.trials.y[race.folds[at].train]
        outlines.append(((len(labels), *race.source.trials.X.shape[1:]), labels))
    for stack in stacked(pending, outlines, settings, device):
        sets = [_training_side(race, at) for race, at in stack]
        try:
            fits = fit(sets, settings, device, partial(_advance, share * len(sets)))
        except UsageError:
            raise
        except PadaError as error:
            fits = [_failure(error)] * len(sets)
        for (race, at), fitted in zip(stack, fits, strict=True):
            try:
                race.scores[index, at] = _validate(fitted, race, race.folds[at])
            except PadaError as error:
                if FAILED not in race.scores[index]:
                    logger.warning(f"search: candidate {index + 1} is dropped: {error}")
                race.error = error
                race.scores[index, at] = FAILED
            write_text(race.diary, json.dumps({"key": race.key, "scores": race.scores.tolist()}))


def _advance(share: float, done: float) -> None:
    report_progress(share * done)


def _training_side(race: Race, at: int) -> TrainingSet:
    """Every candidate gets the same seed on a fold, so that they differ in their settings alone."""
    source = race.source
    mask = race.folds[at].train
    sizes = [size for size, end in zip(source.sizes, np.cumsum(source.sizes), strict=True) if mask[end - 1]]
    return TrainingSet(source.trials.select(mask), derive_seed("search", source.seed, at), sizes)


def _validate(fitted: Fitted, race: Race, fold: InnerFold) -> np.ndarray:
    """Balanced accuracy and log loss. Held-out subjects count alike, and each is met as the protocol would."""
    if fitted.error:
        raise fitted.error
    source = race.source
    if not source.sizes:
        return _score(fitted.decoder, source.trials.select(fold.validation))
    scores = []
    for own, end in zip(source.by_subject(), np.cumsum(source.sizes), strict=True):
        if not fold.validation[end - 1]:
            continue
        if race.prior_variance is None or np.bincount(own.y).min() < 2:
            scores.append(_score(meet_subject(fitted.decoder, own), own))
            continue
        earlier, later = folds_in_time(own.y, 2)
        calibration = Calibration(race.prior_variance, list(range(len(own.classes))))
        scores.append(_score(meet_subject(fitted.decoder, own.select(earlier), calibration), own.select(later)))
    return np.mean(scores, axis=0)


def _score(decoder: Decoder, trials: Trials) -> np.ndarray:
    probabilities = decoder.probabilities(trials)
    counts = np.bincount(trials.y)
    shares = 1 / counts[trials.y] / np.count_nonzero(counts)
    of_truth = probabilities[np.arange(len(trials)), trials.y].clip(_LEAST_PROBABILITY)
    return np.array([shares @ (probabilities.argmax(1) == trials.y), -shares @ np.log(of_truth)])


def _drop(race: Race, fold: int, keep: float) -> None:
    """Rank by balanced accuracy over the folds so far, and ties by log loss."""

    def rank(index: int) -> tuple[float, float]:
        accuracy, loss = race.scores[index, : fold + 1].mean(0)
        return -round(accuracy, 9), loss

    working = [index for index in race.alive if FAILED not in race.scores[index, : fold + 1]]
    race.alive = sorted(working, key=rank)[: _survivors(len(race.alive), keep)]


def _survivors(count: int, keep: float) -> int:
    return min(count, max(_FINALISTS, int(count * keep)))


def _count_fits(count: int, folds: int, keep: float) -> int:
    return count + _count_fits(_survivors(count, keep), folds - 1, keep) if folds else 0


def _all_failed(race: Race) -> PadaError:
    return PadaError(f"no candidate of the search could be fitted to every fold: {race.error}")
