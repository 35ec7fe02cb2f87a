"""Paired tests over subjects. Accuracies are exact fractions, since rounding would break ties."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit


def paired_test(differences: Sequence[Fraction]) -> dict[str, Any]:
    """Two-sided Wilcoxon signed-rank test without the zeros, its effect size, and a 95 % t interval of the mean."""
    n = len(differences)
    mean = float(sum(differences) / n)
    margin = math.nan
    if n > 1:
        standard_error = np.std([float(each) for each in differences], ddof=1) / n**0.5
        margin = float(stdtrit(n - 1, 0.975) * standard_error)
    ranks = _signed_ranks([each for each in differences if each])
    return {
        "n": n,
        "mean_diff": mean,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
        "p": _wilcoxon(ranks),
        "rank_biserial": float(ranks.sum() / np.abs(ranks).sum()) if len(ranks) else 0.0,
        "wins": int((ranks > 0).sum()),
        "ties": n - len(ranks),
        "losses": int((ranks < 0).sum()),
    }


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def lowest_p(n_subjects: int) -> float:
    """The p of every subject differing in the same direction."""
    return min(1.0, 2.0 ** (1 - n_subjects))


def _signed_ranks(differences: Sequence[Fraction]) -> np.ndarray:
    """Equal sizes share the mean of their ranks."""
    sizes = sorted(map(abs, differences))
    ranks = [(bisect_left(sizes, abs(each)) + bisect_right(sizes, abs(each)) + 1) / 2 for each in differences]
    return np.copysign(ranks, [1 if each > 0 else -1 for each in differences])


def _wilcoxon(ranks: np.ndarray) -> float:
    """Exact up to 50 differences, ties included; beyond that the normal approximation, as in SciPy."""
    if len(ranks) > 50:
        return float(2 * ndtr(-abs(ranks.sum()) / np.linalg.norm(ranks)))
    # SciPy's exact table assumes no ties. Doubled ranks are integers, so the distribution is a convolution.
    doubled = np.rint(2 * np.abs(ranks)).astype(int)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller_side = min(doubled[ranks > 0].sum(), doubled[ranks < 0].sum())
    return min(1.0, 2 * float(chances[: smaller_side + 1].sum()))
