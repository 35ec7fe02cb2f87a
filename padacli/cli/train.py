from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import (
    Assignments,
    Device,
    Jobs,
    Overwrite,
    Pipeline,
    Scheduler,
    Search,
    Shard,
    Subjects,
    Threads,
    flag,
    parse_names,
    parse_shard,
    study_files,
)
from padacli.cli.output import exit_on_failures
from padacli.errors import counted


def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA.h5...", help="Datasets, read as one.")],
    model: Annotated[str | None, flag("train.model", "NAME|FILE.py:NAME")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help="The run's folder. Default: runs/<model>, with -<protocol>, -calibrated, -updated or -adaptive added.",
        ),
    ] = None,
    epochs: Annotated[str | None, flag("train.epochs", "N")] = None,
    seeds: Annotated[str | None, flag("train.seeds", "0,1,2")] = None,
    protocol: Annotated[str | None, flag("train.protocol", "NAME")] = None,
    base: Annotated[str | None, flag("train.base", "RUN", "--from")] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Follow drift from the earlier trials, without their labels.")
    ] = False,
    search: Search = None,
    device: Device = "auto",
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    subjects: Subjects = "",
    shard: Shard = "1/1",
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a decoder to each subject's training trials. A repeated call resumes.

    \b
    pada train out.h5
    pada train out.h5 --model ts-lr
    pada train out.h5 --model pada-plus --protocol cohort
    pada train new.h5 --from imagery --adapt
    pada train new.h5 --from runs/pada-plus-pooled
    pada train out.h5 --model net.py:Net --search width=8,16 --search band=8-13,8-30
    pada train out.h5 --set stream2=false --out runs/one-stream
    """
    from padacli.settings.resolving import resolve_settings, search_flags

    settings = resolve_settings(
        study_files(pipeline),
        assignments or (),
        "train",
        {
            "model": model,
            "epochs": epochs,
            "seeds": seeds,
            "protocol": protocol,
            "base": base,
            "adapt": "true" if adapt else None,
            "search": search_flags(search),
        },
    )

    from padacli.jobs.batch import Batch
    from padacli.storage.run import DEFAULT_FOLDER, Run
    from padacli.training.protocols import find_protocol
    from padacli.training.runs import train_run

    chosen = find_protocol(settings)
    settings.refuse_unused(chosen.unused())
    run = Run(out or DEFAULT_FOLDER / chosen.run_name)
    outcome = train_run(
        data,
        run,
        settings,
        parse_names(subjects),
        parse_shard(shard),
        "overwrite" if overwrite else "refuse",
        Batch(jobs, threads, scheduler),
        device,
    )
    if outcome.trained or not outcome.failures:
        kept = (
            f"; {outcome.up_to_date} exist and are up to date (--overwrite trains them again)"
            if outcome.up_to_date
            else ""
        )
        print(f"Trained {counted(outcome.trained, f'{chosen.settings.train.label} model')} in {run.folder}{kept}.")
    exit_on_failures(outcome.failures)
