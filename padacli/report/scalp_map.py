"""Scalp maps as small inline images. A Matplotlib figure each would take minutes for a large cohort."""

import base64
import io
from functools import cache

import numpy as np
from matplotlib import colormaps
from PIL import Image

from padacli.signals.positions import interpolation, known_positions

_PIXELS = 32
_SHADES = 63
_RIM = 1.85  # radians from the vertex, just past the lowest row of electrodes


def scalp_field(channels: tuple[str, ...], values: np.ndarray) -> np.ndarray | None:
    """A square image, nose up, with +1 at the strongest pole; None where too few channels have known places."""
    known, weights = _grid_weights(channels)
    if weights is None:
        return None
    shown = values[known]
    return (weights @ shown / shown[np.abs(shown).argmax()]).clip(-1, 1).reshape(_PIXELS, _PIXELS)


def scalp_map(channels: tuple[str, ...], values: np.ndarray) -> str | None:
    """The field as a PNG data URI."""
    field = scalp_field(channels, values)
    if field is None:
        return None
    image = Image.fromarray(np.rint((field + 1) / 2 * (_SHADES - 1)).astype(np.uint8))
    image.putpalette(_palette())
    content = io.BytesIO()
    image.save(content, "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


@cache
def _palette() -> bytes:
    return colormaps["RdBu_r"](np.linspace(0, 1, _SHADES), bytes=True)[:, :3].tobytes()


@cache
def _grid_weights(channels: tuple[str, ...]) -> tuple[list[int], np.ndarray | None]:
    known, places = known_positions(channels)
    axis = np.linspace(-_RIM, _RIM, _PIXELS)
    grid = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    return known, interpolation(places, grid) if len(known) >= 4 else None
