"""Comparing entrants, task by task."""

import logging
from collections.abc import Sequence
from itertools import combinations

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.names import natural_key
from padacli.statistics.compared_runs import ComparedRun
from padacli.statistics.paired import holm, lowest_p, paired_test
from padacli.storage.tables import Row

logger = logging.getLogger(__name__)


def compare(entrants: Sequence[ComparedRun], reference: str | None = None, all_pairs: bool = False) -> list[Row]:
    """Differences are reference minus model. Corrections run over the comparisons of one task."""
    if len(entrants) < 2:
        raise PadaError(
            f"only {entrants[0].name} ({entrants[0].path}) has scores; add a second run, or a table of scores"
        )
    base = find_reference(entrants, reference)
    others = [each for each in entrants if each is not base]
    pairs = list(combinations([base, *others], 2)) if all_pairs else [(base, each) for each in others]
    rows: list[Row] = []
    for task in sorted({task for each in entrants for task in each.scores}, key=natural_key):
        everyone = sorted({name for each in entrants for name in each.scores.get(task, ())}, key=natural_key)
        for each in entrants:
            if absent := [name for name in everyone if name not in each.scores.get(task, ())]:
                raise PadaError(
                    f"{each.name} ({each.path}) has no score for {listing(absent)}"
                    f"{f' on task {task}' if task else ''}; "
                    "supply them, or narrow the comparison with --subjects or --task"
                )
        tests: list[Row] = [
            {"task": task, "reference": first.name, "model": second.name}
            | paired_test([first.scores[task][name] - second.scores[task][name] for name in everyone])
            for first, second in pairs
        ]
        for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True):
            rows.append(test | {"p_holm": p, "p_bonferroni": min(1.0, test["p"] * len(tests))})
    for each in entrants:
        if each.note.get("missing"):
            logger.warning(f"{each.path} is incomplete: it has no score for {listing(each.note['missing'])}")
    return rows


def cautions(rows: Sequence[Row]) -> list[str]:
    """For each task with too few subjects for any result to be significant."""
    tasks = [(row["task"], row["n"]) for row in rows]
    return [
        f"Significance is out of reach{f' for {task}' if task else ''}: with n = {n}, "
        f"the corrected p cannot fall below {lowest:.3g}."
        for task, n in dict.fromkeys(tasks)
        if (lowest := min(1.0, tasks.count((task, n)) * lowest_p(n))) > 0.05
    ]


def find_reference(entrants: Sequence[ComparedRun], reference: str | None) -> ComparedRun:
    if reference is None:
        return entrants[0]
    runs = [each for each in entrants if each.is_run]
    names = {each.path.as_posix(): each for each in runs} | {each.path.name: each for each in runs}
    names |= {each.name.lower(): each for each in entrants} | {each.name: each for each in entrants}
    if found := names.get(reference.rstrip("/")) or names.get(reference.lower()):
        return found
    raise UsageError(unknown("reference", reference, [each.name for each in entrants]))
