from typing import Annotated

import typer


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
    from padacli.pipeline import find_pipeline, study_template

    print(find_pipeline(pipeline).read_text(encoding="utf-8") if pipeline else study_template(), end="")
