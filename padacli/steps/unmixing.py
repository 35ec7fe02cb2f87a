"""The way back from a dataset's trials to the recorded channels, where a fault of one electrode belongs.

The reference and ICA each take away a few signals. With those kept beside the trials, nothing is lost.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.ica import Ica
from padacli.steps.reference import Reference

_NOTHING = 1e-7  # of the largest singular value


class Removed(NamedTuple):
    patterns: np.ndarray  # (recorded channels, signals)
    signals: np.ndarray  # (trials, signals, samples)


def removed_from(recorded: Trials, reference: Reference, ica: Ica) -> Removed:
    """What these two steps take away from the trials that enter the first."""
    _, sizes, directions = np.linalg.svd(ica.cleaning @ reference.montage)
    unseen = directions[np.sum(sizes > _NOTHING * sizes[0]) :].astype(np.float32)
    return Removed(unseen.T, unseen @ recorded.X)


def as_recorded(stored: Trials, removed: Removed | None, channels: list[str], reference: Reference, ica: Ica) -> Trials:
    """Undoes the z-score, ICA and the reference."""
    assert stored.mean is not None and stored.std is not None, "a dataset's trials are z-scored"
    cleaned = stored.X * stored.std[:, None].astype(np.float32) + stored.mean[:, None].astype(np.float32)
    X = np.linalg.pinv(ica.cleaning @ reference.montage, _NOTHING).astype(np.float32) @ cleaned
    if removed is not None:
        X += removed.patterns @ removed.signals
    return replace(stored, X=X, channels=channels, mean=None, std=None)
