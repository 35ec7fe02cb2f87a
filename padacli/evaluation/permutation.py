"""A permutation test of one subject's score. The test trials' labels are permuted; no model is trained again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_TIE_BREAK = 1e-6  # weight of the true class's probability; scores out of few trials tie too often for a uniform p
_ROUNDING = 1e-14
_VALUES_AT_ONCE = 2**21
# In cross-validation each pair of trials meets twice, once with either as the test trial. That can double the
# variance of the mean score, and permuting labels against fixed predictions does not show it.
_CROSS_VALIDATION_VARIANCE = 2.0


class FoldPredictions(NamedTuple):
    """One fold's test trials."""

    labels: np.ndarray  # (trials,)
    sessions: np.ndarray  # (trials,); labels are exchanged only within a session
    probabilities: np.ndarray  # (seeds, trials, classes)


def permutation_p(folds: Sequence[FoldPredictions], permutations: int, rng: np.random.Generator) -> float:
    """(1 + permutations that reach the observed balanced accuracy) / (1 + permutations), over folds and seeds."""
    observed = 0.0
    null = np.zeros(permutations)
    for fold in folds:
        credit = _credit(fold)
        trials = np.arange(len(fold.labels))
        observed += credit[trials, fold.labels].sum()
        for session in np.unique(fold.sessions):
            members = trials[fold.sessions == session]
            null += _permuted_sums(credit[members], fold.labels[members], permutations, rng)
    if len(folds) > 1:
        null = null.mean() + (null - null.mean()) * np.sqrt(_CROSS_VALIDATION_VARIANCE)
    return float(1 + (null >= observed - _ROUNDING).sum()) / (1 + permutations)


def _credit(fold: FoldPredictions) -> np.ndarray:
    """(trials, classes): what each trial adds to the balanced accuracy if its label is that class."""
    n_classes = fold.probabilities.shape[-1]
    predicted = np.eye(n_classes)[fold.probabilities.argmax(-1)]
    counts = np.bincount(fold.labels, minlength=n_classes)
    return (predicted + _TIE_BREAK * fold.probabilities).mean(0) / (counts.clip(1) * np.count_nonzero(counts))


def _permuted_sums(credit: np.ndarray, labels: np.ndarray, permutations: int, rng: np.random.Generator) -> np.ndarray:
    sums = np.empty(permutations)
    step = max(1, _VALUES_AT_ONCE // len(labels))
    for start in range(0, permutations, step):
        block = sums[start : start + step]
        permuted = rng.permuted(np.tile(labels, (len(block), 1)), axis=1)
        block[:] = credit[np.arange(len(labels)), permuted].sum(1)
    return sums
