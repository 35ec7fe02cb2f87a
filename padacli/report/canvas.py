"""Figures with one look, as SVG text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "pada",
    "text.parse_math": False,
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_WIDTH = 10.0


@dataclass(frozen=True)
class Drawn:
    name: str
    title: str
    caption: str
    svg: str


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        yield


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def line_style(index: int) -> dict[str, str]:
    return {"color": colour(index), "linestyle": ("-", "--", ":", "-.")[index // len(_COLOURS) % 4]}


def panels(count: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Any]]:
    """Panels keep their size, so a figure with few is narrow and one with many is tall."""
    used, rows = min(count, columns), -(-count // columns)
    figure = Figure((_WIDTH * used / columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, used, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.set_visible(False)
    for each in axes[max(0, count - used) : count]:
        each.tick_params(labelbottom=True)
    return figure, axes[:count]


def legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    figure.set_figwidth(figure.get_figwidth() + 0.7 + 0.07 * max(map(len, names)))
    figure.set_figheight(max(figure.get_figheight(), 0.2 * len(names) + 0.3))
    figure.legend(handles, names, loc="outside right upper")


def finish(figure: Figure, name: str, title: str, caption: str) -> Drawn:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return Drawn(name, title, caption, text.getvalue())
