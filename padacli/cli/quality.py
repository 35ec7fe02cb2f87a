from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Overwrite


def quality(
    data: Annotated[list[Path], typer.Argument(metavar="DATA.h5...", help="Datasets, read as one.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write; replaces an earlier one.")] = Path(
        "quality.html"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML page that shows what preprocessing did to each subject.

    \b
    pada quality out.h5
    """
    from padacli.report.quality import write_quality_page

    flagged, total = write_quality_page(data, out, overwrite)
    print(f"Wrote {out}: {flagged} of {total} subjects stand out.")
