"""Three cheap decoders that should only guess: from the eyes, from before the cue, and from the order of the trials.

They are fitted and scored on each fold's own split, and nothing of them reaches a model.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from padacli.epoching.cues import Epoch
from padacli.signals.recording import Recording
from padacli.signals.time_order import is_blocked
from padacli.storage.dataset import BEFORE_CUE, EYES, TRIAL_ORDER

_BINS = 32  # per trial, at most
_SHORTEST_BIN = 0.125  # seconds; what is faster than 4 Hz averages out
_BEFORE_CUE_SECONDS = 1.0  # more would reach the last trial's imagery in some designs
_BEFORE_CUE_BANDS = (2, 8, 14, 31)  # edges in Hz
_RIDGE = 0.5  # per feature
_FEWEST_TRIALS = 4


def add_control_features(epochs: Sequence[Epoch], recording: Recording, signals: np.ndarray) -> None:
    """Give each epoch its `slow` and `before_cue`, from the unfiltered `signals` (channels, samples).

    A zero-phase filter would spread the response to the cue backward.
    """
    length = round(_BEFORE_CUE_SECONDS * recording.sfreq)
    taper = np.hanning(length + 2)[1:-1].astype(np.float32)
    edges = [hz for hz in _BEFORE_CUE_BANDS if hz <= length // 2]
    breaks = np.sort(recording.breaks)
    for epoch in epochs:
        start, stop = epoch.span
        n_bins = int(np.clip((stop - start) / recording.sfreq / _SHORTEST_BIN + 0.25, 1, _BINS))
        width = max(1, (stop - start) // n_bins)
        slow = signals[:, start : start + n_bins * width].reshape(len(signals), -1, width).mean(axis=-1)
        epoch.slow = slow - slow.mean(axis=1, keepdims=True)

        end = min(start, epoch.cue)
        is_whole = breaks.searchsorted(end - length, "right") == breaks.searchsorted(start, "right")
        if end >= length and is_whole and len(edges) > 1:
            before = signals[:, end - length : end]
            spectrum = np.abs(fft.rfft((before - before.mean(axis=1, keepdims=True)) * taper))
            sizes = np.add.reduceat(spectrum, edges, axis=1)[:, :-1]
            epoch.before_cue = sizes if np.isfinite(sizes).all() else None


def control_confusions(
    epochs: Sequence[Epoch], train: np.ndarray, test: np.ndarray, eyes: list[str], scalp: list[str]
) -> dict[str, list[list[int]]]:
    """Each control's counts (true class, predicted class) over the test trials, for those that the data allow."""
    if not len(test):
        return {}
    labels = np.array([epoch.label for epoch in epochs])
    guesses = {TRIAL_ORDER: (test, labels[_nearest_in_time(epochs, labels, train, test)])}
    features = {
        EYES: [_eye_features(epoch, eyes) for epoch in epochs],
        BEFORE_CUE: [_before_cue_features(epoch, scalp) for epoch in epochs],
    }
    for name, rows in features.items():
        width = max(map(len, rows))
        is_usable = np.array([0 < len(row) == width for row in rows])
        fitted = train[is_usable[train]]
        scored = test[is_usable[test]]
        if min(len(fitted), len(scored)) >= _FEWEST_TRIALS:
            known = np.array([rows[index] for index in fitted])
            new = np.array([rows[index] for index in scored])
            guesses[name] = (scored, _ridge_classes(known, labels[fitted], new))
    confusions = {}
    for name, (scored, predicted) in guesses.items():
        counts = np.zeros((labels.max() + 1, labels.max() + 1), int)
        np.add.at(counts, (labels[scored], predicted), 1)
        confusions[name] = counts.tolist()
    return confusions


def _nearest_in_time(epochs: Sequence[Epoch], labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """For each test trial, the training trial next to it in the order of recording.

    Blocks that come in the same order in every run share the drift within a run. So where whole runs
    of blocks are tested, it is the training trial at the nearest place in its own run.
    """
    recordings = np.array([epoch.recording for epoch in epochs])
    times = np.arange(len(epochs), dtype=float)
    if not np.isin(recordings[test], recordings[train]).any() and is_blocked(labels):
        for recording in np.unique(recordings):
            is_own = recordings == recording
            times[is_own] = np.linspace(0, 1, is_own.sum())
    ordered = train[np.argsort(times[train], kind="stable")]
    following = times[ordered].searchsorted(times[test])
    later = ordered[following.clip(max=len(train) - 1)]
    earlier = ordered[(following - 1).clip(0)]
    return np.where(np.abs(times[later] - times[test]) < np.abs(times[test] - times[earlier]), later, earlier)


def _eye_features(epoch: Epoch, eyes: list[str]) -> np.ndarray:
    if not eyes:
        return np.empty(0)
    slow = epoch.unit_factor * epoch.slow[[epoch.channels.index(name) for name in eyes]]
    # Blinks are common to these channels, and hide a glance to one side.
    return np.concatenate([slow, slow - slow.mean(axis=0)]).ravel()


def _before_cue_features(epoch: Epoch, scalp: list[str]) -> np.ndarray:
    if epoch.before_cue is None:
        return np.empty(0)
    sizes = epoch.unit_factor * epoch.before_cue[[epoch.channels.index(name) for name in scalp]]
    return np.log(sizes.astype(np.float64) + 1e-30).ravel()


def _ridge_classes(known: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Ridge regression on robust z-scores (trials, features). scikit-learn's import would take longer than all this."""
    centre = np.median(known, axis=0)
    spread = 1.5 * np.median(np.abs(known - centre), axis=0, keepdims=True).astype(np.float64) + 1e-30
    known = ((known - centre) / spread).clip(-3, 3)
    new = ((new - centre) / spread).clip(-3, 3) - known.mean(axis=0)
    known -= known.mean(axis=0)
    classes, indices = np.unique(labels, return_inverse=True)
    targets = np.eye(len(classes))[indices]
    targets = targets / targets.mean(axis=0) - 1  # every class weighs the same
    ridge = _RIDGE * known.shape[1]
    if len(known) < known.shape[1]:
        weights = known.T @ np.linalg.solve(known @ known.T + ridge * np.eye(len(known)), targets)
    else:
        weights = np.linalg.solve(known.T @ known + ridge * np.eye(known.shape[1]), known.T @ targets)
    return classes[(new @ weights).argmax(axis=1)]
