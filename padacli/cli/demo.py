import shlex
from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from padacli.errors import PadaError

_NOTICE = (
    "These data are simulated: a planted sensorimotor rhythm, noise and blinks. The scores say nothing about real EEG."
)
_STEPS = (
    "preprocess raw data.h5 --pipeline demo",
    "train data.h5 --pipeline demo",
    "train data.h5 --model ts-lr",
    "evaluate",
    "noise-test --levels 0,0.2,0.5",
    "stats",
    "report",
)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the demo's files go.")] = Path("pada-demo"),
) -> None:
    """Take a simulated cohort through the whole chain, offline.

    \b
    pada demo
    """
    notice = folder / "SIMULATED.txt"
    again = notice.is_file()
    if not again and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise PadaError(f"{folder} exists and is not an earlier demo; name an empty or new folder")

    from padacli.cli import call
    from padacli.recordings.simulate import write_cohort
    from padacli.storage.files import write_text

    write_text(notice, _NOTICE + "\n")
    print(f"{_NOTICE}\nWriting 6 subjects as EDF files in {folder / 'raw'}.\n\n$ cd {shlex.quote(str(folder))}")
    write_cohort(folder / "raw", n_subjects=6)
    with chdir(folder):
        for step in _STEPS:
            arguments = step.split() + ["--overwrite"] * (again and step.startswith(("preprocess", "train")))
            print(f"\n$ pada {' '.join(arguments)}", flush=True)
            status = call(arguments)
            if status:
                raise typer.Exit(status)
    print(f"\n{_NOTICE}")
