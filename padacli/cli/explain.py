from typing import Annotated

import typer

from padacli.cli.options import Jobs, Overwrite, Runs, Scheduler, Threads
from padacli.cli.output import exit_on_failures


def explain(
    runs: Runs = None,
    repeats: Annotated[
        int | None,
        typer.Option(min=1, max=1000, metavar="N", help="Exchanges per trial. Unset: enough for 40 per model."),
    ] = None,
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Show which channels, bands and moments carry the accuracy.

    Writes importance.csv, time_course.csv and explain.html in each run. The page has scalp maps, accuracy over time,
    and the desynchronisation at C3 and C4.

    \b
    pada explain
    pada explain runs/pada --repeats 10
    """
    from padacli.jobs.batch import Batch
    from padacli.storage.run import find_runs

    found = find_runs(runs or ())
    batch = Batch(jobs, threads, scheduler)

    from padacli.evaluation.importance import explain_run
    from padacli.report.explanation import PAGE, write_explanation
    from padacli.report.page import check_replaceable
    from padacli.storage import tables

    for run in found:
        check_replaceable(run.folder / PAGE, "explain", overwrite)
        for name in (tables.IMPORTANCE, tables.TIME_COURSE):
            tables.check_replaceable(run.folder / name, "models", overwrite)
    failures = []
    for run in found:
        explained = explain_run(run, batch, repeats)
        failures += explained.failures
        if not explained.results:
            continue
        for task, sections in write_explanation(run).items():
            print(f"{run.folder}, task {task}.")
            print(*(finding for section in sections for finding in section.findings), sep="\n")
        print(f"Wrote {run.folder / tables.IMPORTANCE} and {run.folder / PAGE}.")
    exit_on_failures(failures)
