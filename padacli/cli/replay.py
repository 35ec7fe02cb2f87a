import sys
from typing import Annotated

import typer

from padacli.cli.options import Assignments, Pipeline, study_files
from padacli.errors import UsageError, concerning, counted

_SPEEDS = (0.01, 10_000.0)


def replay(
    raw: Annotated[str, typer.Argument(metavar="RAW", help="One recording, in any format that pada reads.")],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Of the EEG stream; its markers are NAME-markers.")
    ] = "replay",
    speed: Annotated[float, typer.Option(metavar="X", help="Times real time.")] = 1.0,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
) -> None:
    """Play a recording as Lab Streaming Layer streams. It waits for a reader, and ends with the recording.

    \b
    pada replay raw/sub-01/sub-01_run-2.edf
    pada replay day3.cnt --name amp --speed 10
    """
    from padacli.settings.resolving import resolve_layout

    if not _SPEEDS[0] <= speed <= _SPEEDS[1]:
        raise UsageError(f"--speed must be from {_SPEEDS[0]:g} to {_SPEEDS[1]:g}, not {speed:g}")
    layout = resolve_layout(study_files(pipeline, raw), assignments or ())

    from padacli.live.lsl import check_name
    from padacli.live.playback import only_recording
    from padacli.live.replay import Replay

    check_name(name)
    recording = only_recording(raw, layout)
    player = Replay(recording, name, speed)
    signal = f"{counted(len(recording.names), 'channel')} at {recording.sfreq:g} Hz"
    print(f"{name} ({signal}) and {name}-markers are waiting for a reader.", file=sys.stderr, flush=True)
    try:
        player.wait_for_reader()
        with concerning(raw):
            player.play()
    except KeyboardInterrupt:
        print("Stopped.")
        return
    print(f"Played {recording.n_samples / recording.sfreq:.1f} s.")
