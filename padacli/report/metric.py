"""How the chosen score and its significance are written."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from padacli.report.plain_tables import number

SIGNIFICANT = 0.05
MARKS_EXPLAINED = "* p < 0.05, ** p < 0.01, *** p < 0.001"

_UNEQUAL_CLASSES = 0.05  # by which the commonest class must exceed its even share to set the chance level


@dataclass(frozen=True)
class Metric:
    """A column of scores.csv."""

    name: str
    words: str
    in_percent: bool

    @property
    def scale(self) -> int:
        """From a table's value to the shown one."""
        return 100 if self.in_percent else 1

    @property
    def label(self) -> str:
        """For an axis or a column."""
        return self.words[0].upper() + self.words[1:] + (" (%)" if self.in_percent else "")

    @property
    def unit(self) -> str:
        """Follows a score in a sentence."""
        return " %" if self.in_percent else ""

    @property
    def difference_unit(self) -> str:
        """Follows a difference in a sentence."""
        return " points" if self.in_percent else ""

    def show(self, value: float) -> str:
        """A score or a difference, without its unit."""
        return number(round(self.scale * value, 9), "z.1f" if self.in_percent else "z.3f")

    def show_spread(self, values: Iterable[float]) -> str:
        """Mean ± SD; the value alone if there is only one."""
        mean, sd = mean_and_sd(values)
        return self.show(mean) if np.isnan(sd) else f"{self.show(mean)} ± {self.show(sd)}"

    def chance(self, per_class: np.ndarray) -> float:
        """What a decoder that knows nothing of the trials can expect, given the test trials of each class."""
        even = 1 / len(per_class)
        commonest = float(per_class.max() / per_class.sum())
        if self.name == "accuracy" and commonest > even + _UNEQUAL_CLASSES:
            return commonest
        return {"kappa": 0.0, "auc": 0.5}.get(self.name, even)


METRICS = {
    each.name: each
    for each in (
        Metric("accuracy", "accuracy", True),
        Metric("balanced_accuracy", "balanced accuracy", True),
        Metric("kappa", "kappa", False),
        Metric("auc", "AUC", False),
    )
}


def mean_and_sd(values: Iterable[float]) -> tuple[float, float]:
    """The sample SD, which is NaN for one value."""
    array = np.array(list(values), float)
    return float(array.mean()), float(array.std(ddof=1)) if len(array) > 1 else np.nan


def margin(values: np.ndarray) -> float:
    """Half the 95 % t interval of the mean; 0 for one value."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5) if count > 1 else 0.0


def marks(p: float) -> str:
    """As MARKS_EXPLAINED says."""
    return "*" * sum(p < level for level in (SIGNIFICANT, 0.01, 0.001))


def show_p(p: float) -> str:
    """Three decimals, as journals print it."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
