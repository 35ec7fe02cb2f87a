"""ICA against eye movement."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError
from padacli.settings.preprocess import PreprocessSettings

_FEWEST_CHANNELS = 4
_MOST_SAMPLES = 30_000  # ample for 20 components
_BLINK_PROXIES = (("Fp1", "Fp2", "Fpz"), ("AF7", "AF8", "AF3", "AF4", "AFz"))
_SACCADE_PROXIES = (("F7", "F8"), ("AF7", "AF8"))


@dataclass(frozen=True)
class Cleaning:
    matrix: np.ndarray  # (channels, channels); cleaned = matrix @ signals
    patterns: np.ndarray  # (components, channels), strongest component first
    scores: np.ndarray  # each component's highest correlation with an eye signal
    removed: list[int]
    note: str


def no_cleaning(n_channels: int, note: str) -> Cleaning:
    return Cleaning(np.eye(n_channels), np.empty((0, n_channels)), np.empty(0), [], note)


def eye_signals(eye: Mapping[str, np.ndarray], scalp: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The eye channels that work or, without any, what frontal channels show of blinks and saccades."""
    found = {name: values for name, values in eye.items() if values.any()}
    if found:
        return found
    for group in _BLINK_PROXIES:
        if names := [name for name in group if name in scalp]:
            found["+".join(names) + " (frontal proxy)"] = np.mean([scalp[name] for name in names], axis=0)
            break
    for left, right in _SACCADE_PROXIES:
        if found and left in scalp and right in scalp:
            found[f"{left}-{right} (frontal proxy)"] = scalp[left] - scalp[right]
            break
    return found


def fit_cleaning(
    signals: np.ndarray,
    eyes: Mapping[str, np.ndarray],
    settings: PreprocessSettings,
    chosen: Sequence[int] | None,
    seed: int,
) -> Cleaning:
    """signals: (channels, samples) of the training trials. `chosen` overrides which components go."""
    if len(signals) < _FEWEST_CHANNELS:
        return no_cleaning(len(signals), f"ICA skipped: {len(signals)} channels are too few")
    if not eyes and chosen is None:
        return no_cleaning(len(signals), "ICA skipped: no eye channel and no frontal channel")
    thin = slice(None, None, -(-signals.shape[1] // _MOST_SAMPLES))
    centred = signals[:, thin] - signals[:, thin].mean(1, keepdims=True, dtype=np.float64)
    whitening, colouring = _principal_axes(centred, settings.ica_components)
    white, count = whitening @ centred, len(whitening)
    if count < 2:
        return no_cleaning(len(signals), "ICA skipped: the channels hold a single signal")
    rotation = _separate(white, seed)
    rotation = rotation[np.argsort(-np.linalg.norm(colouring @ rotation.T, axis=0))]
    scores = np.zeros(count)
    if eyes:
        scores = np.abs(np.corrcoef(rotation @ white, [eye[thin] for eye in eyes.values()])[:count, count:]).max(1)
    if chosen is None:
        best = np.argsort(-scores)[: min(settings.ica_most_removed, count - 1)]
        chosen = best[scores[best] >= settings.ica_threshold].tolist()
    elif max(chosen, default=0) >= count:
        raise PadaError(f"ica_remove names component {max(chosen)}, but they are numbered 0 to {count - 1}")
    removed = sorted(set(chosen))
    span = np.linalg.qr(np.reshape([_settle(rotation[index], white) for index in removed], (-1, count)).T).Q
    matrix = np.eye(len(signals)) - colouring @ span @ span.T @ whitening
    return Cleaning(matrix, rotation @ colouring.T, scores, removed, f"ICA against {', '.join(eyes) or 'nothing'}")


def _principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whitening (components, channels) and its inverse, within the data's rank."""
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    kept = np.flatnonzero(variances > 1e-8 * variances[-1])[::-1][:most]
    axes, deviations = axes[:, kept], np.sqrt(variances[kept])
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(kept))])  # the same start whatever the unit
    return (axes / deviations).T, axes * deviations


def _separate(white: np.ndarray, seed: int) -> np.ndarray:
    """The rotation whose rows give independent components."""
    from picard import picard  # slow to import, and many studies never get here

    # Eye components stand out in the first iterations; near-Gaussian ones may never converge, and need not.
    with warnings.catch_warnings(action="ignore"):
        options = {"ortho": True, "extended": True, "whiten": False, "max_iter": 100, "tol": 1e-3}
        return picard(white, random_state=seed % 2**32, **options)[1]


def _settle(start: np.ndarray, white: np.ndarray) -> np.ndarray:
    """One component at its own optimum, by FastICA's fixed-point rule.

    In the joint fit it is tilted by wherever the near-Gaussian components happen to stop, so that
    rounding in the input would change the cleaned signal by microvolts.
    """
    direction = start
    for _ in range(50):
        squashed = np.tanh(direction @ white)
        previous, direction = direction, white @ squashed / len(squashed) - np.mean(1 - squashed**2) * direction
        direction /= np.linalg.norm(direction) * np.sign(direction @ previous)
        if np.linalg.norm(direction - previous) < 1e-6:
            return direction if direction @ start > 0.9 else start
    return start
