"""A progress bar with the time remaining, on a terminal only."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from queue import SimpleQueue
from typing import Any

Advance = Callable[[float], None]


@contextmanager
def progress_bar(title: str, total: int, across_processes: bool) -> Iterator[Advance]:
    """Yields a function that moves the bar. With `across_processes` it can be sent to workers."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left",
    )
    with ExitStack() as stack:
        steps: Any = stack.enter_context(get_context("spawn").Manager()).Queue() if across_processes else SimpleQueue()
        bar = stack.enter_context(
            progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        )
        task = bar.add_task(title, total=total)

        def follow() -> None:
            for step in iter(steps.get, None):
                bar.advance(task, step)

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield steps.put
        finally:
            steps.put(None)
            follower.join()


def ignore_progress(share: float) -> None:
    """Stands in for a bar where none is shown."""
