"""Dividing whole trials into training and test, before anything is fitted."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from padacli.epoching.cues import Epoch
from padacli.errors import PadaError, listing
from padacli.names import matching, natural_key
from padacli.sampling import stratified_sample
from padacli.settings.preprocess import PreprocessSettings


@dataclass(frozen=True)
class Split:
    """Indices into the trials, in recording order."""

    train: np.ndarray
    test: np.ndarray
    overlapping: np.ndarray  # would be test trials, but share samples with a training trial


def split_trials(
    trials: Sequence[Epoch], classes: Sequence[str], settings: PreprocessSettings, seed: int
) -> list[Split]:
    rng, labels = np.random.default_rng(seed), np.array([trial.label for trial in trials])
    splits = []
    for held_out in _held_out(trials, labels, settings, rng):
        train = np.flatnonzero(~held_out)
        if settings.train_trials:
            train = _balanced_draw(train, labels, len(classes), settings, rng)
        if settings.split_kind in ("random", "chronological"):  # all that is not trained on is tested
            held_out = ~np.isin(np.arange(len(trials)), train)
            if settings.split_kind == "chronological":
                held_out[: train.max(initial=0)] = False
        if absent := [name for label, name in enumerate(classes) if label not in labels[train]]:
            raise PadaError(
                f"the {settings.split_kind} split leaves no training trial of {listing(absent)}; choose another --split"
            )
        test = np.flatnonzero(held_out)
        shared = _overlapping(trials, train, test)
        if shared.all():
            cause = (
                "every test trial overlaps a training trial; shorten --window or split by run"
                if len(test)
                else "too few trials to leave any for testing"
            )
            raise PadaError(cause)
        splits.append(Split(train, test[~shared], test[shared]))
    return splits


def _held_out(
    trials: Sequence[Epoch], labels: np.ndarray, settings: PreprocessSettings, rng: np.random.Generator
) -> list[np.ndarray]:
    """Per fold, a mask on the trials that training may not draw from."""
    count = len(labels)
    match settings.split_kind:
        case "session":
            return [_named_groups([trial.origin.session for trial in trials], settings.test_sessions, "session")]
        case "run":
            return [_named_groups([trial.origin.run for trial in trials], settings.test_runs, "run")]
        case "kfold":
            if settings.folds > count:
                raise PadaError(f"{count} trials cannot fill {settings.folds} folds; lower it with --set folds=...")
            shuffled = rng.permutation(count)
            fold = np.empty(count, int)
            fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(count) % settings.folds
            return [fold == index for index in range(settings.folds)]
    if settings.split_kind == "chronological":
        _check_ordered([trial.origin.session for trial in trials], "session")
    if settings.train_trials:
        return [np.zeros(count, bool)]
    if settings.split_kind == "chronological":
        return [np.arange(count) >= count - int(count * settings.test_share + 1e-9)]
    return [stratified_sample(labels, settings.test_share, rng)]


def _named_groups(groups: list[str], wanted: Sequence[str], kind: str) -> np.ndarray:
    present = sorted(set(groups), key=natural_key)
    if len(present) == 1:
        raise PadaError(f"has one {kind} only, so it cannot be split by {kind}; choose another --split")
    if absent := [name for name in wanted if not matching(name, present)]:
        raise PadaError(f"has no {kind} {listing(absent)} to test on; it has {listing(present)}")
    if not wanted:
        _check_ordered(present, kind)
    return np.isin(groups, [name for typed in wanted for name in matching(typed, present)] or present[-1:])


def _check_ordered(names: Sequence[str], kind: str) -> None:
    """'day2' comes after 'day1', but nothing says that 'pre' comes before 'post'."""
    if len({re.sub("[0-9]+", "", name) for name in names}) > 1:
        raise PadaError(f"cannot tell the order of {kind}s {listing(dict.fromkeys(names))}; give --test-{kind}s")


def _balanced_draw(
    pool: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    settings: PreprocessSettings,
    rng: np.random.Generator,
) -> np.ndarray:
    """Takes from each class in turn: at random, or the earliest for a chronological split."""
    wanted = settings.train_trials or 0
    if not n_classes <= wanted <= len(pool):
        raise PadaError(
            f"--train-trials must be between {n_classes} (one per class) and the {len(pool)} available, not {wanted}"
        )
    order = pool if settings.split_kind == "chronological" else rng.permutation(pool)
    turn = np.empty(len(order), int)
    for label in range(n_classes):
        members = labels[order] == label
        turn[members] = np.arange(members.sum())
    return np.sort(order[np.argsort(turn, kind="stable")[:wanted]])


def _overlapping(trials: Sequence[Epoch], train: np.ndarray, test: np.ndarray) -> np.ndarray:
    starts = sorted((trials[index].recording, trials[index].span[0]) for index in train)

    def overlaps(trial: Epoch) -> bool:  # the trials of a recording are equally long
        start, stop = trial.span
        nearest = bisect_left(starts, (trial.recording, start - (stop - start) + 1))
        return nearest < len(starts) and starts[nearest] < (trial.recording, stop)

    return np.array([overlaps(trials[index]) for index in test], bool)
