"""Scalp maps as small inline images. A Matplotlib figure each would take minutes for a large cohort."""

import base64
import io
from functools import cache

import mne
import numpy as np
from matplotlib import colormaps
from PIL import Image
from scipy.interpolate import RBFInterpolator

_PIXELS = 32
_SHADES = 63
_RIM = 1.85  # radians from the vertex, just past the lowest row of electrodes


def scalp_map(channels: tuple[str, ...], values: np.ndarray) -> str | None:
    """A PNG data URI, nose up and red for the strongest pole; None where too few channels have known places."""
    known, weights = _interpolation(channels)
    if weights is None:
        return None
    shown = values[known]
    field = (weights @ shown / shown[np.abs(shown).argmax()]).clip(-1, 1).reshape(_PIXELS, _PIXELS)
    image = Image.fromarray(np.rint((field + 1) / 2 * (_SHADES - 1)).astype(np.uint8))
    image.putpalette(_palette())
    content = io.BytesIO()
    image.save(content, "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


@cache
def _palette() -> bytes:
    return colormaps["RdBu_r"](np.linspace(0, 1, _SHADES), bytes=True)[:, :3].tobytes()


@cache
def _places() -> dict[str, np.ndarray]:
    """Seen from above, with the distance from the centre proportional to the angle from the vertex."""
    places = {}
    for name, (x, y, z) in mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"].items():
        azimuth = np.arctan2(y, x)
        places[name] = np.arctan2(np.hypot(x, y), z) / _RIM * np.array([np.cos(azimuth), np.sin(azimuth)])
    return places


@cache
def _interpolation(channels: tuple[str, ...]) -> tuple[list[int], np.ndarray | None]:
    known = [index for index, name in enumerate(channels) if name in _places()]
    if len(known) < 4:
        return known, None
    axis = np.linspace(-1, 1, _PIXELS)
    grid = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    places = [_places()[channels[index]] for index in known]
    return known, RBFInterpolator(places, np.eye(len(known)), kernel="linear", smoothing=1e-6)(grid)
