"""ICA against eye movement."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from padacli.errors import PadaError
from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt

_FEWEST_CHANNELS = 4
_MOST_SAMPLES = 30_000  # ample for 20 components
_BLINK_PROXIES = (("Fp1", "Fp2", "Fpz"), ("AF7", "AF8", "AF3", "AF4", "AFz"))
_SACCADE_PROXIES = (("F7", "F8"), ("AF7", "AF8"))


@dataclass(frozen=True)
class Components:
    """What ICA found, for the user to check."""

    note: str
    patterns: np.ndarray  # (components, channels), strongest component first
    scores: np.ndarray = learnt()  # each component's highest correlation with an eye signal
    removed: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Ica(Step):
    eyes: list[str]  # the rows of the training trials that are eye signals, not channels to clean
    most_components: int  # 0 turns ICA off
    threshold: float  # correlation with an eye signal from which a component is removed
    most_removed: int
    chosen: list[int] | None  # components to remove instead of those found
    seed: int
    cleaning: np.ndarray = learnt()  # (channels, channels)
    found: Components = field(init=False)

    def fit(self, data: Trials) -> Self:
        """Learn the projection that removes the eye components, from trials high-passed at about 1 Hz."""
        channels = [name for name in data.channels if name not in self.eyes]
        self.cleaning = np.eye(len(channels))
        self.found = Components(self._why_skipped(len(channels)), np.empty((0, len(channels))))
        if not self.found.note:
            rows = np.hstack(list(data.pick(channels + self.eyes).X))
            rows = rows[:, :: -(-rows.shape[1] // _MOST_SAMPLES)].astype(np.float64)
            self._decompose(rows[: len(channels)], rows[len(channels) :])
        return self

    def transform(self, data: Trials) -> Trials:
        """cleaning · X"""
        if np.array_equal(self.cleaning, np.eye(len(self.cleaning))):
            return data
        return data.with_samples(self.cleaning.astype(np.float32) @ data.X)

    def _why_skipped(self, n_channels: int) -> str:
        if not self.most_components:
            return "ICA off"
        if n_channels < _FEWEST_CHANNELS:
            return f"ICA skipped: {n_channels} channels are too few"
        if not self.eyes and self.chosen is None:
            return "ICA skipped: no eye channel and no frontal channel"
        return ""

    def _decompose(self, signals: np.ndarray, eyes: np.ndarray) -> None:
        """Both are (rows, samples)."""
        centred = signals - signals.mean(1, keepdims=True)
        whitening, colouring = _principal_axes(centred, self.most_components)
        count = len(whitening)
        if count < 2:
            self.found = Components("ICA skipped: the channels hold a single signal", self.found.patterns)
            return
        white = whitening @ centred
        rotation = _separate(white, self.seed)
        rotation = rotation[np.argsort(-np.linalg.norm(colouring @ rotation.T, axis=0))]
        scores = np.zeros(count)
        if len(eyes):
            scores = np.abs(np.corrcoef(rotation @ white, eyes)[:count, count:]).max(1)
        removed = self._to_remove(scores)
        directions = np.reshape([_settle(rotation[index], white) for index in removed], (-1, count))
        span = np.linalg.qr(directions.T).Q
        self.cleaning = self.cleaning - colouring @ span @ span.T @ whitening
        note = f"ICA against {', '.join(self.eyes) or 'nothing'}"
        self.found = Components(note, rotation @ colouring.T, scores, removed)

    def _to_remove(self, scores: np.ndarray) -> list[int]:
        if self.chosen is None:
            best = np.argsort(-scores)[: min(self.most_removed, len(scores) - 1)]
            return sorted(best[scores[best] >= self.threshold].tolist())
        if max(self.chosen, default=0) >= len(scores):
            raise PadaError(
                f"ica_remove names component {max(self.chosen)}, but they are numbered 0 to {len(scores) - 1}"
            )
        return sorted(set(self.chosen))


def eye_signals(eye: Mapping[str, np.ndarray], scalp: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The eye channels that work or, without any, what frontal channels show of blinks and saccades."""
    found = {name: values for name, values in eye.items() if values.any()}
    if found:
        return found
    for group in _BLINK_PROXIES:
        names = [name for name in group if name in scalp]
        if names:
            found["+".join(names) + " (frontal proxy)"] = np.mean([scalp[name] for name in names], axis=0)
            break
    for left, right in _SACCADE_PROXIES:
        if found and left in scalp and right in scalp:
            found[f"{left}-{right} (frontal proxy)"] = scalp[left] - scalp[right]
            break
    return found


def _principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whitening (components, channels) and its inverse, within the data's rank."""
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    kept = np.flatnonzero(variances > 1e-8 * variances[-1])[::-1][:most]
    axes = axes[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(kept))])  # the same start whatever the unit
    sd = np.sqrt(variances[kept])
    return (axes / sd).T, axes * sd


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
        previous = direction
        squashed = np.tanh(previous @ white)
        direction = white @ squashed / len(squashed) - np.mean(1 - squashed**2) * previous
        direction /= np.linalg.norm(direction) * np.sign(direction @ previous)
        if np.linalg.norm(direction - previous) < 1e-6:
            return direction if direction @ start > 0.9 else start
    return start
