import math
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Overwrite
from padacli.errors import PadaError, UsageError

_SETTINGS = ("channel_names", "recorded_sfreq", "events")


def live(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The trained run, or imagery.")],
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="The EEG stream. Unset: the only one of type EEG.")
    ] = None,
    markers: Annotated[str | None, typer.Option(metavar="NAME", help="The stream of cues.")] = None,
    events: Annotated[
        str | None, typer.Option(metavar="CLASS=MARKER,...", help="The cue of each class. Unset: as in training.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose model to use; with imagery, the name to save under.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Which task's model to use.")] = None,
    step: Annotated[float, typer.Option(metavar="SECONDS", help="Between decisions.")] = 0.25,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="End after this much signal. Unset: at Ctrl-C.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Also write every decision here.")] = None,
    calibrate: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Learn from the first N cued trials, without a pause.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="RUN", help="Keep the calibrated decoder as this run.")] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Of the stream of probabilities.")] = "pada",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="channel_names or recorded_sfreq, over what the stream says."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Decode a Lab Streaming Layer stream, and publish class probabilities at every step.

    \b
    pada live runs/pada --subject S01
    pada live imagery --markers cues --events left=1,right=2 --calibrate 12 --save runs/p01
    """
    from padacli.settings.resolving import resolve_layout

    if save and not calibrate:
        raise UsageError("--save keeps what --calibrate learns; add --calibrate 12")
    if not markers and calibrate:
        raise UsageError("--calibrate needs cues; name their stream with --markers")
    if seconds is not None and not seconds > 0:
        raise UsageError(f"--seconds must be above 0, not {seconds:g}")
    layout = resolve_layout([], [*(assignments or ()), *([f"events={events}"] if events else [])])
    unused = sorted(layout.model_fields_set - set(_SETTINGS))
    if unused:
        raise UsageError(f"--set {unused[0]} has no effect on a stream, which takes only {', '.join(_SETTINGS)}")
    if out and (out.is_dir() or (out.exists() and not overwrite)):
        raise PadaError(f"{out} exists; choose another --out" + " or pass --overwrite" * out.is_file())

    from padacli.live.lsl import check_name, library

    check_name(name)
    library()

    from padacli.jobs.batch import limited_threads
    from padacli.live.choice import choose_model
    from padacli.live.running import check_calibration, run_live
    from padacli.live.session import Options
    from padacli.live.stream_decoder import check_step

    check_step(step)
    chosen = choose_model(run, subject, task, layout.events, new_name=save.resolve().name if save else "1")
    if calibrate:
        check_calibration(chosen, calibrate, save, overwrite)
    with limited_threads(1):
        run_live(chosen, Options(step, layout, name, markers, seconds or math.inf), stream, out, calibrate or 0, save)
