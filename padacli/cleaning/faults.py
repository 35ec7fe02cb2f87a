"""Which channels of one trial are faulty, judged against the training trials' norms."""

from dataclasses import dataclass

import numpy as np

from padacli.cleaning.norms import TINY, Norms, band_powers, electrical_distances, geometric_mean, residual_powers

_DEAD = 0.01  # of the usual power
_BRIDGED = 0.1  # of the usual electrical distance
_ALWAYS_BRIDGED = 1e-3  # a usual distance under this has nothing left to lose
_SWAMPED = 6.0  # times the usual power
_RAISED = 1.5  # times the usual power
_BROADBAND = 3.0  # times the usual residual power, in every band
_HOPELESS = 100.0  # times the usual power, in most channels


@dataclass(frozen=True)
class Faults:
    """Of one trial, as indices of channels. No channel has two faults."""

    dead: list[int]
    bridged: list[list[int]]  # groups that carry one signal
    noisy: list[int]
    broadband: list[int]  # those of the noisy ones that have no sound band left
    hopeless: bool


def find_faults(coefficients: np.ndarray, norms: Norms) -> Faults:
    """coefficients: (channels, samples), from `Norms.coefficients`."""
    n_channels = len(coefficients)
    powers = band_powers(coefficients, norms.bands[1:-1]) + TINY
    is_dead = (powers / norms.power[1:-1]).mean(axis=0) < _DEAD
    dead = np.flatnonzero(is_dead).tolist()
    if len(dead) == n_channels:
        return Faults(dead, [], [], [], hopeless=True)

    rises = powers / norms.highest_power[1:-1]
    # What most channels share, such as a tense day, is no fault of any one of them.
    shared = lower_median(rises[:, ~is_dead]).clip(1)[:, None]
    rises /= shared
    # One artefact that swamps two channels makes them alike too, but a bridge adds no power.
    is_swamped = geometric_mean(rises, axis=0) > _SWAMPED
    bridged = _bridged_groups(coefficients, norms, ~is_dead & ~is_swamped)
    aside = dead + [channel for group in bridged for channel in group]
    noisy, broadband = _noisy_channels(coefficients, norms, rises > _RAISED, is_swamped, shared, aside)

    n_lost = len(dead) + len(noisy) + sum(len(group) - 1 for group in bridged)
    is_wild = shared.mean() > _HOPELESS
    return Faults(dead, bridged, noisy, broadband, hopeless=bool(is_wild or 2 * n_lost > n_channels))


def lower_median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Of two channels the quieter one is trusted."""
    return np.sort(values, axis=-1)[..., (values.shape[-1] - 1) // 2]


def _bridged_groups(coefficients: np.ndarray, norms: Norms, can_be_bridged: np.ndarray) -> list[list[int]]:
    distances = electrical_distances(coefficients, norms.edges)
    is_bridge = (distances < _BRIDGED * norms.distance) & (norms.distance > _ALWAYS_BRIDGED)
    is_bridge &= can_be_bridged & can_be_bridged[:, None]
    groups: list[set[int]] = []
    for pair in np.argwhere(is_bridge).tolist():
        touched = [group for group in groups if not group.isdisjoint(pair)]
        groups = [group for group in groups if group.isdisjoint(pair)]
        groups.append(set(pair).union(*touched))
    return [sorted(group) for group in groups]


def _noisy_channels(
    coefficients: np.ndarray,
    norms: Norms,
    is_raised: np.ndarray,
    is_swamped: np.ndarray,
    shared: np.ndarray,
    aside: list[int],
) -> tuple[list[int], list[int]]:
    """The worst one at a time: a faulty channel also spoils the prediction of its neighbours, until it is set aside."""
    is_left = np.ones(len(coefficients), bool)
    precision = norms.precision[1:-1]
    for channel in aside:
        is_left[channel] = False
        precision = _without(precision, channel)
    noisy: list[int] = []
    broadband: list[int] = []
    while is_left.sum() > 1:
        residuals = residual_powers(coefficients, norms.bands[1:-1], precision) / shared
        excess = residuals / norms.limit[1:-1]
        # Noise in every channel raises all residuals. So a channel must have gained power, or stand apart.
        rises = residuals / norms.residual[1:-1]
        common = lower_median(rises[:, is_left]).clip(1)[:, None]
        is_suspect = is_left & (excess > np.where(is_raised, 1, common))
        is_suspect |= is_left & (geometric_mean(residuals / common, axis=0) > norms.broad_limit)
        residuals[~is_suspect] = 0
        if not residuals.any():
            break
        # Those with that much power of their own are in no doubt, and need not wait their turn.
        worst = np.flatnonzero(is_swamped & residuals.any(axis=0)).tolist() or [int(residuals.max(axis=0).argmax())]
        for channel in worst:
            noisy.append(channel)
            if rises[:, channel].min() > _BROADBAND:
                broadband.append(channel)
            is_left[channel] = False
            precision = _without(precision, channel)
    return noisy, broadband


def _without(precision: np.ndarray, channel: int) -> np.ndarray:
    """The precision (bands, channels, channels) of the other channels alone; its Schur complement."""
    column = precision[:, :, channel]
    reduced = precision - column[:, :, None] * (column / column[:, channel, None])[:, None, :]
    reduced[:, channel] = 0
    reduced[:, :, channel] = 0
    reduced[:, channel, channel] = TINY
    return reduced
