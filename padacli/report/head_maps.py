"""Scalp maps with electrodes. Any number of heads share one image, so that a large cohort is drawn quickly."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from padacli.signals.positions import interpolation, known_positions

Head = Mapping[str, float]  # channel → value

_FEWEST_ELECTRODES = 4
_RIM = np.pi / 2  # radians from the vertex to the nasion and the ears; more if electrodes lie lower
_REACH = 0.75  # radians from an electrode, beyond which the map fades
_CELL = 2.5  # the side of a head's square, in head radii
_MOST_NAMED = 32  # electrodes


def can_map(head: Head) -> bool:
    """Whether enough of the channels have known positions."""
    return len(known_positions(list(head))[0]) >= _FEWEST_ELECTRODES


def draw_heads(axes: Any, heads: Mapping[str, Head], columns: int, signed: bool = False, **colours: Any) -> Any:
    """Heads by title, in rows, nose up. Returns the image, for a colour bar. A lone head's electrodes are named.

    `signed` maps outline their negative part with dashes.
    """
    rows = math.ceil(len(heads) / columns)
    pixels = 96 if len(heads) <= 12 else 40
    field = np.full((rows * pixels, columns * pixels), np.nan)
    opacity = np.zeros_like(field)
    outlines = []
    noses = []
    electrodes = []
    for index, (title, head) in enumerate(heads.items()):
        row, column = divmod(index, columns)
        known, positions, weights, nearness = _layout(tuple(head), pixels)
        square = np.s_[row * pixels : (row + 1) * pixels, column * pixels : (column + 1) * pixels]
        field[square] = (weights @ np.array(list(head.values()))[known]).reshape(pixels, pixels)
        opacity[square] = nearness
        centre = _CELL * np.array([column + 0.5, -row - 0.5])
        shift = Affine2D().translate(*centre)
        outlines.append(Path.unit_circle().transformed(shift))
        noses.append(Path([(-0.14, 0.99), (0, 1.14), (0.14, 0.99)]).transformed(shift))
        electrodes.append(centre + positions)
        axes.text(centre[0], centre[1] - 1.05, title, ha="center", va="top", size=7 if columns <= 8 else 5)

    extent = (0, columns * _CELL, -rows * _CELL, 0)
    outline = axes.add_patch(PathPatch(Path.make_compound_path(*outlines), fill=False, lw=0.6, zorder=3))
    axes.add_patch(PathPatch(Path.make_compound_path(*noses), fill=False, lw=0.6))
    image = axes.imshow(field, alpha=opacity, extent=extent, interpolation="none", **colours)
    image.set_clip_path(outline)
    if signed:
        levels = colours["vmin"] * np.array([0.75, 0.25])
        near = np.where(opacity > 0.5, field, np.nan)
        lines = axes.contour(near, levels, extent=extent, origin="upper", colors="k", linewidths=0.4, linestyles="--")
        lines.set_clip_path(outline)
    size = 2.6 if columns == 1 else 1.8 if columns <= 8 else 1.0
    axes.plot(*np.vstack(electrodes).T, "o", ms=size, mfc="black", mec="white", mew=size / 8)
    if len(heads) == 1:
        _name_electrodes(axes, next(iter(heads.values())), electrodes[0])
    axes.set(xlim=extent[:2], ylim=(extent[2] - 0.15, 0))
    axes.set_axis_off()
    return image


def _name_electrodes(axes: Any, head: Head, points: np.ndarray) -> None:
    """All of a few, or else the strongest."""
    names = [list(head)[index] for index in known_positions(list(head))[0]]
    named = names if len(names) <= _MOST_NAMED else sorted(names, key=head.__getitem__)[-5:]
    halo = [withStroke(linewidth=1.2, foreground="white")]
    for name, (x, y) in zip(names, points, strict=True):
        if name in named:
            axes.text(x, y + 0.04, name, ha="center", va="bottom", size=5.5, path_effects=halo, zorder=4)


@cache
def _layout(channels: tuple[str, ...], pixels: int) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
    """The channels with a position, those in head radii, (pixels², known) weights, and the map's opacity."""
    known, positions = known_positions(channels)
    rim = max(_RIM, 1.03 * np.linalg.norm(positions, axis=1).max())
    axis = ((np.arange(pixels) + 0.5) / pixels - 0.5) * _CELL * rim
    grid = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    distance = np.linalg.norm(grid[:, None] - positions, axis=-1).min(1)
    nearness = ((_REACH - distance) / 0.15 + 0.5).clip(0, 1).reshape(pixels, pixels)
    return known, positions / rim, interpolation(positions, grid), nearness
