"""The report: one self-contained page, with each figure also as an SVG file."""

import base64
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from padacli.errors import PadaError
from padacli.evaluation.metrics import precision_and_recall
from padacli.evaluation.scoring import evaluate_run
from padacli.jobs.batch import Batch, Failure, limited_threads
from padacli.names import natural_key
from padacli.report.canvas import Drawn, house_style
from padacli.report.comparison_table import comparison_table
from padacli.report.methods import methods
from padacli.report.model_figures import model_figures
from padacli.report.page import check_replaceable, write_page
from padacli.report.plain_tables import Table, percent
from padacli.report.results import Results
from padacli.report.score_figures import score_figures
from padacli.report.sources import with_authors
from padacli.statistics.compared_runs import Question, read_compared
from padacli.statistics.comparison import cautions, compare, find_reference
from padacli.storage import tables
from padacli.storage.files import fingerprint, write_text
from padacli.storage.freshness import audit_run, code_fingerprint
from padacli.storage.run import Run

logger = logging.getLogger(__name__)


def report_key(runs: Sequence[Run]) -> str:
    """Changes with anything that the page shows."""
    return fingerprint(
        code_fingerprint("page"),
        [(run.folder.name, [tables.read_note(run.folder / name) for name in tables.RUN_TABLES]) for run in runs],
    )


def write_report(runs: Sequence[Run], out: Path, reference: str | None, overwrite: bool, batch: Batch) -> list[Failure]:
    """Scores any run that has not been. The reference is by default pada, or else the first run."""
    check_replaceable(out, "report", overwrite)
    unscored = [run for run in runs if not audit_run(run).has_current(tables.SCORES)]
    failures = [failure for run in unscored for failure in evaluate_run(run, batch).failures]
    if not all(audit_run(run).has_current(tables.SCORES) for run in unscored):
        return failures
    entrants = read_compared([run.folder for run in runs], Question())
    first = find_reference(entrants, reference or next((each.name for each in entrants if each.name == "pada"), None))
    results = [Results(each) for each in sorted(entrants, key=lambda each: each is not first)]
    compared, refusal = [], None
    if len(entrants) > 1:
        try:
            compared = compare(entrants, first.name)
        except PadaError as error:
            logger.warning(refusal := str(error))

    names = sorted({task for each in entrants for task in each.scores}, key=natural_key)
    folder, tasks = out.with_name(f"{out.stem}-figures"), []
    for number, task in enumerate(names, 1):
        own, rows = (
            [each for each in results if each.accuracies(task)],
            [row for row in compared if row["task"] == task],
        )
        with house_style(), limited_threads(batch.threads):
            figures = [*score_figures(own, task), *model_figures(own[0], task)]
        prefix = f"{number}-{re.sub(r'[^A-Za-z0-9-]+', '_', task)[:60]}"
        tasks.append(
            {
                "name": task,
                "summary": _summary(own, task),
                "controls": [row for each in own for row in each.controls(task)],
                "comparison": comparison_table(rows) if rows else None,
                "cautions": cautions(rows),
                "subjects": _per_subject(own, task),
                "classes": _per_class(own, task),
                "figures": [_saved(figure, folder / f"{prefix}-{figure.name}.svg") for figure in figures],
            }
        )
    write_page(
        out,
        "report",
        report_key(runs),
        tasks=tasks,
        folder=folder.name,
        refusal=refusal,
        missing={each.name: each.note["missing"] for each in entrants if each.note["missing"]},
        methods=map(with_authors, methods(results)),
    )
    return failures


def _saved(figure: Drawn, path: Path) -> dict[str, Any]:
    write_text(path, figure.svg)
    uri = "data:image/svg+xml;base64," + base64.b64encode(figure.svg.encode()).decode()
    return {"title": figure.title, "caption": figure.caption, "uri": uri}


def _summary(runs: Sequence[Results], task: str) -> Table:
    rows = []
    for each in runs:
        scores, records = np.array(list(each.accuracies(task).values())), each.records[task]
        deviation = percent(scores.std(ddof=1)) if len(scores) > 1 else "-"
        own, others = np.median([(record.n_train, record.n_from_others) for record in records], axis=0)
        trials = f"{own:.0f}" + f" + {others:.0f} of others" * bool(others)
        saw = max((record.target_data_used for record in records), key=len)
        rows.append((each.name, len(scores), percent(scores.mean()), deviation, trials, saw))
    return Table(
        ("run", "subjects", "accuracy %", "deviation", "training trials", "saw of the tested subject"), rows, (0, 5)
    )


def _per_subject(runs: Sequence[Results], task: str) -> Table:
    scores = [each.accuracies(task) for each in runs]
    subjects = sorted({subject for each in scores for subject in each}, key=natural_key)
    rows = [(subject, *(percent(each.get(subject, np.nan)) for each in scores)) for subject in subjects]
    return Table(("subject", *(each.name for each in runs)), rows)


def _per_class(runs: Sequence[Results], task: str) -> Table:
    classes, rows = list(dict.fromkeys(name for each in runs for name in each.classes(task))), []
    for each in runs:
        rates = zip(each.classes(task), *precision_and_recall(each.confusion(task)), strict=True)
        cells = {name: f"{percent(precision)} / {percent(recall)}" for name, precision, recall in rates}
        rows.append((each.name, *(cells.get(name, "-") for name in classes)))
    return Table(("run", *classes), rows)
