"""Scores from other tools and from papers: long tables, wide ones either way round, and MOABB's results."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from padacli.errors import PadaError, listing
from padacli.names import Spellings
from padacli.text_tables import Row, read_table

_SUBJECT = ("subject", "subject_id", "subjects", "subj", "sub", "participant", "participant_id", "id")
_MODEL = ("model", "method", "pipeline", "decoder", "classifier", "algorithm", "models", "methods")
_TASK = ("task", "dataset")
_SCORE = {"accuracy": ("accuracy", "acc"), "auc": ("auc", "roc_auc")}
_ANY_SCORE = ("score", "value")
_REPEATS = ("session", "run", "fold", "seed", "repeat")  # averaged within a subject
_NOT_MODELS = (
    "",
    "n",
    "n_test",
    "n_trials",
    "trials",
    "age",
    "sex",
    "group",
    "note",
    "notes",
    "comment",
    "year",
    "index",
)
_SUMMARY = re.compile(r"(mean|average|avg|median|std|sd|sem|total|overall|all)(?![a-z0-9]).*", re.I)
_ABSENT = ("", "-", "na", "n/a", "nan", "#n/a")
_NUMBER = re.compile(r"([-+]?[0-9]{0,12}[.,]?[0-9]{0,24}(?:e[-+]?[0-9]{1,2})?)\s*(%?)(?:\s*(?:±|\+/?-|\().*)?", re.I)


@dataclass(frozen=True)
class OutsideTable:
    scores: dict[str, list[tuple[str, str, Fraction]]]  # model → (task, subject, score); the task may be ''
    may_be_auc: bool


@dataclass(frozen=True)
class _Cell:
    row: Row
    column: str
    model: str
    subject: str


def read_outside_table(path: Path, metric: str, kind: str, level: float | None) -> OutsideTable:
    """A table without a `level` column is taken to hold the scores that were asked for."""
    rows = read_table(path, lambda keys: len(keys) > 1 and bool({*_SUBJECT, *_MODEL} & set(keys)), "subject or model")
    if rows and "level" in rows[0].cells:
        rows = [
            row
            for row in rows
            if row.number("level") == (level or 0) and (not level or row.cells.get("kind", kind) == kind)
        ]
    if not rows:
        raise PadaError(f"{path}: has a header but no scores" + (f" at level {level:g}" if level else ""))
    columns = rows[0].cells
    task = _first(_TASK, columns)
    by_group: dict[tuple[str, str], dict[tuple[str, ...], _Cell]] = defaultdict(dict)
    models, subjects, tasks = Spellings(), Spellings(), Spellings()
    for cell in _cells(path, rows, metric):
        cell = replace(cell, model=models(cell.model), subject=subjects(cell.subject))
        if cell.row.cells[cell.column].lower() in _ABSENT or _SUMMARY.fullmatch(cell.subject):
            continue
        if not (cell.model and cell.subject and (not task or cell.row.cells[task])):
            raise PadaError(f"{cell.row.where}: a score without its subject, model or task; fill them in on every row")
        identity = (cell.subject, *(cell.row.cells.get(column, "") for column in (*_REPEATS, "kind")))
        if by_group[cell.model, tasks(cell.row.cells[task]) if task else ""].setdefault(identity, cell) is not cell:
            raise PadaError(
                f"{cell.row.where}: a second score for {cell.subject} and {cell.model}; "
                "remove it, or tell them apart in a session or fold column"
            )
    if not by_group:
        raise PadaError(f"{path}: has a header but no scores")

    values = {key: _as_fractions(list(cells.values()), metric) for key, cells in by_group.items()}
    scores: dict[str, list[tuple[str, str, Fraction]]] = defaultdict(list)
    for (model, name), cells in by_group.items():
        exact = _unrounded([value for (_, other), each in values.items() if other == name for value in each])
        scores[model] += [
            (name, cell.subject, exact[value]) for cell, value in zip(cells.values(), values[model, name], strict=True)
        ]
    from_moabb = {"pipeline", "score", "session"} <= set(columns)
    return OutsideTable(scores, from_moabb and any(row.cells.get("n_classes", "") in ("2", "2.0", "") for row in rows))


def _first(names: tuple[str, ...], columns: dict[str, str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _cells(path: Path, rows: list[Row], metric: str) -> list[_Cell]:
    columns, titles = rows[0].cells, rows[0].titles
    subject, model = _first(_SUBJECT, columns), _first(_MODEL, columns)
    bare = {re.sub(r"_*[(\[]?%[)\]]?$", "", column): column for column in columns}
    score = _first((*_SCORE.get(metric, (metric,)), *_ANY_SCORE), bare)
    if subject and score:
        return [_Cell(row, bare[score], row.cells[model] if model else path.stem, row.cells[subject]) for row in rows]
    if subject and model:
        raise PadaError(f"{path}: no {metric} or score column among {listing(titles.values())}")
    spread = [
        column
        for column in columns
        if column not in (subject, model, *_TASK, *_REPEATS, *_NOT_MODELS, "kind", "level")
        and not re.match(r"unnamed:|kappa$", column)
        and not _SUMMARY.fullmatch(titles[column])
        and any(re.search(r"\d", row.cells[column]) for row in rows)  # or it holds remarks
    ]
    if subject:
        return [
            _Cell(row, column, re.sub(r"\s*[(\[]%[)\]]$", "", titles[column]), row.cells[subject])
            for row in rows
            for column in spread
        ]
    return [_Cell(row, column, row.cells[model or ""], titles[column]) for row in rows for column in spread]


def _as_fractions(cells: list[_Cell], metric: str) -> list[Decimal]:
    """One model's scores are all percentages or all fractions."""
    numbers, marked = [], False
    for cell in cells:
        text = cell.row.cells[cell.column]
        found = _NUMBER.fullmatch(text.replace("−", "-").lstrip("'"))
        if not found or not re.search("[0-9]", found[1].lower().partition("e")[0]):
            raise PadaError(f"{cell.row.where}: {text[:40]!r} under {cell.row.titles[cell.column]} is not a score")
        numbers.append(Decimal(found[1].replace(",", ".")))
        marked |= bool(found[2])
    percent = marked or max(numbers) > 1
    for cell, number in zip(cells, numbers, strict=True):
        if number > 100 or number < (0 if metric != "kappa" else -100 if percent else -1):
            raise PadaError(f"{cell.row.where}: {number} is outside the range of {metric}")
        if percent and 0 < number <= 1 and metric != "kappa":
            raise PadaError(
                f"{cell.row.where}: {cell.model} has {number} among percentages; write all its scores one way"
            )
    return [number.scaleb(-2) if percent else number for number in numbers]


def _unrounded(values: list[Decimal]) -> dict[Decimal, Fraction]:
    """Recover counts such as 10/12 from 0.8333, since rounding breaks the ties that a rank test relies on.

    Short decimals are taken for counts only if one number of trials explains them all, beyond coincidence.
    """
    distinct = sorted(set(values))
    step = 10.0 ** min(int(value.normalize().as_tuple().exponent) for value in distinct)
    if step < 1e-6:  # floats written in full, perhaps from single precision
        near = {value: Fraction(value).limit_denominator(1000) for value in distinct}
        return {
            value: near[value] if abs(near[value] - Fraction(value)) < 6e-8 else Fraction(value) for value in distinct
        }
    points = np.array(distinct, float)
    for trials in range(1, min(int(0.5 / step), 5000)):
        counts = np.rint(points * trials)
        if (trials * step) ** len(points) * trials < 1e-3 and (np.abs(counts / trials - points) <= step * 0.5001).all():
            return {value: Fraction(int(count), trials) for value, count in zip(distinct, counts, strict=True)}
    return {value: Fraction(value) for value in distinct}
