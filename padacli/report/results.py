"""What the report knows of a run, read from its tables and model files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from padacli.evaluation.controls import quick_controls
from padacli.statistics.compared_runs import ComparedRun, Scores, subject_means
from padacli.storage import tables
from padacli.storage.freshness import Audit, audit_run
from padacli.storage.run import ModelRecord, Run


@dataclass
class Results:
    compared: ComparedRun
    metric: str = "accuracy"  # of its scores

    @property
    def name(self) -> str:
        """Its decoder's or, where two runs share that, its folder's."""
        return self.compared.name

    @property
    def run(self) -> Run:
        """Its folder."""
        return Run(self.compared.path)

    @cached_property
    def audit(self) -> Audit:
        """Its models, held against their datasets."""
        return audit_run(self.run)

    @cached_property
    def records(self) -> dict[str, list[ModelRecord]]:
        """By task."""
        grouped = defaultdict(list)
        for record in self.audit.current:
            grouped[record.task].append(record)
        return grouped

    @cached_property
    def noise(self) -> dict[tuple[str, float], Scores]:
        """By kind and level; empty where no noise test is current."""
        grouped = defaultdict(list)
        for row in current_rows(self.audit, tables.NOISE, tables.NOISE_COLUMNS):
            grouped[row["kind"], row["level"]].append(row)
        return {condition: subject_means(rows, self.metric) for condition, rows in grouped.items()}

    def exact_scores(self, task: str, noise: tuple[str, float] | None = None) -> dict[str, Fraction]:
        """By subject: clean, or at this kind and level of noise. Empty where that was not measured."""
        by_task = self.noise.get(noise, {}) if noise and noise[1] else self.compared.scores
        return by_task.get(task, {})

    def scores(self, task: str, noise: tuple[str, float] | None = None) -> dict[str, float]:
        """The same as floats."""
        return {subject: float(score) for subject, score in self.exact_scores(task, noise).items()}

    def subjects(self, task: str) -> list[tables.Row]:
        """Rows of subjects.csv."""
        added = ["p_permutation"] if self.compared.note.get("permutations") else []
        return current_rows(self.audit, tables.SUBJECTS, [*tables.SUBJECT_COLUMNS, *added], task)

    def controls(self, task: str) -> list[tables.Row]:
        """The quick controls, unless `pada run --controls` has run the full one of that name, and those."""
        full = current_rows(self.audit, tables.CONTROLS, tables.CONTROL_COLUMNS)
        rows = [row for row in full if row["verdict"] == "not run"] + self._quick_controls
        rows += [row for row in full if row["verdict"] != "not run"]
        return list({row["control"]: row | {"run": self.name} for row in rows if row["task"] == task}.values())

    def classes(self, task: str) -> list[str]:
        """Of any subject."""
        return list(dict.fromkeys(name for record in self.records[task] for name in record.classes))

    def confusion(self, task: str) -> np.ndarray:
        """(true, predicted) counts over all subjects, folds and seeds."""
        classes = self.classes(task)
        counts = np.zeros((len(classes), len(classes)), int)
        for row in self._confusions:
            if row["task"] == task:
                counts[classes.index(row["true"]), classes.index(row["predicted"])] += row["count"]
        return counts

    def first_models(self, task: str) -> list[ModelRecord]:
        """Each scored subject's first fold and seed, from the lowest score to the highest."""
        scores = self.scores(task)
        first = {record.subject: record for record in reversed(self.records[task])}
        return [first[subject] for subject in sorted(scores, key=scores.__getitem__)]

    @cached_property
    def _quick_controls(self) -> list[tables.Row]:
        return quick_controls(self.run, self.audit.current)

    @cached_property
    def _confusions(self) -> list[tables.Row]:
        return tables.read_table(self.run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS)


def current_rows(audit: Audit, table: str, columns: Sequence[str], task: str | None = None) -> list[tables.Row]:
    """Of one of the run's tables, on one task or on all; none if it is absent or out of date."""
    if not audit.has_current(table):
        return []
    rows = tables.read_table(audit.run.folder / table, columns)
    return [row for row in rows if task in (None, row["task"])]
