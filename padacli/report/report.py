"""The report: one self-contained page that opens with the result, and its tables and figures as files."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from padacli.errors import listing
from padacli.evaluation.metrics import are_unequal
from padacli.evaluation.scoring import evaluate_run, is_scored
from padacli.jobs.batch import Batch, Failure, limited_threads
from padacli.names import natural_key
from padacli.report import score_figures, score_tables
from padacli.report.canvas import house_style
from padacli.report.cost_section import cost_section
from padacli.report.erd_section import erd_section
from padacli.report.exhibits import Exhibits, are_complete, folders_of
from padacli.report.experiment import Comparison, Experiment
from padacli.report.findings import in_brief, in_words, score_concerns, score_findings
from padacli.report.importance_section import importance_section
from padacli.report.latex import methods_file
from padacli.report.methods import methods
from padacli.report.metric import METRICS
from padacli.report.model_figures import model_figures
from padacli.report.noise_section import noise_section
from padacli.report.page import check_replaceable, is_current, write_page
from padacli.report.results import Results
from padacli.report.section import Section
from padacli.report.sources import cited, with_authors
from padacli.statistics.compared_runs import Question, read_compared
from padacli.statistics.comparison import find_reference
from padacli.storage import tables
from padacli.storage.files import fingerprint
from padacli.storage.freshness import audit_run, code_fingerprint
from padacli.storage.run import Run

logger = logging.getLogger(__name__)


def report_runs(
    runs: Sequence[Run], out: Path, reference: str | None, metric: str | None, overwrite: bool, batch: Batch
) -> list[Failure]:
    """A report that compares these runs, clean and in noise. The reference is by default pada, or else the first.

    Scores any run that has not been. The metric is by default accuracy, balanced if the classes are unequal.
    """
    check_replaceable(out, "report", overwrite)
    unscored = [run for run in runs if not is_scored(audit_run(run))]
    failures = [failure for run in unscored for failure in evaluate_run(run, batch).failures]
    if not all(is_scored(audit_run(run)) for run in unscored):
        return failures
    results = read_results(runs, metric or "accuracy")
    if metric is None and any(_has_unequal_classes(each) for each in results.values()):
        results = read_results(runs, "balanced_accuracy")
    compared = [each.compared for each in results.values()]
    default = "pada" if any(each.name == "pada" for each in compared) else None
    first = Run(find_reference(compared, reference or default).path)
    ordered = sorted(runs, key=lambda run: run != first)
    experiments = [
        Experiment("comparison", "Comparison", "score", ordered),
        Experiment("noise", "Noise", "noise", ordered),
    ]
    write_report(experiments, results, out, batch)
    return failures


def read_results(runs: Sequence[Run], metric: str) -> dict[Run, Results]:
    """Of scored runs, named so that they can be told apart."""
    compared = read_compared([run.folder for run in runs], Question(metric))
    return {Run(each.path): Results(each, metric) for each in compared}


def report_is_current(experiments: Sequence[Experiment], metric: str, out: Path) -> bool:
    """Whether `write_report` would give the page and the files that are there."""
    return is_current(out, "report", _key(experiments, metric)) and are_complete(out)


def comparisons(experiment: Experiment, results: dict[Run, Results]) -> Iterator[Comparison]:
    """One per task, of the runs that have scores on it."""
    runs = [results[run] for run in experiment.runs]
    for task in sorted({task for each in runs for task in each.compared.scores}, key=natural_key):
        yield Comparison([each for each in runs if each.scores(task)], task, METRICS[runs[0].metric])


def write_report(experiments: Sequence[Experiment], results: dict[Run, Results], out: Path, batch: Batch) -> None:
    """The first experiment opens the page, and its reference is shown in depth."""
    runs = [results[run] for run in runs_of(experiments)]
    by_task: dict[str, list[Section]] = {}
    leading: dict[str, Comparison] = {}
    with house_style(), limited_threads(batch.threads):
        for experiment in experiments:
            for comparison in comparisons(experiment, results):
                section = _SECTIONS[experiment.measure](experiment, comparison)
                if section:
                    by_task.setdefault(comparison.task, []).append(section)
                leading.setdefault(comparison.task, comparison)
        exhibits = Exhibits(out)
        tasks: list[dict[str, Any]] = []
        for number, (task, comparison) in enumerate(leading.items(), 1):
            sections = by_task.get(task, [])
            shown = exhibits.add_task(number, task, [*sections, *_in_depth(comparison, runs)])
            tasks.append(shown | {"n_experiments": len(sections), "controls": _controls(runs, task)})

    paragraphs = methods(runs) + _figure_methods({each["name"] for task in tasks for each in task["sections"]})
    sources = cited(paragraphs)
    exhibits.tables["methods.tex"] = methods_file(paragraphs, "references").encode()
    exhibits.tables["references.bib"] = "\n".join(source.bibtex(key) for key, source in sources.items()).encode()
    with exhibits.replacing():
        write_page(
            out,
            "report",
            _key(experiments, runs[0].metric),
            tasks=tasks,
            folders=[each.name for each in folders_of(out)],
            incomplete=_incomplete(runs),
            methods=[with_authors(paragraph) for paragraph in paragraphs],
            references=[source.full for source in sources.values()],
        )


def runs_of(experiments: Sequence[Experiment]) -> list[Run]:
    """Each once, in the order in which the experiments have them."""
    return list(dict.fromkeys(run for experiment in experiments for run in experiment.runs))


def _has_unequal_classes(results: Results) -> bool:
    return any(are_unequal(results.confusion(task).sum(1)) for task in results.compared.scores)


def _key(experiments: Sequence[Experiment], metric: str) -> str:
    """Changes with anything that the page shows."""
    layout = [(each.name, each.title, each.measure, [run.folder.name for run in each.runs]) for each in experiments]
    notes = [tables.read_note(run.folder / name) for run in runs_of(experiments) for name in tables.RUN_TABLES]
    return fingerprint(code_fingerprint("page"), metric, layout, notes)


def _score_section(experiment: Experiment, comparison: Comparison) -> Section:
    if comparison.refusal:
        logger.warning(comparison.refusal)
    return Section(
        experiment.name,
        experiment.title,
        score_findings(comparison),
        score_concerns(comparison),
        exhibits=[
            *score_figures.learning_curve_figure(comparison),
            score_figures.scores_figure(comparison),
            score_tables.scores_table(comparison),
            *score_tables.tests_table(comparison),
        ],
        details=[
            *score_figures.differences_figure(comparison),
            score_tables.subjects_table(comparison),
            *score_tables.sessions_table(comparison),
            score_tables.classes_table(comparison),
        ],
        brief=in_brief(comparison),
    )


_SECTIONS = {"score": _score_section, "noise": noise_section, "cost": cost_section}


def _in_depth(comparison: Comparison, runs: Sequence[Results]) -> list[Section]:
    task = comparison.task
    reference = comparison.runs[0]
    figures = [
        score_figures.confusion_figure(comparison.runs, task),
        *score_figures.training_figure(comparison.runs, task),
        *model_figures(reference, task),
    ]
    explained = next((each for each in (reference, *runs) if each.audit.has_current(tables.IMPORTANCE)), None)
    sections = [
        importance_section(explained.audit, explained.name, task) if explained else None,
        erd_section(reference.audit, task),
        Section("models", "Inside the decoders", exhibits=figures),
    ]
    return [section for section in sections if section]


def _controls(runs: Sequence[Results], task: str) -> list[tables.Row]:
    """A row per control and verdict, with the finding of the first run that has it."""
    grouped = defaultdict(list)
    for each in runs:
        for row in each.controls(task):
            grouped[row["control"], row["verdict"]].append(row)
    controls = []
    for rows in grouped.values():
        first = rows[0]
        whose = "all runs" if len(rows) == len(runs) > 1 else in_words([row["run"] for row in rows])
        if any(row["finding"] != first["finding"] for row in rows):
            whose += f"; figures for {first['run']}"
        controls.append(first | {"run": whose})
    return controls


def _figure_methods(section_names: set[str]) -> list[str]:
    sentences = []
    if "explain" in section_names:
        sentences.append(
            "The importance of a channel, band or time window is the fall in balanced accuracy when that part of each "
            "test trial is taken from another test trial; of a channel, only its residual from a ridge regression on "
            "the other channels was exchanged."
        )
    if "erd" in section_names:
        sentences.append(
            "Event-related desynchronisation [@pfurtscheller1999] at C3 and C4, less the mean of their neighbours "
            "where three or more were recorded, is each trial's power in 0.5 s Hann windows, in dB against its mean "
            "over up to 1.5 s before the cue."
        )
    return [" ".join(sentences)] if sentences else []


def _incomplete(runs: Sequence[Results]) -> list[str]:
    missing = {each.name: each.compared.note["missing"] for each in runs}
    return [f"{name} is incomplete: it has no score for {listing(own)}." for name, own in missing.items() if own]
