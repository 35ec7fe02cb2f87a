"""The tables of an experiment that compares clean scores."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from padacli.evaluation.metrics import precision_and_recall
from padacli.evaluation.scoring import count_above_chance, count_usable
from padacli.names import natural_key
from padacli.report.experiment import Comparison
from padacli.report.findings import target_data_used
from padacli.report.metric import MARKS_EXPLAINED, SIGNIFICANT, mean_and_sd, show_p
from padacli.report.plain_tables import Cell, PaperTable, number, percent
from padacli.report.results import current_rows
from padacli.storage import tables


def score_cell(comparison: Comparison, name: str) -> Cell:
    """Mean ± SD, the best of several in bold, with significance marks."""
    text = comparison.metric.show_spread(comparison.scores[name].values())
    return Cell(text, len(comparison.runs) > 1 and name in comparison.best, comparison.marks(name))


def score_values(comparison: Comparison, name: str) -> tables.Row:
    """The same for a CSV file."""
    mean, sd = mean_and_sd(comparison.scores[name].values())
    row = {"run": name, "metric": comparison.metric.name, "n": len(comparison.scores[name]), "mean": mean, "sd": sd}
    return row | {"best": int(name in comparison.best), "p_holm": comparison.tests.get(name, {}).get("p_holm")}


def marks_caption(comparison: Comparison) -> str:
    """Explains the asterisks, or their absence."""
    if not (comparison.tests and comparison.is_cohort):
        return ""
    is_marked = any(map(comparison.marks, comparison.tests))
    meaning = f"{MARKS_EXPLAINED} against" if is_marked else "No run differs significantly from"
    return f" {meaning} {comparison.reference} (Wilcoxon signed-rank test, Holm's correction)."


def spread_caption(comparison: Comparison) -> str:
    """Explains `score_cell`, apart from its marks."""
    whose = "Mean ± SD over subjects" if comparison.is_cohort else "One subject"
    return whose + (", the best in bold." if len(comparison.runs) > 1 else ".")


def scores_table(comparison: Comparison) -> PaperTable:
    """A row per run."""
    rows = []
    values = []
    for each in comparison.runs:
        subjects = each.subjects(comparison.task)
        records = each.records[comparison.task]
        own, others = np.median([(record.n_train, record.n_from_others) for record in records], axis=0)
        more = {
            "training_trials": own,
            "trials_of_others": others,
            "above_chance": count_above_chance(subjects) / len(subjects),
            "above_70": count_usable(subjects) / len(subjects),
            "bits_per_minute": np.mean([row["bits_per_minute"] for row in subjects]),
        }
        values.append(score_values(comparison, each.name) | more)
        trials = f"{own:.0f} + {others:.0f}" if others else f"{own:.0f}"
        shares = [f"{100 * more[name]:.0f} %" for name in ("above_chance", "above_70")]
        cell = score_cell(comparison, each.name)
        rows.append((each.name, len(subjects), trials, cell, *shares, f"{more['bits_per_minute']:.2f}"))
    caption = (
        f"{spread_caption(comparison)}{marks_caption(comparison)} "
        "Trials: the median number of labelled training trials"
        f"{', own + of other subjects' if any(row['trials_of_others'] for row in values) else ''}. "
        "Then the shares of subjects above chance and above 70 %, and the information transfer rate "
        f"in bits/min. {target_data_used(comparison)}"
    )
    header = ("Run", "n", "Trials", comparison.metric.label, "> chance", "> 70 %", "ITR")
    return PaperTable("scores", "Scores", caption, header, rows, values)


def tests_table(comparison: Comparison) -> Iterator[PaperTable]:
    """A row per run that is tested against the reference."""
    metric = comparison.metric
    rows = []
    for name, row in comparison.tests.items():
        interval = f"{metric.show(row['ci_low'])} to {metric.show(row['ci_high'])}" if row["n"] > 1 else "-"
        difference = Cell(metric.show(row["mean_diff"]), marks=comparison.marks(name))
        p_values = (show_p(row["p"]), show_p(row["p_holm"]))
        outcomes = f"{row['wins']}/{row['ties']}/{row['losses']}"
        rows.append((name, difference, interval, *p_values, number(row["rank_biserial"], "z.2f"), outcomes))
    if not (rows and comparison.is_cohort):
        return
    caption = (
        f"{comparison.reference} minus each run, in {'points of ' if metric.in_percent else ''}{metric.words}, with "
        "the 95 % t interval. Two-sided Wilcoxon signed-rank tests over subjects; Holm's correction runs over this "
        f"table. r is the rank-biserial correlation; W/T/L counts the subjects that {comparison.reference} wins, ties "
        "and loses."
    )
    header = ("Run", "Difference", "95 % CI", "p", "Holm p", "r", "W/T/L")
    values = [{name: row[name] for name in tables.STATS_COLUMNS} for row in comparison.tests.values()]
    yield PaperTable("tests", "Significance", caption, header, rows, values)


def subjects_table(comparison: Comparison) -> PaperTable:
    """A row per subject and a column per run."""
    metric = comparison.metric
    found = {(each.name, row["subject"]): row for each in comparison.runs for row in each.subjects(comparison.task)}
    rows: list[list[object]] = []
    for subject in sorted({subject for _, subject in found}, key=natural_key):
        scores = {name: own.get(subject, math.nan) for name, own in comparison.scores.items()}
        highest = np.nanmax(list(scores.values())) if len(scores) > 1 else math.inf
        rows.append([subject])
        for name, score in scores.items():
            is_significant = found.get((name, subject), {}).get("p_permutation", 1) <= SIGNIFICANT
            rows[-1].append(Cell(metric.show(score), score > highest - 1e-9, "+" * is_significant))
    if comparison.is_cohort:
        rows.append(["Mean", *(score_cell(comparison, name) for name in comparison.scores)])
    caption = f"{metric.label}{', the best in bold' if len(comparison.runs) > 1 else ''}.{marks_caption(comparison)}"
    if any("p_permutation" in row for row in found.values()):
        caption += " + p ≤ 0.05, uncorrected, with the test trials' labels permuted."
    values = [{"run": name} | row for (name, _), row in found.items()]
    return PaperTable("subjects", "Scores per subject", caption, ("Subject", *comparison.scores), rows, values)


def sessions_table(comparison: Comparison) -> Iterator[PaperTable]:
    """A column per session, if any subject was tested on several."""
    metric = comparison.metric
    scores = defaultdict(list)
    for each in comparison.runs:
        for row in current_rows(each.audit, tables.SESSIONS, tables.SESSION_COLUMNS, comparison.task):
            if not math.isnan(row[metric.name]):
                scores[each.name, row["session"]].append(row[metric.name])
    if sum(map(len, scores.values())) <= sum(map(len, comparison.scores.values())):
        return
    values = []
    for (name, session), own in scores.items():
        mean, sd = mean_and_sd(own)
        values.append({"run": name, "session": session, "metric": metric.name, "n": len(own), "mean": mean, "sd": sd})
    rows: list[list[object]] = [[name] for name in comparison.scores]
    sessions = sorted({session for _, session in scores}, key=natural_key)
    for session in sessions:
        means = {row["run"]: row["mean"] for row in values if row["session"] == session}
        for cells, name in zip(rows, comparison.scores, strict=True):
            is_best = len(means) > 1 and means.get(name) == max(means.values())
            cells.append(Cell(metric.show_spread(scores[name, session]), is_best) if name in means else "-")
    caption = f"{metric.label} on each session's test trials. {spread_caption(comparison)}"
    header = ("Run", *(f"Session {session}" for session in sessions))
    yield PaperTable("sessions", "Scores per session", caption, header, rows, values)


def classes_table(comparison: Comparison) -> PaperTable:
    """A row per run and a column per class."""
    task = comparison.task
    classes = list(dict.fromkeys(name for each in comparison.runs for name in each.classes(task)))
    rows = []
    values = []
    for each in comparison.runs:
        cells = {}
        rates = precision_and_recall(each.confusion(task))
        for name, precision, recall in zip(each.classes(task), *rates, strict=True):
            cells[name] = f"{percent(precision)} / {percent(recall)}"
            values.append({"run": each.name, "class": name, "precision": precision, "recall": recall})
        rows.append((each.name, *(cells.get(name, "-") for name in classes)))
    caption = "Precision / recall in %, over the test trials of all subjects."
    return PaperTable("classes", "Scores per class", caption, ("Run", *classes), rows, values)
