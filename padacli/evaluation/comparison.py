"""Comparing runs, task by task, against one of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.evaluation.paired import holm, paired_test, subject_means
from padacli.names import natural_key, select_subjects
from padacli.storage import tables
from padacli.storage.run import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entrant:
    name: str
    run: Run
    accuracies: dict[str, dict[str, Fraction]]  # task → subject → accuracy
    note: dict[str, Any]


def read_entrants(runs: Sequence[Run], kind: str, level: float | None, subjects: Sequence[str]) -> list[Entrant]:
    """Each is named after its decoder or, where two share one, after its folder."""
    read = [_read_scores(run, kind, level) for run in runs]
    chosen = set(select_subjects((row["subject"] for rows, _ in read for row in rows), subjects))
    models, folders = [rows[0]["model"] for rows, _ in read], [run.folder.resolve().name for run in runs]
    names = [model if models.count(model) == 1 else folder for model, folder in zip(models, folders, strict=True)]
    return [
        Entrant(
            name if names.count(name) == 1 else run.folder.as_posix(),
            run,
            subject_means(row for row in rows if row["subject"] in chosen),
            note,
        )
        for name, run, (rows, note) in zip(names, runs, read, strict=True)
    ]


def compare(entrants: Sequence[Entrant], reference: str | None) -> list[tables.Row]:
    """Differences are reference minus model. Holm's correction runs over the comparisons of one task."""
    if len(entrants) < 2:
        raise PadaError(f"only {entrants[0].run.folder} to compare; train a second model, as with --model ts-lr")
    base = _find_reference(entrants, reference)
    rows: list[tables.Row] = []
    for task in sorted({task for each in entrants for task in each.accuracies}, key=natural_key):
        everyone = sorted({name for each in entrants for name in each.accuracies.get(task, ())}, key=natural_key)
        for each in entrants:
            if absent := [name for name in everyone if name not in each.accuracies.get(task, ())]:
                raise PadaError(
                    f"{each.run.folder} has no {task} score for {listing(absent)}; "
                    "train and score them, or choose the subjects to compare with --subjects"
                )
        tests: list[tables.Row] = [
            {"task": task, "reference": base.name, "model": each.name}
            | paired_test([base.accuracies[task][name] - each.accuracies[task][name] for name in everyone])
            for each in entrants
            if each is not base
        ]
        rows += [test | {"p_holm": p} for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True)]
    for each in entrants:
        if each.note["missing"]:
            logger.warning(f"{each.run.folder} is incomplete: it has no score for {listing(each.note['missing'])}")
    return rows


def _find_reference(entrants: Sequence[Entrant], reference: str | None) -> Entrant:
    if reference is None:
        return entrants[0]
    names = {each.run.folder.as_posix(): each for each in entrants} | {each.run.folder.name: each for each in entrants}
    names |= {each.name: each for each in entrants}
    if reference.rstrip("/") not in names:
        raise UsageError(unknown("reference", reference, [each.name for each in entrants]))
    return names[reference.rstrip("/")]


def _read_scores(run: Run, kind: str, level: float | None) -> tuple[list[tables.Row], dict[str, Any]]:
    path = run.folder / (tables.SCORES if level is None else tables.NOISE)
    columns = tables.SCORE_COLUMNS if level is None else tables.NOISE_COLUMNS
    command = "pada evaluate" if level is None else f"pada noise-test --kind {kind} --levels {level:g}"
    note = tables.read_note(path)
    if note is None:
        raise PadaError(f"{path} does not exist yet; run `{command}`")
    if note["models"] != run.models_fingerprint():
        raise PadaError(f"{path} is older than the run's models; run `{command}`")
    rows = [
        row for row in tables.read_table(path, columns) if level is None or (row["kind"], row["level"]) == (kind, level)
    ]
    if not rows:
        raise PadaError(
            f"{path} has no scores"
            + ("" if level is None else f" for {kind} noise at {level:g}")
            + f"; run `{command}`"
        )
    return rows, note
