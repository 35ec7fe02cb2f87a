"""Dividing trials so that time does not give their classes away. Trials are always in recording order here."""

import numpy as np

_LEVEL = 0.01  # how rarely a shuffled order may look blocked
_SHUFFLES = 1000
_FEWER_CHANGES = 0.6  # of those in a shuffled order


def class_blocks(labels: np.ndarray) -> np.ndarray:
    """(trials,): the number of each trial's block, an unbroken series of one class."""
    return np.cumsum(np.diff(labels, prepend=labels[:1]) != 0)


def is_blocked(labels: np.ndarray) -> bool:
    """Whether the classes change much more rarely than in a shuffled order, and more so than chance would give."""
    changes = class_blocks(labels)[-1]
    counts = np.bincount(labels)
    expected = len(labels) - np.square(counts).sum() / len(labels)
    if changes >= _FEWER_CHANGES * expected:
        return False
    rng = np.random.default_rng(0)
    as_rare = sum(class_blocks(rng.permutation(labels))[-1] <= changes for _ in range(_SHUFFLES))
    return bool(as_rare < _LEVEL * _SHUFFLES)


def later_runs(labels: np.ndarray, runs: np.ndarray, share: float) -> np.ndarray | None:
    """A mask on the last whole runs, as near to `share` of the trials as leaves every class on both sides, if any does.

    runs: (trials,) anything that is equal within a run.
    """
    starts = np.flatnonzero(runs[1:] != runs[:-1]) + 1
    places = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    earliest = max(each[0] for each in places)
    latest = min(each[-1] for each in places)
    starts = starts[(earliest < starts) & (starts <= latest)]
    if not len(starts):
        return None
    return np.arange(len(labels)) >= starts[np.abs(1 - starts / len(labels) - share).argmin()]


def later_blocks(labels: np.ndarray, share: float) -> np.ndarray | None:
    """A mask on each class's last whole blocks, near to `share` of its trials; None if a class has one block only."""
    blocks = class_blocks(labels)
    held_out = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = labels == label
        later = later_runs(labels[members], blocks[members], share)
        if later is None:
            return None
        held_out[members] = later
    return held_out


def folds_in_time(labels: np.ndarray, n_folds: int) -> list[np.ndarray]:
    """Per fold, a mask on the trials held out: a stretch of each class's trials, in whole blocks where they suffice."""
    blocks = class_blocks(labels)
    keeps_blocks = is_blocked(labels)
    fold = np.empty(len(labels), int)
    for label in np.unique(labels):
        members = labels == label
        units = np.unique(blocks[members], return_inverse=True)[1]
        if not keeps_blocks or units[-1] + 1 < n_folds:
            units = np.arange(members.sum())
        fold[members] = units * n_folds // (units[-1] + 1)
    return [fold == index for index in range(n_folds)]


def overlapping(starts: np.ndarray, others: np.ndarray, length: float) -> np.ndarray:
    """A mask on the trials at `starts` that share time with one at `others`. All are of one recording and `length`."""
    ordered = np.sort(others)
    return ordered.searchsorted(starts + length) > ordered.searchsorted(starts - length, "right")
