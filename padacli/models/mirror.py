"""The head's symmetry: with its hemispheres swapped, a left-hand trial looks like a right-hand one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_PAIRED_SHARE = 0.8
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l", "lh": "rh", "rh": "lh"}
_SIDE = re.compile(r"left|right|(?<![a-z])[lr]h?(?![a-z])")


class Mirror(NamedTuple):
    """For each channel and class, the index of its opposite."""

    channels: np.ndarray
    classes: np.ndarray


def find_mirror(channels: Sequence[str], classes: Sequence[str]) -> Mirror | None:
    """None unless the names show both the classes and the channels to lie left and right."""
    names = [name.casefold() for name in classes]
    opposites = [_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name) for name in names]
    partners = [_partner(name) for name in channels]
    paired = [index for index, partner in enumerate(partners) if partner in channels]
    if opposites == names or sorted(opposites) != sorted(set(names)) or len(paired) < _PAIRED_SHARE * len(channels):
        return None
    rows = np.arange(len(channels))
    rows[paired] = [channels.index(partners[index]) for index in paired]
    return Mirror(rows, np.array([names.index(name) for name in opposites])) if np.any(np.diff(rows) < 0) else None


def _partner(channel: str) -> str:
    """C3 ↔ C4, and Cz is its own. Empty for a name outside the 10-05 system."""
    parts = re.fullmatch(r"(Fp|AFp?|AFF|[FCTPOI]{1,3})(?:z|([1-9]|10)(h?))", channel)
    if not parts or not parts[2]:
        return channel if parts else ""
    return f"{parts[1]}{int(parts[2]) + (1 if int(parts[2]) % 2 else -1)}{parts[3]}"
