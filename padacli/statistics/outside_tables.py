"""Scores from other tools and from papers: long tables, wide ones either way round, and MOABB's results."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np

from padacli.errors import PadaError, listing
from padacli.names import Spellings
from padacli.statistics.summaries import Line, summary_columns, summary_rows
from padacli.text_tables import Row, read_table

logger = logging.getLogger(__name__)

_SUBJECT = ("subject", "subject_id", "subjects", "subj", "sub", "participant", "participant_id", "id")
_MODEL = ("model", "method", "pipeline", "decoder", "classifier", "algorithm", "models", "methods")
_TASK = ("task", "dataset")
_SCORE = {"accuracy": ("accuracy", "acc"), "auc": ("auc", "roc_auc")}
_ANY_SCORE = ("score", "value")
_REPEATS = ("session", "run", "fold", "seed", "repeat", "kind")  # averaged within a subject
_COUNTS = ("n", "n_test", "n_trials", "trials")
_NOT_MODELS = ("", *_COUNTS, "age", "sex", "group", "note", "notes", "comment", "year", "index", "level", "kappa")
_ABSENT = ("", "-", "\N{EN DASH}", "\N{EM DASH}", r"\x96", r"\x97", "na", "n/a", "nan", "#n/a")
# A number, perhaps a percent sign, perhaps a spread. \x.. is a byte that was not UTF-8, such as Windows' ±.
_NUMBER = re.compile(
    r"([-+]?(?=[.,]?[0-9])[0-9]{0,12}[.,]?[0-9]{0,24}(?:e[-+]?[0-9]{1,2})?)"
    r"(?:\s|\\xa0)*(%?)\s*(?:(?:±|\+/?-|\(|\\x).*)?",
    re.I,
)


@dataclass(frozen=True)
class OutsideTable:
    """The scores of one file."""

    scores: dict[str, list[tuple[str, str, Fraction]]]  # model → (task, subject, score); the task may be ''
    may_be_auc: bool


@dataclass(frozen=True)
class _Cell:
    row: Row
    column: str
    model: str
    subject: str
    task: str = ""

    @property
    def text(self) -> str:
        return self.row.cells[self.column]

    @property
    def repeat(self) -> tuple[str, ...]:
        return tuple(self.row.cells.get(column, "") for column in _REPEATS)

    @cached_property
    def parsed(self) -> re.Match[str] | None:
        return _NUMBER.fullmatch(self.text.replace("−", "-").lstrip("'"))

    @property
    def number(self) -> Decimal:
        if not self.parsed:
            raise PadaError(f"{self.row.where}: {self.text[:40]!r} under {self.row.titles[self.column]} is not a score")
        return Decimal(self.parsed[1].replace(",", "."))


def read_outside_table(path: Path, metric: str, kind: str, level: float | None) -> OutsideTable:
    """A table without a `level` column is taken to hold the scores that were asked for."""
    rows = read_table(path, _is_header, "subject or model")
    if rows and "level" in rows[0].cells:
        rows = [row for row in rows if _is_at_level(row, kind, level)]
    if not rows:
        raise PadaError(f"{path}: has a header but no scores" + (f" at level {level:g}" if level else ""))
    cells = _without_summaries(path, _spelled_alike(_cells(path, rows, metric)), metric)
    if not cells:
        raise PadaError(f"{path}: has a header but no scores")
    groups = _by_model_and_task(cells)
    values = {key: _as_fractions(group, metric) for key, group in groups.items()}
    of_task: dict[str, list[Decimal]] = defaultdict(list)
    for (_, task), own in values.items():
        of_task[task] += own
    exact = {task: _unrounded(own) for task, own in of_task.items()}
    scores: dict[str, list[tuple[str, str, Fraction]]] = defaultdict(list)
    for (model, task), group in groups.items():
        for cell, value in zip(group, values[model, task], strict=True):
            scores[model].append((task, cell.subject, exact[task][value]))
    from_moabb = {"pipeline", "score", "session"} <= set(rows[0].cells)
    return OutsideTable(scores, from_moabb and any(row.cells.get("n_classes", "") in ("2", "2.0", "") for row in rows))


def _is_header(keys: list[str]) -> bool:
    return len(keys) > 1 and any(key in (*_SUBJECT, *_MODEL) for key in keys)


def _is_at_level(row: Row, kind: str, level: float | None) -> bool:
    if not level:
        return row.number("level") == 0
    return row.number("level") == level and row.cells.get("kind", kind) == kind


def _first(names: tuple[str, ...], columns: dict[str, str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _cells(path: Path, rows: list[Row], metric: str) -> list[_Cell]:
    """Every place where a score may stand, with its model and subject."""
    columns = rows[0].cells
    titles = rows[0].titles
    subject = _first(_SUBJECT, columns)
    model = _first(_MODEL, columns)
    bare = {re.sub(r"_*[(\[]?%[)\]]?$", "", column): column for column in columns}
    score = _first((*_SCORE.get(metric, (metric,)), *_ANY_SCORE), bare)
    if subject and score:
        return [_Cell(row, bare[score], row.cells[model] if model else path.stem, row.cells[subject]) for row in rows]
    if subject and model:
        raise PadaError(f"{path}: no {metric} or score column among {listing(titles.values())}")
    wide = {}
    for column in columns:
        is_other = column in (subject, model, *_TASK, *_REPEATS, *_NOT_MODELS) or column.startswith("unnamed:")
        holds_remarks = not any(re.search(r"\d", row.cells[column]) for row in rows)
        if not (is_other or holds_remarks):
            wide[column] = re.sub(r"\s*[(\[]%[)\]]$", "", titles[column])
    if subject:
        return [_Cell(row, column, title, row.cells[subject]) for row in rows for column, title in wide.items()]
    return [_Cell(row, column, row.cells[model or ""], title) for row in rows for column, title in wide.items()]


def _spelled_alike(cells: list[_Cell]) -> list[_Cell]:
    """The cells that are filled in, each with its task, and with one spelling for every name."""
    models = Spellings()
    subjects = Spellings()
    tasks = Spellings()
    filled = []
    for cell in cells:
        task = cell.row.cells.get(_first(_TASK, cell.row.cells) or "task", "")
        named = replace(
            cell,
            model=models(_unguarded(cell.model)),
            subject=subjects(_unguarded(cell.subject)),
            task=tasks(_unguarded(task)),
        )
        if cell.text.lower() not in _ABSENT:
            filled.append(named)
    return filled


def _unguarded(name: str) -> str:
    """Without the quote by which our own tables keep a spreadsheet from running a name."""
    return re.sub(r"^'(?=[-=+@'])", "", name)


def _without_summaries(path: Path, cells: list[_Cell], metric: str) -> list[_Cell]:
    """Rows and columns of averages would count as subjects and models."""
    set_aside: dict[str, str] = {}

    def sift(
        cells: list[_Cell],
        name: Callable[[_Cell], str],
        place: Callable[[_Cell], Hashable],
        find: Callable[[dict[str, Line]], dict[str, str]],
    ) -> list[_Cell]:
        lines: dict[str, dict[str, Line]] = defaultdict(dict)
        for cell in cells:
            line = lines[cell.task].setdefault(name(cell), {})
            if cell.parsed:
                line[place(cell)] = cell.number
        found = {task: find(own) for task, own in lines.items()}
        for own in found.values():
            set_aside.update(own)
        return [cell for cell in cells if name(cell) not in found[cell.task]]

    cells = sift(cells, lambda cell: cell.subject, lambda cell: (cell.model, cell.repeat), summary_rows)
    cells = sift(
        cells, lambda cell: " ".join(cell.repeat).strip(), lambda cell: (cell.model, cell.subject), _of_repeats
    )
    cells = sift(
        cells,
        lambda cell: cell.model,
        lambda cell: (cell.subject, cell.repeat),
        lambda columns: summary_columns(columns, may_be_small=metric == "kappa"),
    )
    if set_aside:
        described = listing(f"{name or 'a row without a name'} ({what})" for name, what in set_aside.items())
        logger.warning(f"{path}: set aside as summaries: {described}")
    return cells


def _of_repeats(repeats: dict[str, Line]) -> dict[str, str]:
    return summary_rows(repeats) if len(repeats) > 2 else {}


def _by_model_and_task(cells: list[_Cell]) -> dict[tuple[str, str], list[_Cell]]:
    groups = defaultdict(list)
    seen = set()
    for cell in cells:
        lacks_task = not cell.task and _first(_TASK, cell.row.cells)
        if not cell.model or not cell.subject or lacks_task:
            raise PadaError(f"{cell.row.where}: a score without its subject, model or task; fill them in on every row")
        identity = (cell.model, cell.task, cell.subject, cell.repeat)
        if identity in seen:
            raise PadaError(
                f"{cell.row.where}: a second score for {cell.subject} and {cell.model}; "
                "remove it, or tell them apart in a session or fold column"
            )
        seen.add(identity)
        groups[cell.model, cell.task].append(cell)
    return groups


def _as_fractions(cells: list[_Cell], metric: str) -> list[Decimal]:
    """One model's scores are all percentages or all fractions."""
    numbers = [cell.number for cell in cells]
    in_percent = max(numbers) > 1 or any(cell.parsed and cell.parsed[2] for cell in cells)
    lowest = 0
    if metric == "kappa":
        lowest = -100 if in_percent else -1
    for cell, number in zip(cells, numbers, strict=True):
        if not lowest <= number <= 100:
            raise PadaError(f"{cell.row.where}: {number} is outside the range of {metric}")
        if in_percent and 0 < number <= 1 and metric != "kappa":
            raise PadaError(
                f"{cell.row.where}: {cell.model} has {number} among percentages; write all its scores one way"
            )
    return [number.scaleb(-2) if in_percent else number for number in numbers]


def _unrounded(values: list[Decimal]) -> dict[Decimal, Fraction]:
    """Recover counts such as 10/12 from 0.8333, since rounding breaks the ties that a rank test relies on.

    Short decimals are taken for counts only if one number of trials explains them all, beyond coincidence.
    """
    distinct = sorted(set(values))
    exact = {value: Fraction(value) for value in distinct}
    step = 10.0 ** min(int(value.normalize().as_tuple().exponent) for value in distinct)
    if step < 1e-6:  # floats written in full, perhaps from single precision
        for value in distinct:
            near = exact[value].limit_denominator(1000)
            if abs(near - exact[value]) < 6e-8:
                exact[value] = near
        return exact
    points = np.array(distinct, float)
    for trials in range(1, min(int(0.5 / step), 5000)):
        counts = np.rint(points * trials)
        by_chance = (trials * step) ** len(points) * trials
        if by_chance < 1e-3 and (np.abs(counts / trials - points) <= step * 0.5001).all():
            return {value: Fraction(int(count), trials) for value, count in zip(distinct, counts, strict=True)}
    return exact
