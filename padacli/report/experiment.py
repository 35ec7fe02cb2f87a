"""An experiment: runs that answer one question, share a table and a figure, and are one family of tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from padacli.errors import PadaError
from padacli.report.metric import Metric, marks
from padacli.report.results import Results
from padacli.statistics.comparison import compare
from padacli.storage import tables
from padacli.storage.run import Run


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    measure: Literal["score", "noise", "cost"]
    runs: Sequence[Run]  # the first is the reference


@dataclass
class Comparison:
    """An experiment's runs on one task, with their clean scores or those in one condition of noise."""

    runs: Sequence[Results]  # the first is the reference
    task: str
    metric: Metric
    noise: tuple[str, float] | None = None  # kind and level

    @property
    def reference(self) -> str:
        """The name of the run that the others are tested against."""
        return self.runs[0].name

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        """Run → subject → score."""
        return {each.name: each.scores(self.task, self.noise) for each in self.runs}

    @cached_property
    def means(self) -> dict[str, float]:
        """Over subjects, by run."""
        return {name: float(np.mean(list(own.values()))) for name, own in self.scores.items()}

    @property
    def n_subjects(self) -> int:
        """Of the run that has most."""
        return max(map(len, self.scores.values()))

    @property
    def is_cohort(self) -> bool:
        """Whether there are several subjects, and so a spread and tests."""
        return self.n_subjects > 1

    @property
    def best(self) -> list[str]:
        """The runs with the highest mean; several if they tie."""
        return [name for name, mean in self.means.items() if mean > max(self.means.values()) - 1e-9]

    @property
    def chance(self) -> float:
        """In the metric's own unit."""
        return self.metric.chance(self.runs[0].confusion(self.task).sum(1))

    @property
    def tests(self) -> dict[str, tables.Row]:
        """Rows of stats.csv, by the run that is compared with the reference."""
        return self._tests_or_refusal[0]

    @property
    def refusal(self) -> str:
        """Why there are no tests, though there are several runs."""
        return self._tests_or_refusal[1]

    def marks(self, name: str) -> str:
        """Asterisks for a run that differs from the reference."""
        return marks(self.tests[name]["p_holm"]) if name in self.tests else ""

    @cached_property
    def _tests_or_refusal(self) -> tuple[dict[str, tables.Row], str]:
        if len(self.runs) < 2:
            return {}, ""
        compared = []
        for each in self.runs:
            scores = {self.task: each.exact_scores(self.task, self.noise)}
            compared.append(replace(each.compared, scores=scores, note={}))
        try:
            return {row["model"]: row for row in compare(compared)}, ""
        except PadaError as error:
            return {}, str(error)
