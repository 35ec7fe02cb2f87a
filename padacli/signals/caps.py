"""Any cap: where its electrodes lie, and which of them stand for a pretrained model's sites."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from padacli.errors import PadaError, listing
from padacli.signals.channels import channel_key, parse_site
from padacli.signals.positions import STEP, montage_positions, positions

HAND_AREAS = ("C3", "C4")

_MOTOR_STRIP = ("C3", "Cz", "C4")
_MOST_ELECTRODES = 24  # a dozen trials cannot align more, and more decoded no better
_REACH = 1.55 * STEP  # of a site; FC5 and CP1 still stand for C3, while F3, T7 and Cz do not
_EQUALLY_NEAR = 0.15 * STEP
_CLOSEST = 0.7 * STEP  # between the electrodes kept of a dense cap
# Caps that number their electrodes, each before the larger ones that repeat its labels.
_NUMBERED_CAPS = (
    *("biosemi128", "biosemi160", "biosemi256"),
    *("GSN-HydroCel-32", "GSN-HydroCel-65_1.0", "GSN-HydroCel-129", "GSN-HydroCel-257"),
)
_PRESENT = 0.8  # of a numbered cap's labels


def cap_positions(channels: Sequence[str]) -> np.ndarray:
    """(channels, 2) as in `positions`; NaN where a name says nothing of its place."""
    return _cap_positions(tuple(channels)).copy()


def motor_electrodes(channels: Sequence[str], sites: Sequence[str]) -> list[str]:
    """All of a small cap. Of a larger one, those at the sites and then those nearest to the motor strip."""
    places = cap_positions(channels)
    weights = site_weights(places, sites)
    for site in HAND_AREAS:
        if site in sites and not weights[sites.index(site)].any():
            raise PadaError(
                f"has no electrode at or next to {site} among {listing(channels)}; "
                "this model needs one over each motor cortex, under a 10-05 name"
            )
    if len(channels) <= _MOST_ELECTRODES:
        return list(channels)
    partners = mirror_partners(places)
    distances = np.where(weights, _distances(cap_positions(sites), places), np.inf)
    kept = set(distances.argmin(1)[weights.any(1)].tolist())
    for row in np.argsort(motor_distances(places), kind="stable"):
        pair = {row, partners[row]}
        nearest = np.linalg.norm(places[list(kept)] - places[row], axis=1).min()
        if nearest >= _CLOSEST and len(kept | pair) <= _MOST_ELECTRODES:
            kept |= pair
    return [channels[row] for row in sorted(kept)]


def site_weights(places: np.ndarray, sites: Sequence[str]) -> np.ndarray:
    """(sites, electrodes): each site is its nearest electrode, or the mix of equally near ones, or else empty.

    Rows have unit length, which keeps aligned channels at their variance.
    """
    distances = _distances(cap_positions(sites), places)
    weights = np.zeros(distances.shape)
    order = sorted(range(len(sites)), key=lambda row: (sites[row] not in HAND_AREAS, distances[row].min()))
    for row in order:
        free = np.where(weights.any(0), np.inf, distances[row])
        weights[row] = free <= min(free.min() + _EQUALLY_NEAR, _REACH)
    return weights / np.sqrt(weights.sum(1, keepdims=True).clip(1))


def mirror_partners(places: np.ndarray) -> np.ndarray:
    """For each position, the index of its opposite on the other hemisphere; its own where it has none."""
    distances = _distances(places * [-1, 1], places)
    own = np.arange(len(places))
    nearest = distances.argmin(1)
    paired = (nearest[nearest] == own) & (distances.min(1) < STEP / 2)
    return np.where(paired, nearest, own)


def motor_distances(places: np.ndarray) -> np.ndarray:
    """From each position to the nearest of C3, Cz and C4, in radians; infinite where it is unknown."""
    return _distances(places, cap_positions(_MOTOR_STRIP)).min(1)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.linalg.norm(first[:, None] - second, axis=-1), nan=np.inf)


@cache
def _cap_positions(channels: tuple[str, ...]) -> np.ndarray:
    keys = [channel_key(name) for name in channels]
    if not all(name in positions() for name in channels):
        for montage in _NUMBERED_CAPS:
            labelled = {name.casefold(): place for name, place in montage_positions(montage).items()}
            if set(keys) <= {*labelled, "vref"} and len(keys) >= _PRESENT * len(labelled):
                return np.array([labelled.get(key, np.zeros(2)) for key in keys])
    return np.array([_named_position(name) for name in channels])


def _named_position(name: str) -> np.ndarray:
    """A derivation such as FC3-CP3 lies between its ends, and one to a distant reference at its first."""
    if name.endswith("(BioSemi)"):
        return np.full(2, np.nan)
    words = [parse_site(word) for word in re.split(r"[^A-Za-z0-9]+", name)]
    ends = [positions()[site.name] for site in words if site and site.name in positions()]
    if not ends:
        return np.full(2, np.nan)
    one_side = ends[0][0] * ends[-1][0] > 1e-6
    return (ends[0] + ends[-1]) / 2 if one_side else ends[0]
