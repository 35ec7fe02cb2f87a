"""The end of a study: its tests, its report, and its result on the terminal."""

from collections.abc import Callable, Sequence
from pathlib import Path

from padacli.jobs.batch import Batch, Failure
from padacli.report.comparison_table import write_comparison
from padacli.report.experiment import Comparison, Experiment
from padacli.report.findings import score_concerns, score_findings
from padacli.report.plain_tables import Table
from padacli.report.report import comparisons, read_results, report_is_current, runs_of, write_report
from padacli.report.score_tables import scores_table
from padacli.statistics.compared_runs import Question
from padacli.storage import tables

REPORT = "report.html"
STATS = "stats.csv"


def conclude(
    experiments: Sequence[Experiment], metric: str, out: Path, overwrite: bool, batch: Batch, say: Callable[[str], None]
) -> list[Failure]:
    """The report, and beside it either its own stats.csv or none."""
    results = read_results(runs_of(experiments), metric)
    tests = []
    failures = []
    for experiment in experiments:
        if experiment.measure != "score":
            continue
        for comparison in comparisons(experiment, results):
            say(_summary(experiment, comparison))
            tests += [row | {"experiment": experiment.name} for row in comparison.tests.values()]
            if comparison.refusal:
                failures.append(Failure("stats", comparison.refusal))

    has_stats = (out / STATS).exists() or not tests
    if not overwrite and has_stats and report_is_current(experiments, metric, out / REPORT):
        say(f"\n{out / REPORT}: up to date")
        return failures
    tables.remove_table(out / STATS)
    write_report(experiments, results, out / REPORT, batch)
    if tests:
        write_comparison(out / STATS, tests, [each.compared for each in results.values()], Question(metric))
    say(f"\n{out / REPORT}: written")
    return failures


def _summary(experiment: Experiment, comparison: Comparison) -> str:
    table = scores_table(comparison)
    lines = [f"\n{experiment.title}, task {comparison.task}", Table(table.header, table.rows).terminal().rstrip()]
    lines += score_findings(comparison) + score_concerns(comparison)
    for row in comparison.runs[0].controls(comparison.task):
        if row["verdict"] == "flagged":
            lines.append(f"Control {row['control']} is flagged. {row['finding']}")
    return "\n".join(lines)
