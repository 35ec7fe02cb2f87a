"""Dividing whole trials into training and test, before anything is fitted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from padacli.epoching.cues import Epoch
from padacli.errors import PadaError, listing
from padacli.names import matching, natural_key
from padacli.sampling import stratified_sample
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.time_order import is_blocked, later_blocks, later_runs, overlapping

_MOST_OVERLAPPING = 0.1  # share of the trials; a random split loses those that overlap


@dataclass(frozen=True)
class Split:
    """Indices into the trials, in recording order."""

    train: np.ndarray
    test: np.ndarray
    overlapping: np.ndarray  # would be test trials, but share samples with a training trial
    kind: str
    note: str = ""  # what the user did not ask for, and should know


@dataclass(frozen=True)
class _Division:
    """One fold, before `train_trials` are drawn."""

    may_train: np.ndarray  # masks on the trials
    held_out: np.ndarray | None  # None: whatever is not drawn for training
    kind: str
    note: str = ""


def split_trials(
    trials: Sequence[Epoch], classes: Sequence[str], settings: PreprocessSettings, seed: int
) -> list[Split]:
    """A split per fold."""
    rng = np.random.default_rng(seed)
    labels = np.array([trial.label for trial in trials])
    splits = []
    for division in _divide(trials, labels, settings, rng):
        train = np.flatnonzero(division.may_train)
        reserved = train
        if settings.train_trials:
            drawn = _balanced_draw(train, labels, len(classes), settings, rng)
            train = np.sort(drawn[: settings.train_trials])
            reserved = np.sort(drawn)
        absent = [name for label, name in enumerate(classes) if label not in labels[train]]
        if absent:
            raise PadaError(
                f"the {division.kind} split leaves no training trial of {listing(absent)}; choose another --split"
            )
        test = _test_trials(division, reserved)
        if division.kind == "none":
            splits.append(Split(train, test, test, division.kind))
            continue
        if not len(test):
            raise PadaError("too few trials to leave any for testing")
        shared = _overlapping(
            trials, reserved if division.held_out is None else np.flatnonzero(division.may_train), test
        )
        if shared.all():
            raise PadaError("every test trial overlaps a training trial; shorten --window or split by run")
        splits.append(Split(train, test[~shared], test[shared], division.kind, division.note))
    return splits


def _divide(
    trials: Sequence[Epoch], labels: np.ndarray, settings: PreprocessSettings, rng: np.random.Generator
) -> list[_Division]:
    kind = settings.split_kind
    if kind == "session":
        return [_by_name([trial.origin.session for trial in trials], settings.test_sessions, kind)]
    if kind == "each-session":
        sessions = [trial.origin.session for trial in trials]
        names = sorted(set(sessions), key=natural_key)
        if len(names) == 1:
            raise PadaError("has one session only, so none can be left out; choose another --split")
        return [_Division(np.not_equal(sessions, name), np.equal(sessions, name), kind) for name in names]
    if kind == "none":
        return [_Division(np.ones(len(labels), bool), np.zeros(len(labels), bool), kind)]
    if kind == "run":
        return [_by_name([trial.origin.run for trial in trials], settings.test_runs, kind)]
    if kind == "kfold":
        return [_Division(~held_out, held_out, kind) for held_out in _shuffled_folds(labels, settings.folds, rng)]
    if settings.split is None:
        in_time = _in_time(trials, labels, settings.test_share)
        if in_time:
            return [in_time]
    if kind == "chronological":
        _check_ordered([trial.origin.session for trial in trials], "session")
    if settings.train_trials:
        return [_Division(np.ones(len(labels), bool), None, kind)]
    if kind == "chronological":
        held_out = _last(len(labels), settings.test_share)
    else:
        held_out = stratified_sample(labels, settings.test_share, rng)
    return [_Division(~held_out, held_out, kind)]


def _in_time(trials: Sequence[Epoch], labels: np.ndarray, share: float) -> _Division | None:
    """A division that keeps runs or blocks whole, where a random one would score drift or lose the test trials."""
    blocked = is_blocked(labels)
    if not blocked and _share_overlapping(trials) <= _MOST_OVERLAPPING:
        return None
    cause = "the classes lie in blocks" if blocked else "the trials overlap"
    held_out = later_runs(labels, np.array([trial.recording for trial in trials]), share)
    if held_out is not None:
        return _Division(~held_out, held_out, "run", f"{cause}, so the later runs are tested, whole")
    if not blocked:
        held_out = _last(len(labels), share)
        return _Division(~held_out, held_out, "chronological", f"{cause}, so the later ones are tested")
    held_out = later_blocks(labels, share)
    if held_out is None:
        raise PadaError(
            "all trials of a class lie in one block, so no split can tell the class from the drift over time. "
            "Record the classes in turns;\nif the trials were only sorted by class afterwards, pass --split random"
        )
    return _Division(~held_out, held_out, "block", f"{cause}, so each class's later blocks are tested, whole")


def _test_trials(division: _Division, reserved: np.ndarray) -> np.ndarray:
    if division.held_out is not None:
        return np.flatnonzero(division.held_out)
    first = reserved.max() if division.kind == "chronological" else 0
    return np.setdiff1d(np.arange(first, len(division.may_train)), reserved)


def _last(count: int, share: float) -> np.ndarray:
    return np.arange(count) >= count - int(count * share + 1e-9)


def _shuffled_folds(labels: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    if n_folds > len(labels):
        raise PadaError(f"{len(labels)} trials cannot fill {n_folds} folds; lower it with --set folds=...")
    shuffled = rng.permutation(len(labels))
    fold = np.empty(len(labels), int)
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % n_folds
    return [fold == index for index in range(n_folds)]


def _by_name(groups: list[str], wanted: Sequence[str], kind: str) -> _Division:
    """groups: each trial's session or run."""
    present = sorted(set(groups), key=natural_key)
    if len(present) == 1:
        raise PadaError(f"has one {kind} only, so it cannot be split by {kind}; choose another --split")
    absent = [name for name in wanted if not matching(name, present)]
    if absent:
        raise PadaError(f"has no {kind} {listing(absent)} to test on; it has {listing(present)}")
    if not wanted:
        _check_ordered(present, kind)
    tested = [name for typed in wanted for name in matching(typed, present)] or present[-1:]
    later = [name for name in present[min(map(present.index, tested)) :] if name not in tested]
    note = ""
    if later and _is_ordered(present):
        note = (
            f"also trains on the later {kind} {listing(later)}, so the score is no forecast; "
            f"for one, add it to --test-{kind}s"
        )
    held_out = np.isin(groups, tested)
    return _Division(~held_out, held_out, kind, note)


