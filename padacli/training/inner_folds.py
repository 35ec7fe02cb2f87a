"""The folds of a search. They divide training trials only, and respect time as the dataset's own split does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padacli.errors import PadaError
from padacli.signals.time_order import folds_in_time
from padacli.signals.trials import Trials


class InnerFold(NamedTuple):
    """Masks on the trials."""

    train: np.ndarray
    validation: np.ndarray


def folds_within_subject(trials: Trials, split: str, most: int) -> list[InnerFold]:
    """At most `most` folds of trials in recording order, the latest first. Each side holds every class.

    Whole sessions or runs are held out where the split does so and the training trials have several.
    Under a chronological split each fold follows all that it learns from. Otherwise a fold is an
    unbroken stretch of each class, never a random draw, which would put a trial's neighbours in training.
    """
    fewest = int(np.bincount(trials.y).min())
    if fewest < 2:
        raise PadaError("a search needs 2 training trials per class; give it more, or use --protocol cohort")
    recordings = [name.rpartition("/")[0] for name in trials.ids]
    sessions = [name.partition("/")[0] for name in recordings]
    for units in {"session": [sessions, recordings], "run": [recordings]}.get(split, []):
        folds = _whole_units(units, most)
        if len(folds) > 1 and all(len(set(trials.y[side])) == len(trials.classes) for fold in folds for side in fold):
            return folds[::-1]
    if split == "chronological":
        count = min(most, fewest // 2)
        stretches = folds_in_time(trials.y, 2 * count)
        return [_after_the_rest(trials, stretches, at) for at in reversed(range(count, 2 * count))]
    return [InnerFold(~held_out, held_out) for held_out in reversed(folds_in_time(trials.y, min(most, fewest)))]


def folds_across_subjects(sizes: Sequence[int], most: int) -> list[InnerFold]:
    """Whole subjects are held out. `sizes` are their numbers of trials, which follow each other."""
    if len(sizes) < 2:
        raise PadaError("a search across subjects needs 2 of them to learn from; use --protocol subject")
    count = min(most, len(sizes))
    groups = np.repeat(np.arange(len(sizes)) % count, sizes)
    return [InnerFold(groups != group, groups == group) for group in range(count)]


def _after_the_rest(trials: Trials, stretches: list[np.ndarray], at: int) -> InnerFold:
    """The classes' stretches need not start together. Where that costs no class, none of them learns from later on."""
    train = np.any(stretches[:at], axis=0)
    earlier = np.arange(len(trials)) < stretches[at].argmax()
    is_enough = 2 * np.bincount(trials.y[earlier], minlength=len(trials.classes)) >= np.bincount(trials.y[train])
    return InnerFold(earlier if is_enough.all() else train, stretches[at])


def _whole_units(units: Sequence[str], most: int) -> list[InnerFold]:
    order = {unit: index for index, unit in enumerate(dict.fromkeys(units))}
    count = min(most, len(order))
    groups = np.array([order[unit] * count // len(order) for unit in units])
    return [InnerFold(groups != group, groups == group) for group in range(count)]
