from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Jobs, Overwrite, Runs
from padacli.cli.output import exit_on_failures

_PAGE = Path("report.html")


def report(
    runs: Runs = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write; replaces an earlier one.")] = _PAGE,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The run that is compared with the others and shown in depth. Default: pada, or the first.",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="accuracy, balanced_accuracy, kappa or auc. Default: accuracy, balanced if the classes are unequal.",
        ),
    ] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a page of results, with tables and figures to submit.

    Each table is also written as CSV and LaTeX, each figure as SVG and PDF, and the methods with a .bib file.

    \b
    pada report
    pada report runs/pada runs/eegnet --metric kappa --out paper/report.html
    """
    from padacli.jobs.batch import Batch
    from padacli.settings.resolving import resolve_settings
    from padacli.storage.run import find_runs

    if metric:
        metric = resolve_settings([], [], "study", {"metric": metric}).study.metric
    found = find_runs(runs or ())

    from padacli.report.exhibits import folders_of
    from padacli.report.report import report_runs

    exit_on_failures(report_runs(found, out, reference, metric, overwrite, Batch(jobs)))
    figures, tables = folders_of(out)
    print(f"Wrote {out}, its figures in {figures} and its tables in {tables}.")
