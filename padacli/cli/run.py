from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import (
    Assignments,
    Device,
    Jobs,
    Raw,
    Scheduler,
    Search,
    Subjects,
    Threads,
    flag,
    parse_names,
    study_files,
)
from padacli.cli.output import exit_on_failures


def run(
    pipeline: Annotated[str, typer.Argument(metavar="PIPELINE", help="A study file or a shipped pipeline.")],
    raw: Raw,
    out: Annotated[Path, typer.Argument(metavar="OUT/", help="The study's folder.")],
    events: Annotated[str | None, flag("preprocess.events", "NAME=MARKER,...")] = None,
    models: Annotated[str | None, typer.Option(metavar="pada,eegnet", help="Instead of the pipeline's.")] = None,
    epochs: Annotated[str | None, flag("train.epochs", "N")] = None,
    seeds: Annotated[str | None, flag("train.seeds", "0,1,2")] = None,
    controls: Annotated[bool | None, flag("study.controls", "", "--controls")] = None,
    metric: Annotated[str | None, flag("study.metric", "NAME")] = None,
    search: Search = None,
    assignments: Assignments = None,
    subjects: Subjects = "",
    device: Device = "auto",
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Redo even what is up to date.")] = False,
) -> None:
    """Run a whole study, from recordings to report. Only what has changed is redone.

    \b
    pada run ablation raw/ ablation/
    pada run study.yaml raw/ out/ --models pada,eegnet,ts-lr --seeds 0,1,2
    pada run physionet raw/ out/ --controls
    """
    from padacli.jobs.batch import Batch
    from padacli.settings.resolving import file_layer, merge, refuse_code, search_flags, typed_layers

    files = [file_layer(each) for each in study_files(pipeline, raw)]
    if len(files) > 1 and not (Path(pipeline).is_file() and Path(pipeline).samefile(Path(raw, "pada.yaml"))):
        refuse_code(files[0])
    flags = {
        "events": events,
        "models": models,
        "epochs": epochs,
        "seeds": seeds,
        "controls": controls,
        "metric": metric,
        "search": search_flags(search),
    }
    typed = typed_layers(assignments or (), flags, prefer=("train", "preprocess"))
    merge([*files, *typed])  # mistakes in the call, before the slow imports

    from padacli.study.planning import plan_study
    from padacli.study.running import run_study

    batch = Batch(jobs, threads, scheduler)
    plan = plan_study(files, typed)
    say = partial(print, flush=True)
    exit_on_failures(run_study(plan, raw, out, parse_names(subjects), overwrite, batch, device, say))
