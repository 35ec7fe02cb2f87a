"""CSV tables of results, each with a JSON file beside it that says what made it."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from padacli.errors import PadaError
from padacli.storage.files import check_stamp, stamp, write_text

SCORES = "scores.csv"
PREDICTIONS = "predictions.csv"
CONFUSION = "confusion.csv"
NOISE = "noise.csv"
CONTROLS = "controls.csv"
SUBJECTS = "subjects.csv"
SESSIONS = "sessions.csv"
IMPORTANCE = "importance.csv"
TIME_COURSE = "time_course.csv"
COST = "cost.csv"
RUN_TABLES = (SCORES, PREDICTIONS, CONFUSION, NOISE, SUBJECTS, SESSIONS, IMPORTANCE, TIME_COURSE, COST, CONTROLS)

MODEL_COLUMNS = ("model", "subject", "task", "fold", "seed")
METRICS = ("accuracy", "balanced_accuracy", "kappa", "auc")
SCORE_COLUMNS = (*MODEL_COLUMNS, "n_correct", "n_test", *METRICS)
NOISE_COLUMNS = (*SCORE_COLUMNS, "kind", "level", "repeat")
CONFUSION_COLUMNS = (*MODEL_COLUMNS, "true", "predicted", "count")
CONTROL_COLUMNS = ("task", "control", "n", "chance", "control_score", "study_score", "p", "verdict", "finding")
SUBJECT_COLUMNS = (
    *("model", "subject", "task", "n_test", *METRICS),
    *("chance_threshold", "above_chance", "bits_per_trial", "bits_per_minute"),
)
SESSION_COLUMNS = ("model", "subject", "task", "session", "n_test", *METRICS)
IMPORTANCE_COLUMNS = ("model", "subject", "task", "kind", "name", "drop")
TIME_COURSE_COLUMNS = ("model", "subject", "task", "time", "balanced_accuracy")
COST_COLUMNS = ("model", "task", "parameters", "macs", "seconds", "predicting_bytes", "training_bytes")
STATS_COLUMNS = (
    *("task", "reference", "model", "n", "mean_diff", "ci_low", "ci_high"),
    *("p", "p_holm", "rank_biserial", "wins", "ties", "losses"),
)

Row = dict[str, Any]

_INTEGERS = {"fold", "seed", "n_correct", "n_test", "repeat", "count"}
_INTEGERS |= {"above_chance", "parameters", "predicting_bytes", "training_bytes"}
_REALS = {*METRICS, "level", "chance_threshold", "bits_per_trial", "bits_per_minute", "p_permutation"}
_REALS |= {"drop", "time", "macs", "seconds"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")  # the quote too, so that the guard can be undone


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Row], about: Mapping[str, Any]) -> None:
    """The CSV file, and a note that holds `about`."""
    write_with_note(path, as_csv(columns, rows), about)


def write_with_note(path: Path, text: str, about: Mapping[str, Any]) -> None:
    """A table in any format, and its note."""
    # The table first: if only it gets written, the old note marks it as out of date.
    write_text(path, text)
    write_note(path, about)


def write_note(path: Path, about: Mapping[str, Any]) -> None:
    """The note of the table at `path`."""
    write_text(_note_path(path), json.dumps(stamp("table") | dict(about), indent=1) + "\n")


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    """With a header, and with text guarded against being run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([guarded(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def write_predictions(path: Path, rows: Sequence[Row], about: Mapping[str, Any]) -> None:
    """With a column for every class of any row, and the faults last."""
    columns = dict.fromkeys(column for row in rows for column in row)
    write_table(path, sorted(columns, key=lambda column: column == "faults"), rows, about)


def remove_table(path: Path) -> None:
    """A table that pada wrote, and its note. Any other file of that name stays."""
    if read_note(path):
        path.unlink()
        _note_path(path).unlink()


def check_replaceable(path: Path, key: str, overwrite: bool) -> None:
    """An earlier table whose note has `key` can be made again; anything else at `path` is the user's."""
    if path.exists() and not overwrite and key not in (read_note(path) or {}):
        raise PadaError(f"{path} exists and was not written by this command; choose another --out or pass --overwrite")


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """These columns of a table that pada wrote, with numbers as numbers."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [{column: _value(column, row[column]) for column in columns} for row in csv.DictReader(file)]
    except (KeyError, ValueError, TypeError, csv.Error):
        raise PadaError(f"{path}: no longer as pada wrote it; delete it and make it again") from None


def read_note(path: Path) -> dict[str, Any] | None:
    """What made the table at `path`, or None if it or its note is absent."""
    if not (path.is_file() and _note_path(path).is_file()):
        return None
    try:
        note = json.loads(_note_path(path).read_bytes())
    except ValueError:
        return None
    check_stamp(_note_path(path), note, "table")
    return note


def _note_path(path: Path) -> Path:
    return path.with_name(path.name + ".json")


def guarded(value: Any) -> Any:
    """A value as a table's cell."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return "'" + value  # or a spreadsheet would run it
    return "" if isinstance(value, float) and math.isnan(value) else value


def _value(column: str, text: str) -> Any:
    if column in _INTEGERS:
        return int(text)
    return float(text or "nan") if column in _REALS else text.removeprefix("'")
