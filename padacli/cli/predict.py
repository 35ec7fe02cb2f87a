import logging
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Assignments, Overwrite, Pipeline, Raw, parse_names, study_files
from padacli.errors import PadaError, UsageError, listing

logger = logging.getLogger(__name__)


def predict(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="The trained run, or imagery for the decoder that comes with pada.")
    ],
    raw: Raw,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose model to use. Unset: as the paths say.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task's models.")] = None,
    cues: Annotated[
        str, typer.Option(metavar="MARKER,...", show_default=False, help="Markers that start unlabelled trials.")
    ] = "",
    events: Annotated[
        str | None, typer.Option(metavar="NAME=MARKER,...", help="For imagery: the classes, as in preprocess.")
    ] = None,
    step: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Instead of a row per trial, one this often, from past samples alone."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write.")] = Path("predictions.csv"),
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Classify the trials of a new recording, preprocessed as the run's training trials were.

    \b
    pada predict runs/pada new/S01_day3.cnt
    pada predict runs/pada new.edf --subject S01 --cues go
    pada predict imagery new.edf --events left=1,right=2
    pada predict runs/pada new/S01_day3.cnt --step 0.25
    """
    from padacli.jobs.batch import limited_threads
    from padacli.settings.resolving import resolve_layout
    from padacli.storage.files import fingerprint
    from padacli.storage.run import find_run
    from padacli.storage.shipped import is_shipped
    from padacli.storage.tables import read_note, write_predictions

    found = None if is_shipped(run) else find_run(run)
    if events and found:
        raise UsageError("--events is for imagery, as a run keeps its own classes; leave it out")
    layout = resolve_layout(
        study_files(pipeline, raw), [*(assignments or ()), *([f"events={events}"] if events else [])]
    )

    from padacli.cleaning.wording import fault_lines
    from padacli.evaluation import prediction
    from padacli.recordings.markers import describe_counts

    if step is not None:
        from padacli.live.sliding import predict_steps

        if cues:
            raise UsageError("--step decodes the whole recording, so --cues has no effect; leave one out")
        with limited_threads(1):
            slid = predict_steps(run, raw, layout, subject, task, step, out, overwrite)
        if slid.withheld:
            logger.warning(f"steps without a decision: {describe_counts(slid.withheld)}")
        for line in fault_lines(slid.faults, "window"):
            logger.warning(line)
        print(f"Wrote {out}: {slid.n_rows} predictions, one every {step:g} s.")
        return

    with limited_threads(1):
        if found:
            predicted = prediction.predict(found, raw, layout, subject, task, parse_names(cues))
        else:
            predicted = prediction.predict_uncalibrated(raw, layout, subject, task, parse_names(cues))
    about = {
        "inputs": predicted.inputs,
        "models": fingerprint(predicted.models),
        "subject": subject,
        "task": task,
        "cues": cues,
        "events": None if found else layout.model_dump(mode="json")["events"],
    }
    if out.exists() and not overwrite and not about.items() <= (read_note(out) or {}).items():
        raise PadaError(f"{out} exists and holds something else; choose another --out or pass --overwrite")
    write_predictions(out, predicted.rows, about | {"settings": predicted.settings})
    if predicted.dropped:
        logger.warning(f"trials dropped: {describe_counts(predicted.dropped)}")
    for line in fault_lines(predicted.faults.values()):
        logger.warning(line)
    if predicted.lost:
        logger.warning(
            f"flat or marked bad in some or all trials, and taken as lost there: {listing(sorted(predicted.lost))}"
        )
    right = [row["true"] == row["predicted"] for row in predicted.rows if row["true"]]
    score = f"; {sum(right)} of the {len(right)} with labels are right, any training trials included" if right else ""
    print(f"Wrote {out}: {len(predicted.rows)} predictions{score}.")
