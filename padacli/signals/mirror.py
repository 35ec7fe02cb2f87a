"""The head's symmetry: with its hemispheres swapped, a left-hand trial looks like a right-hand one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padacli.signals.channels import mirrored

_PAIRED_SHARE = 0.8
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l", "lh": "rh", "rh": "lh"}
_SIDE = re.compile(r"left|right|(?<![a-z])[lr]h?(?![a-z])")
# An arm counts only as "left arm": "arm left" is where it goes.
_LIMB = re.compile(r"hand|fist|finger|thumb|wrist|elbow|foot|feet|(?<![a-z])leg|(left|right)[^a-z]*arm")
_DIRECTION = re.compile(r"reach|toward|atten[dt]|cursor|(?<![a-z])to(?![a-z])")
_USUAL_WORDS = re.compile(
    r"imag[a-z]*|motor|execut[a-z]*|class|cue|both|hands?|fists?|foot|feet|legs?|tongue|rest(ing)?|relax|idle"
    r"|baseline|neutral|none|mi|[^a-z]"
)


class Mirror(NamedTuple):
    """For each channel and class, the index of its opposite."""

    channels: np.ndarray
    classes: np.ndarray

    def trials(self, X: np.ndarray) -> np.ndarray:
        """(trials, channels, samples) with the hemispheres swapped."""
        return X[:, self.channels]

    def with_mirror_images(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trials and their labels, followed by their mirror images and the opposite labels."""
        return np.concatenate([X, self.trials(X)]), np.concatenate([y, self.classes[y]])


def find_mirror(channels: Sequence[str], classes: Sequence[str]) -> Mirror | None:
    """None unless the names show the classes to be left and right limbs, and the channels to lie on both sides."""
    names = [name.casefold() for name in classes]
    opposites = [_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name) for name in names]
    if opposites == names or sorted(opposites) != sorted(set(names)) or not _are_limbs(names):
        return None
    row_of: dict[str | None, int] = {name: row for row, name in enumerate(channels)}
    paired = [name for name in channels if mirrored(name) in row_of]
    rows = np.array([row_of.get(mirrored(name), row) for row, name in enumerate(channels)])
    if len(paired) < _PAIRED_SHARE * len(channels) or np.array_equal(rows, np.arange(len(rows))):
        return None
    return Mirror(rows, np.array([names.index(name) for name in opposites]))


def _are_limbs(names: Sequence[str]) -> bool:
    """A bare left and right are taken for hands, unless any other word suggests directions, speech or attention."""
    sided = [name for name in names if _SIDE.search(name)]
    if all(_LIMB.search(name) and not _DIRECTION.search(name) for name in sided):
        return True
    return not any(_USUAL_WORDS.sub("", _SIDE.sub("", name)) for name in names)
