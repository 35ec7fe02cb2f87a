"""Options that several commands share, and options that stand for a setting."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from padacli.errors import UsageError
from padacli.settings import SECTIONS

Raw = Annotated[str, typer.Argument(metavar="RAW", help="A file, a folder, a BIDS root or moabb:NAME.")]
Runs = Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="Unset: every run under ./runs.")]
Pipeline = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="Settings from a study file or a shipped pipeline.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting; `pada template` lists them."),
]
Subjects = Annotated[str, typer.Option(metavar="S01,S02", show_default=False, help="Only these subjects.")]
Shard = Annotated[
    str,
    typer.Option(metavar="I/N", show_default=False, help="Only every N-th subject, starting at the I-th."),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes. Unset: one per granted core.")]
Threads = Annotated[int, typer.Option(min=1, metavar="N", help="Threads per job.")]
Search = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=A,B,C", help="Choose a setting by cross-validation on the training trials. Repeatable."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where networks are trained.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]


def flag(setting: str, metavar: str, *names: str) -> Any:
    """The option for 'section.key', with that setting's help and default. The settings check its value."""
    section, key = setting.split(".")
    field = SECTIONS[section].model_fields[key]
    unshown = field.default is None or field.default is False
    values = field.default if isinstance(field.default, tuple) else () if unshown else (field.default,)
    shown = ",".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
    return typer.Option(*names, metavar=metavar, help=f"{field.description}{f' Default: {shown}.' if shown else ''}")


def parse_names(text: str) -> list[str]:
    """'a, b' as a list."""
    return [name.strip() for name in text.split(",") if name.strip()]


def parse_shard(text: str) -> tuple[int, int]:
    """'3/20' as (3, 20)."""
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, as in 3/20, not '{text}'")
    return int(found[1]), int(found[2])


def study_files(pipeline: str | None, raw: str | None = None) -> list[str | Path]:
    """The recordings' own study file, then the pipeline over it."""
    own = [Path(raw, "pada.yaml")] if raw and Path(raw, "pada.yaml").is_file() else []
    return [*own, pipeline] if pipeline else [*own]
