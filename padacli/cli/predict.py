import logging
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Assignments, Overwrite, Pipeline, Raw, parse_names, study_files
from padacli.errors import PadaError, listing

logger = logging.getLogger(__name__)


def predict(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The trained run.")],
    raw: Raw,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose model to use. Unset: as the paths say.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task's models.")] = None,
    cues: Annotated[
        str, typer.Option(metavar="MARKER,...", show_default=False, help="Markers that start unlabelled trials.")
    ] = "",
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write.")] = Path("predictions.csv"),
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Classify the trials of a new recording, preprocessed as the run's training trials were.

    \b
    pada predict runs/pada new/S01_day3.cnt
    pada predict runs/pada new.edf --subject S01 --cues go
    """
    from padacli.jobs.batch import limited_threads
    from padacli.settings.resolving import resolve_layout
    from padacli.storage.files import fingerprint
    from padacli.storage.run import find_run
    from padacli.storage.tables import read_note, write_predictions

    layout = resolve_layout(study_files(pipeline, raw), assignments or ())
    found = find_run(run)

    from padacli.cleaning.wording import fault_lines
    from padacli.evaluation import prediction
    from padacli.recordings.markers import describe_counts

    with limited_threads(1):
        predicted = prediction.predict(found, raw, layout, subject, task, parse_names(cues))
    about = {
        "inputs": predicted.inputs,
        "models": fingerprint(predicted.models),
        "subject": subject,
        "task": task,
        "cues": cues,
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
