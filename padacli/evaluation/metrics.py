"""Scores of one model on one set of trials."""

import math

import numpy as np
from scipy.special import bdtrc, ndtri, xlogy

_UNEQUAL = 0.1  # by which the commonest class exceeds its even share


def confusion_matrix(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row per true class and a column per predicted one."""
    n = probabilities.shape[1]
    return np.bincount(labels * n + probabilities.argmax(1), minlength=n * n).reshape(n, n)


def score(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """NaN marks a score that these trials do not define."""
    confusion = confusion_matrix(labels, probabilities)
    n_correct = int(confusion.trace())
    n_test = len(labels)
    per_class = confusion.sum(1)
    by_chance = int(per_class @ confusion.sum(0))
    present = per_class > 0
    return {
        "n_correct": n_correct,
        "n_test": n_test,
        "accuracy": n_correct / n_test,
        "balanced_accuracy": float((confusion.diagonal()[present] / per_class[present]).mean()),
        "kappa": (n_correct * n_test - by_chance) / (n_test**2 - by_chance) if by_chance < n_test**2 else math.nan,
        "auc": _auc(labels, probabilities[:, 1]) if len(confusion) == 2 and present.all() else math.nan,
    }


def precision_and_recall(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per class; NaN for one that was never predicted, or never occurred."""
    with np.errstate(invalid="ignore"):
        return confusion.diagonal() / confusion.sum(0), confusion.diagonal() / confusion.sum(1)


def chance_threshold(per_class: np.ndarray) -> float:
    """The lowest accuracy that guessing reaches in at most 5 % of attempts; NaN if even 100 % is too likely.

    Guessing is taken to succeed as often as the commonest class occurs.
    """
    n = int(per_class.sum())
    unlikely = np.flatnonzero(bdtrc(np.arange(n), n, per_class.max() / n) <= 0.05)  # P(correct > k)
    return (int(unlikely[0]) + 1) / n if len(unlikely) else math.nan


def are_unequal(per_class: np.ndarray) -> bool:
    """Whether one class is so common that accuracy rewards always naming it."""
    return bool(per_class.max() / per_class.sum() > 1 / len(per_class) + _UNEQUAL)


def is_above_chance(accuracy: float, balanced_accuracy: float, per_class: np.ndarray) -> bool:
    """At the 5 % level: by the chance threshold or, with unequal classes, by balanced accuracy.

    The latter takes each recall to vary as much as any guessing could make it, by 1 / (4 n).
    """
    if not are_unequal(per_class):
        return bool(accuracy >= chance_threshold(per_class) - 1e-9)
    counts = per_class[per_class > 0]
    sd = math.sqrt((0.25 / counts).sum()) / len(counts)
    return bool(balanced_accuracy > 1 / len(counts) + ndtri(0.95) * sd)


def bits_per_trial(accuracy: float, n_classes: int) -> float:
    """Wolpaw's information transfer, log₂ N + P log₂ P + (1 − P) log₂((1 − P)/(N − 1)); 0 up to chance."""
    if accuracy <= 1 / n_classes:
        return 0.0
    nats = math.log(n_classes) + xlogy(accuracy, accuracy) + xlogy(1 - accuracy, (1 - accuracy) / (n_classes - 1))
    return float(nats / math.log(2))


def _auc(labels: np.ndarray, scores: np.ndarray) -> float:
    negatives = np.sort(scores[labels == 0])
    positives = scores[labels == 1]
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.mean() / 2 / len(negatives))
