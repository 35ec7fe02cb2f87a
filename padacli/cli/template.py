import json
from typing import Annotated

import typer

from padacli.settings import SECTIONS, Settings


def template(
    pipeline: Annotated[
        str | None, typer.Argument(metavar="[PIPELINE]", help="Print this shipped pipeline instead.")
    ] = None,
) -> None:
    """Print a study file with every setting, its default and its meaning.

    \b
    pada template > raw/pada.yaml
    pada template neuroscan-227 > raw/pada.yaml
    """
    from padacli.settings.resolving import find_pipeline

    print(find_pipeline(pipeline).read_text(encoding="utf-8") if pipeline else _study_template(), end="")


def _study_template() -> str:
    """Every setting at its default, commented out."""
    from padacli.settings.resolving import shipped_pipelines

    lines = [
        "# A pada study file. Save it as pada.yaml among the recordings, or pass it with --pipeline.",
        "# To change a setting, remove the # before it.",
        f"# `pada template NAME` prints a shipped pipeline: {', '.join(shipped_pipelines())}.",
    ]
    for section, defaults in Settings().model_dump(mode="json").items():
        lines += ["", f"{section}:"] if defaults else []
        for name, field in SECTIONS[section].model_fields.items():
            lines += [
                f"  ## {field.description}",
                f"  # {name}: {json.dumps(defaults[name])}".replace("null", "").rstrip(),
            ]
    return "\n".join(lines) + "\n"
