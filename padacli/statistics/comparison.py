"""Comparing runs and outside scores, task by task."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.names import natural_key
from padacli.statistics.compared_runs import ComparedRun
from padacli.statistics.paired import holm, lowest_p, paired_test
from padacli.storage.tables import Row

logger = logging.getLogger(__name__)


def compare(
    runs: Sequence[ComparedRun], reference: str | None = None, all_pairs: bool = False, common: bool = False
) -> list[Row]:
    """Differences are reference minus model. Corrections run over the comparisons of one task.

    With `common`, a subject whom some run lacks is left out of that task, with a warning.
    """
    if len(runs) < 2:
        raise PadaError(f"only {runs[0].name} ({runs[0].path}) has scores; add a second run, or a table of scores")
    reference_run = find_reference(runs, reference)
    others = [run for run in runs if run is not reference_run]
    pairs = [(reference_run, run) for run in others]
    if all_pairs:
        pairs += combinations(others, 2)
    rows: list[Row] = []
    for task in sorted({task for run in runs for task in run.scores}, key=natural_key):
        subjects = _paired_subjects(runs, task, common)
        tests: list[Row] = []
        for first, second in pairs:
            differences = [first.scores[task][name] - second.scores[task][name] for name in subjects]
            tests.append({"task": task, "reference": first.name, "model": second.name} | paired_test(differences))
        for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True):
            rows.append(test | {"p_holm": p, "p_bonferroni": min(1.0, test["p"] * len(tests))})
    for run in runs:
        if run.note.get("missing"):
            logger.warning(f"{run.path} is incomplete: it has no score for {listing(run.note['missing'])}")
    return rows


def _paired_subjects(runs: Sequence[ComparedRun], task: str, common: bool) -> list[str]:
    """Everyone who has a score on the task, provided that every run has one for them or the `common` will do."""
    subjects = sorted({name for run in runs for name in run.scores.get(task, ())}, key=natural_key)
    for run in runs:
        absent = [name for name in subjects if name not in run.scores.get(task, ())]
        if not absent:
            continue
        where = f" on task {task}" if task else ""
        lack = f"{run.name} ({run.path}) has no score for {listing(absent)}{where}"
        if not common or absent == subjects:
            raise PadaError(
                f"{lack}; supply them, or narrow the comparison with --subjects, --common-subjects or --task"
            )
        logger.warning(f"{lack}; they are left out of every comparison")
        subjects = [name for name in subjects if name not in absent]
    return subjects


def cautions(rows: Sequence[Row]) -> list[str]:
    """A line for each task with too few subjects for any result to be significant."""
    lines = []
    for (task, n), comparisons in Counter((row["task"], row["n"]) for row in rows).items():
        lowest = min(1.0, comparisons * lowest_p(n))
        if lowest > 0.05:
            where = f" for {task}" if task else ""
            lines.append(
                f"Significance is out of reach{where}: with n = {n}, the corrected p cannot fall below {lowest:.3g}."
            )
    return lines


def find_reference(runs: Sequence[ComparedRun], reference: str | None) -> ComparedRun:
    """The one that the user means by its name or its folder; the first, if none is named."""
    if reference is None:
        return runs[0]
    names = {run.path.as_posix(): run for run in runs if run.is_run}
    names |= {run.path.name: run for run in runs if run.is_run}
    names |= {run.name.lower(): run for run in runs}
    names |= {run.name: run for run in runs}
    found = names.get(reference.rstrip("/")) or names.get(reference.lower())
    if found is None:
        raise UsageError(unknown("reference", reference, [run.name for run in runs]))
    return found
