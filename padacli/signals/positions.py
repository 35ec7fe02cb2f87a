"""Where the electrodes of the 10-05 system lie."""

from collections.abc import Sequence
from functools import cache

import numpy as np

STEP = np.pi / 8  # between neighbours of the 10-10 system, such as Cz and C1


@cache
def positions() -> dict[str, np.ndarray]:
    """Seen from above, x to the right and y to the nose. The distance from Cz is the angle from it in radians."""
    return montage_positions("spherical_1005")


@cache
def montage_positions(kind: str) -> dict[str, np.ndarray]:
    """As `positions`, for the labels of one of MNE's standard montages."""
    from mne.channels import make_standard_montage  # slow to import

    montage = make_standard_montage(kind)
    found = {}
    for name, (x, y, z) in montage.get_positions()["ch_pos"].items():
        azimuth = np.arctan2(y, x)
        from_vertex = np.arctan2(np.hypot(x, y), z)
        found[name] = from_vertex * np.array([np.cos(azimuth), np.sin(azimuth)])
    return found


def known_positions(channels: Sequence[str]) -> tuple[list[int], np.ndarray]:
    """The indices of the channels whose standard names have a position, and those positions as (known, 2)."""
    known = [index for index, name in enumerate(channels) if name in positions()]
    return known, np.reshape([positions()[channels[index]] for index in known], (-1, 2))


def distances_to(sites: Sequence[str], channels: Sequence[str]) -> np.ndarray:
    """From each channel to the nearest of `sites`, in radians; infinite where its position is unknown."""
    known, channel_positions = known_positions(channels)
    _, site_positions = known_positions(sites)
    distances = np.full(len(channels), np.inf)
    distances[known] = np.linalg.norm(channel_positions[:, None] - site_positions, axis=-1).min(1)
    return distances


def interpolation(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(targets, sources) weights that interpolate a scalp field from one set of positions to another."""
    from scipy.interpolate import RBFInterpolator  # slow to import

    return RBFInterpolator(sources, np.eye(len(sources)), kernel="linear", smoothing=1e-9)(targets)