def _is_ordered(names: Sequence[str]) -> bool:
    """'day2' comes after 'day1', but nothing says that 'pre' comes before 'post'."""
    return len({re.sub("[0-9]+", "", name) for name in names}) == 1


def _check_ordered(names: Sequence[str], kind: str) -> None:
    if not _is_ordered(names):
        raise PadaError(f"cannot tell the order of {kind}s {listing(dict.fromkeys(names))}; give --test-{kind}s")


def _balanced_draw(
    pool: np.ndarray, labels: np.ndarray, n_classes: int, settings: PreprocessSettings, rng: np.random.Generator
) -> np.ndarray:
    """From each class in turn, in the order drawn: at random, or the earliest for a chronological split or none."""
    wanted = settings.train_trials or 0
    if not n_classes <= wanted <= len(pool):
        raise PadaError(
            f"--train-trials must be between {n_classes} (one per class) and the {len(pool)} available, not {wanted}"
        )
    order = pool if settings.split_kind in ("chronological", "none") else rng.permutation(pool)
    turn = np.empty(len(order), int)
    for label in range(n_classes):
        members = labels[order] == label
        turn[members] = np.arange(members.sum())
    return order[np.argsort(turn, kind="stable")[: max(wanted, settings.most_train_trials or 0)]]


def _share_overlapping(trials: Sequence[Epoch]) -> float:
    indices = np.arange(len(trials))
    return float(_overlapping(trials, indices[::2], indices[1::2]).mean())


def _overlapping(trials: Sequence[Epoch], train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """A mask on the test trials. The trials of a recording are equally long."""
    recordings = np.array([trial.recording for trial in trials])
    starts, stops = np.array([trial.span for trial in trials]).T
    shared = np.zeros(len(test), bool)
    for recording in np.unique(recordings[test]):
        is_own = recordings[test] == recording
        own = test[is_own]
        others = train[recordings[train] == recording]
        shared[is_own] = overlapping(starts[own], starts[others], stops[own[0]] - starts[own[0]])
    return shared
