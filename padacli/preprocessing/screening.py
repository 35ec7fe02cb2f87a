"""What of a fold's training side is not worth learning from: channels, and single trials."""

import numpy as np

from padacli.errors import PadaError, listing
from padacli.signals.trials import HOPELESS, REJECTED, Faults, Trials
from padacli.steps.flat_channels import is_flat, trial_sd

_SOUND_SHARE = 0.6  # of the training trials; with fewer, a channel's faults would pass for its norm
_NOISY = 6.0  # times the median channel's SD
_UNRELATED = 0.4  # highest correlation with another channel; blinks are large too, but shared
_FEWEST_TO_COMPARE = 3  # channels
_MOST_TRIALS = 30
_OTHER_UNIT = 1000.0


def unusable_channels(train: Trials, scalp: list[str], find_noisy: bool) -> dict[str, str]:
    """The scalp channels that are flat, or nothing but noise, in too many training trials: name → reason."""
    X = train.pick(scalp).X
    sd = trial_sd(X)
    usual = np.median(sd, axis=0)
    typical = np.median(usual[usual > 0]) if usual.any() else np.inf
    reasons = {}
    for row, name in enumerate(scalp):
        if np.mean(~is_flat(sd[:, row], typical)) < _SOUND_SHARE:
            reasons[name] = "flat"
        elif find_noisy and len(scalp) >= _FEWEST_TO_COMPARE:
            loud = np.flatnonzero(sd[:, row] > _NOISY * typical)
            if len(loud) > (1 - _SOUND_SHARE) * len(X) and _correlation(X, sd, loud, row) < _UNRELATED:
                reasons[name] = "noisy"
    return reasons


def mark_rejected(trials: Trials, scalp: list[str], reject: float | None) -> Trials:
    """Names in `faults` the channels whose peak-to-peak amplitude is above `reject`, in the trials' unit."""
    if reject is None:
        return trials
    is_over = np.ptp(trials.pick(scalp).X, axis=-1) > reject
    faults: list[Faults] = [{REJECTED: np.compress(row, scalp).tolist()} if row.any() else {} for row in is_over]
    return trials.with_faults(faults)


def check_reject(train: Trials, scalp: list[str], reject: float | None) -> None:
    """Refuses a limit that is clearly in another unit than the trials."""
    if reject is None:
        return
    usual = np.median(np.ptp(train.pick(scalp).X, axis=-1))
    if not usual < reject < _OTHER_UNIT * usual:
        raise PadaError(
            f"reject is {reject:g}, but a channel usually spans {usual:.2g} in a trial; "
            "give it in the recording's unit, as 150e-6 for 150 µV in volts"
        )


def without_hopeless(train: Trials) -> tuple[Trials, dict[str, str]]:
    """The training trials that can be learnt from, and the others as id → reason."""
    dropped = {}
    for name, faults in zip(train.ids, train.faults, strict=False):
        if REJECTED in faults:
            dropped[name] = "above reject"
        elif HOPELESS in faults:
            dropped[name] = "beyond repair"
    if not dropped:
        return train, {}
    kept = train.select(np.array([name not in dropped for name in train.ids]))
    absent = [name for label, name in enumerate(train.classes) if label not in kept.y]
    if absent:
        causes = " or ".join(sorted(set(dropped.values())))
        raise PadaError(f"every training trial of {listing(absent)} is {causes}; check the recording and the settings")
    return kept, dropped


def _correlation(X: np.ndarray, sd: np.ndarray, trials: np.ndarray, row: int) -> float:
    """Of a channel with the one most like it, as the median over some of these trials."""
    few = trials[:_MOST_TRIALS]
    centred = X[few] - X[few].mean(axis=-1, keepdims=True, dtype=np.float64)
    products = np.einsum("tcs,ts->tc", centred, centred[:, row]) / X.shape[-1]
    correlations = np.median(products / (sd[few] * sd[few, row, None] + np.finfo(float).tiny), axis=0)
    return float(np.abs(np.delete(correlations, row)).max())
