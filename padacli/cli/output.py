"""Results on stdout, failures on stderr."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

import typer

from padacli.errors import listing
from padacli.jobs.batch import Failure
from padacli.report.plain_tables import Table


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: Iterable[int] = (0,)) -> None:
    """On stdout, with numbers aligned to the right."""
    print(Table(header, rows, text_columns).terminal(), end="")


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
