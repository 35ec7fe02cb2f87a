"""What the report knows of a run, read from its tables and model files."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from padacli.evaluation.controls import quick_controls
from padacli.statistics.compared_runs import ComparedRun, read_scores, subject_means
from padacli.storage import tables
from padacli.storage.freshness import Audit, audit_run
from padacli.storage.run import ModelRecord, Run


@dataclass
class Results:
    entrant: ComparedRun

    @property
    def name(self) -> str:
        return self.entrant.name

    @property
    def run(self) -> Run:
        return Run(self.entrant.path)

    @cached_property
    def audit(self) -> Audit:
        return audit_run(self.run)

    @cached_property
    def records(self) -> dict[str, list[ModelRecord]]:
        """By task."""
        grouped = defaultdict(list)
        for record in self.audit.current:
            grouped[record.task].append(record)
        return grouped

    @cached_property
    def noise(self) -> dict[tuple[str, float], dict[str, dict[str, float]]]:
        """(kind, level) → task → subject → accuracy; empty where no noise test is current."""
        if not self.audit.has_current(tables.NOISE):
            return {}
        grouped = defaultdict(list)
        for row in read_scores(self.run, True, "pada noise-test")[0]:
            grouped[row["kind"], row["level"]].append(row)
        return {
            condition: {
                task: {name: float(score) for name, score in group.items()}
                for task, group in subject_means(rows).items()
            }
            for condition, rows in grouped.items()
        }

    @cached_property
    def _confusions(self) -> list[tables.Row]:
        return tables.read_table(self.run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS)

    def controls(self, task: str) -> list[tables.Row]:
        """The quick controls, unless `pada run --controls` has run the full one of that name, and those."""
        rows = self._quick_controls
        if self.audit.has_current(tables.CONTROLS):
            full = tables.read_table(self.run.folder / tables.CONTROLS, tables.CONTROL_COLUMNS)
            rows = [row for row in full if row["verdict"] == "not run"] + rows
            rows += [row for row in full if row["verdict"] != "not run"]
        return list({row["control"]: row | {"run": self.name} for row in rows if row["task"] == task}.values())

    @cached_property
    def _quick_controls(self) -> list[tables.Row]:
        return quick_controls(self.run, self.audit.current)

    def accuracies(self, task: str) -> dict[str, float]:
        return {subject: float(score) for subject, score in self.entrant.scores.get(task, {}).items()}

    def classes(self, task: str) -> list[str]:
        return list(dict.fromkeys(name for record in self.records[task] for name in record.classes))

    def confusion(self, task: str) -> np.ndarray:
        classes = self.classes(task)
        counts = np.zeros((len(classes), len(classes)), int)
        for row in self._confusions:
            if row["task"] == task:
                counts[classes.index(row["true"]), classes.index(row["predicted"])] += row["count"]
        return counts

    def first_models(self, task: str) -> dict[str, ModelRecord]:
        """Each scored subject's first fold and seed, from the lowest accuracy to the highest."""
        accuracies, first = self.accuracies(task), {each.subject: each for each in reversed(self.records[task])}
        return {subject: first[subject] for subject in sorted(accuracies, key=accuracies.__getitem__)}
