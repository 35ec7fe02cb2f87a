"""Filling one trial's faulty channels from the sound ones.

Per band, the channels are taken as jointly Gaussian with precision P. The faults span directions
M: a channel that is dead or noisy, or the difference of two that are bridged. What lies along them
is a = V Mᵀ P x, with V = (Mᵀ P M)⁻¹, and x − M a is the best prediction from all the rest.

That prediction alone has lost a rank, which a decoder of covariances reads as an extreme trial.
So a fixed noise with the covariance V stands in for what the sound channels cannot tell.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from padacli.cleaning.faults import Faults
from padacli.cleaning.norms import TINY, Norms, geometric_mean, mean_square

_STAND_IN_POWER = 0.8  # of what it replaces: decoders of covariances want all of it, and networks none
_SOUND_POWER = 4.0  # times the usual residual power, up to which a band of a partly noisy channel stays whole
_POP_SECONDS = 0.2
_POP_PEAK = 30.0  # times the usual power of the repair, from which a fault counts as brief
_POP_EDGE = 4.0  # likewise, down to which it reaches


def fill(
    trial: np.ndarray, coefficients: np.ndarray, faults: Faults, norms: Norms, sfreq: float
) -> tuple[np.ndarray, list[int]]:
    """The repaired trial (channels, samples), and the noisy channels that only popped and keep their other samples."""
    n_channels = len(trial)
    lost, directions = _directions(faults, n_channels)
    changed = np.flatnonzero(directions.any(axis=1))
    is_left = np.ones(n_channels, bool)
    is_left[lost] = False
    if not lost or not is_left.any():
        return trial, []

    weighted = directions.T @ norms.precision
    unknown = np.linalg.inv(weighted @ directions)
    estimators = unknown @ weighted
    shapes = np.linalg.cholesky(unknown)
    shapes /= np.linalg.norm(shapes, axis=-1, keepdims=True)
    variances = unknown.diagonal(axis1=1, axis2=2) * norms.residual[:, lost]
    # A bridge's mean has less power than its channels had.
    taken = (directions @ unknown * directions).sum(axis=-1) / norms.covariance.diagonal(axis1=1, axis2=2)
    usual_left = (norms.power * (1 - taken))[:, is_left] + TINY
    # Muscle spoils the high bands only, and a strong rhythm in another is the very signal that is decoded.
    allowance = np.where(np.isin(lost, faults.broadband), 1, _SOUND_POWER) * np.isin(lost, faults.noisy)

    filled = np.zeros((len(changed), trial.shape[-1]))
    for index, band in enumerate(norms.bands):
        if band.start == band.stop:
            continue
        part = coefficients[:, band].astype(np.float64)
        along = estimators[index] @ part
        part[changed] -= directions[changed] @ along
        left = part[is_left]
        # Rhythms wax and wane together, so the stand-in follows this trial's other channels.
        level = geometric_mean(mean_square(left) / usual_left[index], axis=0)
        variance = level * variances[index]
        # Wiener's share: a noisy channel keeps the bands in which it is still mostly signal.
        kept = np.minimum(1, allowance * variance / (mean_square(along) + TINY))
        noise = _unrelated(shapes[index] @ _noise(trial.shape)[: len(lost), band], left)
        size = np.sqrt(_STAND_IN_POWER * variance * (1 - kept) / (mean_square(noise) + TINY))
        filled[:, band] = part[changed] + directions[changed] @ (kept[:, None] * along + size[:, None] * noise)

    repaired = trial.copy()
    repaired[changed] = norms.signals(filled)
    popped = _keep_around_pops(trial, repaired, faults.noisy, sfreq)
    return repaired, popped


def _directions(faults: Faults, n_channels: int) -> tuple[list[int], np.ndarray]:
    """A channel to name each lost direction by, and the directions (channels, lost)."""
    lost = faults.dead + faults.noisy + [channel for group in faults.bridged for channel in group[1:]]
    directions = np.eye(n_channels)[:, lost]
    for first, *others in faults.bridged:
        directions[first, [lost.index(channel) for channel in others]] = -1
    return lost, directions


@cache
def _noise(shape: tuple[int, int]) -> np.ndarray:
    """Signs, so its spectrum is flat. RandomState's stream is frozen, so stored models keep their predictions."""
    return np.random.RandomState(0).choice([-1.0, 1.0], shape)


def _unrelated(noise: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Without its chance correlation with the other channels, where these are few enough to leave room."""
    if 4 * len(others) > others.shape[-1]:
        return noise
    products = others @ others.T
    ridge = 1e-6 * products.trace() + TINY
    weights = np.linalg.solve(products + ridge * np.eye(len(others)), others @ noise.T)
    return noise - weights.T @ others


def _keep_around_pops(trial: np.ndarray, repaired: np.ndarray, noisy: list[int], sfreq: float) -> list[int]:
    """Puts the recorded samples back, in place, wherever a brief fault left them alone."""
    if not noisy:
        return []
    width = max(1, round(_POP_SECONDS * sfreq))
    change = trial[noisy].astype(np.float64) - repaired[noisy]
    local = ndimage.uniform_filter1d(change**2, width)
    usual = np.median(local, axis=1, keepdims=True)
    is_brief = local.max(axis=1) > _POP_PEAK * usual[:, 0]
    is_brief &= usual[:, 0] < _POP_EDGE * mean_square(repaired[noisy])
    is_struck = ndimage.maximum_filter1d(local > _POP_EDGE * usual, width)
    share = ndimage.uniform_filter1d(is_struck.astype(np.float64), width)
    repaired[noisy] += is_brief[:, None] * (1 - share) * change
    return np.compress(is_brief, noisy).tolist()
