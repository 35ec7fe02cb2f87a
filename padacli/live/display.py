"""A live session on a terminal: a bar per class, the channels' health, latency and accuracy."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from padacli.errors import listing
from padacli.live.status import Status
from padacli.signals.trials import CHANNEL_FAULTS, MAINS

_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 40


@contextmanager
def showing() -> Iterator[Callable[[Status], None]]:
    """Yields the function that redraws. Off a terminal it does nothing."""
    if not sys.stderr.isatty():
        yield lambda status: None
        return
    terminal = sys.stderr
    handlers = [each for each in logging.getLogger("padacli").handlers if isinstance(each, logging.StreamHandler)]
    drawn = (0.0, 0)
    # No thread of its own: it draws just after a decision is out, and so holds none up.
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:

        def show(status: Status) -> None:
            nonlocal drawn
            elapsed = time.monotonic() - drawn[0]
            has_news = status.n_published != drawn[1] or status.problem or not status.decision
            if has_news and elapsed > _REDRAW_SECONDS:
                live.update(panel(status), refresh=True)
                drawn = (time.monotonic(), status.n_published)

        for handler in handlers:
            handler.setStream(sys.stderr)  # now Rich's, which prints above the display
        try:
            yield show
        finally:
            for handler in handlers:
                handler.setStream(terminal)


def panel(status: Status) -> RenderableType:
    """The whole display."""
    decision = None if status.problem else status.decision
    bars = Table.grid(padding=(0, 2))
    for index, name in enumerate(status.classes):
        share = float(decision.probabilities[index]) if decision else 0.0
        style = "green" if decision and decision.predicted == name else "cyan"
        bar = ProgressBar(1.0, share, _BAR_WIDTH, complete_style=style, finished_style=style)
        bars.add_row(Text(name), bar, f"{100 * share:3.0f} %" if decision else "")
    facts = Table.grid(padding=(0, 2))
    lines = {
        "no decision": status.problem or "",
        "channels": _health(status),
        "latency": status.latency(),
        "accuracy": status.accuracy(),
        "calibration": status.calibrator.progress if status.calibrator else "",
    }
    for title, line in lines.items():
        if line:
            facts.add_row(Text(title, "dim"), Text(line))
    seconds = status.stream.time if status.stream else 0.0
    return Group(Text(f"{status.source}, {seconds:.0f} s; Ctrl-C ends", "bold"), bars, facts)


def _health(status: Status) -> str:
    if status.stream is None or not status.n_published:
        return ""
    faults = status.stream.faults
    faulty = {name for fault in CHANNEL_FAULTS for name in faults.get(fault, ())}
    count = len(status.stream.epoching.channels)
    named = [f"{fault} {listing(faults[fault], most=6)}" for fault in (*CHANNEL_FAULTS, MAINS) if fault in faults]
    return "; ".join([f"{count - len(faulty)} of {count} sound", *named])
