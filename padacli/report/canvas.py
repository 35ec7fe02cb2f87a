"""Figures at a journal's column widths, as SVG and PDF. Lines differ in marker and dash as well as in colour."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

ONE_COLUMN = 3.5  # inches: 89 mm
TWO_COLUMNS = 7.2  # 183 mm

_STYLE: Any = {
    "font.family": "sans-serif",
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "figure.constrained_layout.w_pad": 0.08,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "pada",
    "text.parse_math": False,
}
# Okabe and Ito's, for the colour-blind.
_COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^DvPX<>*phd"
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)))
_INCHES_PER_LETTER = 0.06


@dataclass(frozen=True)
class Drawn:
    """A finished figure."""

    name: str  # for its files
    title: str
    caption: str
    inches: float  # its width
    svg: bytes
    pdf: bytes


@contextmanager
def house_style() -> Iterator[None]:
    """For all drawing."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        yield


def line_style(index: int) -> dict[str, Any]:
    """Keywords for `plot`. No two of the first 364 are alike."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def panels(count: int, most_columns: int, height: float, wide: bool = False, **shared: Any) -> tuple[Figure, list[Any]]:
    """Rows of `height` inches. Up to half of `most_columns` panels fit one column of a journal."""
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    width = TWO_COLUMNS if wide or 2 * columns > most_columns else ONE_COLUMN
    figure = Figure((width, height * rows), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.set_visible(False)
    return figure, grid[:count]


def are_long(names: Sequence[str]) -> bool:
    """Whether as labels they would take too much of one column."""
    return max(map(len, names)) * _INCHES_PER_LETTER > 0.42 * ONE_COLUMN


def label_outer(grid: Sequence[Any], xlabel: str, ylabel: str) -> None:
    """Label the panels that have none below them, and those at the left."""
    columns = grid[0].get_gridspec().ncols
    for axes in grid[-columns:]:
        axes.set_xlabel(xlabel)
        axes.tick_params(labelbottom=True)
    for axes in grid[::columns]:
        axes.set_ylabel(ylabel)


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    """Below the panels, which keep their size."""
    entry = 0.5 + _INCHES_PER_LETTER * max(map(len, handles))
    columns = max(1, min(len(handles), int(figure.get_figwidth() / entry)))
    figure.set_figheight(figure.get_figheight() + 0.14 * math.ceil(len(handles) / columns) + 0.1)
    figure.legend(list(handles.values()), list(handles), loc="outside lower center", ncols=columns, columnspacing=1.2)


def chance_line(axes: Any, level: float, vertical: bool = False) -> Any:
    """Dotted, which no other line is."""
    line = (axes.axvline if vertical else axes.axhline)(level, color="#555555", linestyle=":", lw=0.9, zorder=0)
    axes.autoscale_view()
    return line


def signed_map(axes: Any, x: np.ndarray, y: np.ndarray, values: np.ndarray, limit: float) -> Any:
    """(y, x) values from −limit to limit. Clear falls are blue and, to be told apart in grey, outlined by dashes."""
    levels = np.linspace(-limit, limit, 12)
    filled = axes.contourf(x, y, values, levels, cmap="RdBu_r", extend="both")
    axes.contour(x, y, values, levels[0:5:2], colors="black", linewidths=0.4, linestyles="dashed")
    return filled


def colour_bar(figure: Figure, shown: Any, axes: Any, label: str, **options: Any) -> None:
    """With round ticks, whatever the levels."""
    low, high = shown.get_clim()
    ticks = [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
    figure.colorbar(shown, ax=axes, label=label, ticks=ticks, pad=0.02, **options)


def finish(figure: Figure, name: str, title: str, caption: str) -> Drawn:
    """The same figure gives the same bytes."""
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    svg = io.BytesIO()
    pdf = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=300, metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    return Drawn(name, title, caption, figure.get_figwidth(), svg.getvalue(), pdf.getvalue())
