"""The scores that enter a comparison: from runs, and from tables made elsewhere."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.names import matching, select_subjects
from padacli.statistics.outside_tables import read_outside_table
from padacli.storage import tables
from padacli.storage.freshness import audit_run
from padacli.storage.run import DEFAULT_FOLDER, Run, find_runs

logger = logging.getLogger(__name__)

Scores = dict[str, dict[str, Fraction]]  # task → subject → score


@dataclass(frozen=True)
class ComparedRun:
    """One side of a comparison: a run, or one model of an outside table."""

    name: str
    path: Path  # the run or the table
    scores: Scores
    note: dict[str, Any] = field(default_factory=dict)
    is_run: bool = True


@dataclass(frozen=True)
class Question:
    """Which scores are compared."""

    metric: str | None = None  # unset: accuracy, unless a table leaves that in doubt
    kind: str = "white"
    level: float | None = None  # of noise; unset for clean scores
    subjects: Sequence[str] = ()
    task: str | None = None


def subject_means(rows: Iterable[tables.Row], metric: str = "accuracy") -> Scores:
    """Exact, and averaged over each subject's folds, seeds and repeats."""
    return _means((row["task"], row["subject"], _exact(row, metric)) for row in rows)


def read_compared(paths: Sequence[Path], question: Question) -> list[ComparedRun]:
    """Each is named after its decoder or, where two share one, after its folder or file."""
    if question.metric not in (None, *tables.METRICS):
        raise UsageError(unknown("metric", question.metric or "", tables.METRICS))
    compared = []
    paths = list({path.resolve(): path for path in paths or [DEFAULT_FOLDER]}.values())
    for path in paths:
        if path.is_file():
            compared += _from_table(path, question, alone=len(paths) == 1)
        elif path.suffix and not path.exists():
            raise PadaError(f"{path}: no such table or run")
        else:
            compared += [_from_run(run, question) for run in find_runs([path])]
    compared = list({(each.path.resolve(), each.name): each for each in compared}.values())
    return _distinctly_named(_aligned(compared, question))


def read_scores(run: Run, noisy: bool, command: str) -> tuple[list[tables.Row], dict[str, Any]]:
    """The rows of scores.csv or noise.csv and its note, provided that they are current. `command` would make them."""
    path = run.folder / (tables.NOISE if noisy else tables.SCORES)
    note = tables.read_note(path)
    if note is None:
        raise PadaError(f"{path} does not exist yet; run `{command}`")
    audit = audit_run(run)
    if note["models"] != audit.fingerprint:
        outdated = audit.stale or ([] if audit.current else audit.orphans)
        raise PadaError(
            audit.why_stale(outdated[0]) if outdated else f"{path} is older than the run's models; run `{command}`"
        )
    return tables.read_table(path, tables.NOISE_COLUMNS if noisy else tables.SCORE_COLUMNS), note


def _from_run(run: Run, question: Question) -> ComparedRun:
    kind = question.kind
    level = question.level
    command = "pada evaluate" if level is None else f"pada noise-test --kind {kind} --levels {level:g}"
    rows, note = read_scores(run, level is not None, command)
    rows = [row for row in rows if level is None or (row["kind"], row["level"]) == (kind, level)]
    if not rows:
        raise PadaError(f"{run.folder} has no such scores yet; run `{command}`")
    rows = [row for row in rows if question.task in (None, row["task"])] or rows
    return ComparedRun(rows[0]["model"], run.folder, subject_means(rows, question.metric or "accuracy"), note)


def _from_table(path: Path, question: Question, alone: bool) -> list[ComparedRun]:
    table = read_outside_table(path, question.metric or "accuracy", question.kind, question.level)
    if table.may_be_auc and not (alone or question.metric):
        raise PadaError(
            f"{path}: MOABB scores two classes by ROC AUC; "
            "pass --metric auc, or --metric accuracy if these are accuracies"
        )
    return [ComparedRun(model, path, _means(scores), is_run=False) for model, scores in table.scores.items()]


def _aligned(compared: list[ComparedRun], question: Question) -> list[ComparedRun]:
    """Give tables the runs' names for tasks and subjects, then keep those that were asked for."""
    ordered = sorted(compared, key=lambda each: not each.is_run)
    tasks = next((list(each.scores) for each in ordered if list(each.scores) != [""]), [""])
    if question.task:
        everything = {task for each in compared for task in each.scores}
        if question.task not in everything:
            raise UsageError(unknown("task", question.task, sorted(everything)))
        tasks = [question.task]
    known = {
        name
        for each in ordered
        if each.is_run or each.path == ordered[0].path
        for group in each.scores.values()
        for name in group
    }
    aligned = []
    for each in compared:
        scores = each.scores
        if not each.is_run:
            if list(scores) == [""] and len(tasks) > 1:
                raise PadaError(f"{each.path} has no task column; add one, or choose with --task from {listing(tasks)}")
            if len(scores) == len(tasks) == 1 and list(scores) != tasks:
                if "" not in scores:
                    logger.warning(f"{each.path}: its {listing(scores)} is compared with task {tasks[0]}")
                scores = dict(zip(tasks, scores.values(), strict=True))
            scores = {task: _renamed(each.path, group, known) for task, group in scores.items()}
        aligned.append(replace(each, scores={task: scores[task] for task in scores if question.task in (None, task)}))
    everyone = (name for each in aligned for group in each.scores.values() for name in group)
    chosen = set(select_subjects(everyone, question.subjects))
    return [replace(each, scores=_of_subjects(each.scores, chosen)) for each in aligned]


def _of_subjects(scores: Scores, subjects: set[str]) -> Scores:
    kept = {task: {name: group[name] for name in group if name in subjects} for task, group in scores.items()}
    return {task: group for task, group in kept.items() if group}


def _renamed(path: Path, scores: dict[str, Fraction], known: set[str]) -> dict[str, Fraction]:
    """'1', 'S01' and 'sub-001' are one subject, provided that this leaves no doubt."""
    renamed: dict[str, Fraction] = {}
    for name, score in scores.items():
        number = re.fullmatch(r"(?:a|b|s|sub|subj|subject)?[-_ ]?([0-9]+)(?:\.0)?", name, re.I)
        found = [name] if name in known else matching(name, known) or (matching(number[1], known) if number else [])
        if len(found) > 1 or (found or [name])[0] in renamed:
            raise PadaError(
                f"{path}: cannot tell who subject '{name}' is among {listing(sorted(found))}; use their full names"
            )
        renamed[(found or [name])[0]] = score
    return renamed


def _distinctly_named(compared: list[ComparedRun]) -> list[ComparedRun]:
    for fuller in (lambda path: path.resolve().name, Path.as_posix):
        names = [each.name for each in compared]
        compared = [
            replace(each, name=fuller(each.path) + ("" if each.is_run else f": {each.name}"))
            if names.count(each.name) > 1
            else each
            for each in compared
        ]
    return compared


def _exact(row: tables.Row, metric: str) -> Fraction:
    if metric == "accuracy":
        return Fraction(row["n_correct"], row["n_test"])
    if math.isnan(row[metric]):
        raise PadaError(f"{row['subject']} has no {metric} on task {row['task']}; choose another --metric")
    return Fraction(row[metric]).limit_denominator(10**7)


def _means(scores: Iterable[tuple[str, str, Fraction]]) -> Scores:
    grouped: dict[str, dict[str, list[Fraction]]] = defaultdict(lambda: defaultdict(list))
    for task, subject, score in scores:
        grouped[task][subject].append(score)
    return {
        task: {name: sum(own, Fraction()) / len(own) for name, own in group.items()} for task, group in grouped.items()
    }
