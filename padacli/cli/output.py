"""Results on stdout, failures on stderr."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

import typer
from rich.cells import cell_len

from padacli.batch import Failure
from padacli.errors import listing


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: Iterable[int] = (0,)) -> None:
    """Text columns are aligned left, the others right."""
    lines = [["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in (header, *rows)]
    widths, left = [max(map(cell_len, column)) for column in zip(*lines, strict=True)], set(text_columns)
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        print(
            "  ".join(
                cell + pad if i in left else pad + cell for i, (cell, pad) in enumerate(zip(line, pads, strict=True))
            ).rstrip()
        )


def number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def percent(fraction: float) -> str:
    return number(100 * fraction, ".1f")


def exit_on_failures(failures: Sequence[Failure]) -> None:
    """One line per cause, naming everything that it hit."""
    by_cause = defaultdict(list)
    for failure in failures:
        by_cause[failure.message].append(failure.name)
    sys.stdout.flush()
    for message, names in by_cause.items():
        print(f"error: {listing(dict.fromkeys(names), most=30)}: {message}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)
