from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Jobs, Overwrite, Runs
from padacli.cli.output import exit_on_failures


def report(
    runs: Runs = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write; replaces an earlier one.")] = Path(
        "report.html"
    ),
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The run that is compared with the others and shown in depth. Default: pada, or the first.",
        ),
    ] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML page of tables, figures and methods, with each figure also as SVG.

    \b
    pada report
    pada report runs/pada runs/eegnet --out paper/report.html
    """
    from padacli.jobs.batch import Batch
    from padacli.storage.run import find_runs

    found = find_runs(runs or ())

    from padacli.report.report import write_report

    exit_on_failures(write_report(found, out, reference, overwrite, Batch(jobs)))
    print(f"Wrote {out}, and its figures in {out.with_name(out.stem + '-figures')}.")
