"""SSVEP decoders: canonical correlation, its filter-bank form, and task-related component analysis.

Each gives a trial one score per flicker frequency. MOABB's classes take only MNE epochs, know no rest
class and keep their state in objects, so they serve as the reference in the tests.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg, optimize, signal, special

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.models.network import Estimator, InputShape
from padacli.settings.models import SsvepSettings

_FREQUENCY = re.compile(r"(\d+(?:[.,]\d+)?)[\s_-]*hz", re.IGNORECASE)
_RIDGE = 1e-6  # of the mean variance; cleaning can cost the channels a rank
_MARGIN = 2.0  # Hz by which a sub-band starts below its harmonic
_PRIOR_VARIANCE = 25.0  # of the scores' gain and the rest class's level
_OFFSET_VARIANCE = 1.0


def class_frequencies(classes: Sequence[str], given: Mapping[str, float]) -> np.ndarray:
    """Each class's flicker in Hz, from `given` or else from a name such as `13Hz`. The rest class gets 0."""
    known = {name.lower() for name in classes}
    for name in given:
        if name.lower() not in known:
            raise UsageError(f"frequencies: {unknown('class', name, classes)}")
    given = {name.lower(): frequency for name, frequency in given.items()}
    frequencies = np.zeros(len(classes))
    for label, name in enumerate(classes):
        named = _FREQUENCY.search(name)
        if name.lower() in given:
            frequencies[label] = given[name.lower()]
        elif named:
            frequencies[label] = float(named[1].replace(",", "."))
    resting = [name for name, frequency in zip(classes, frequencies, strict=True) if not frequency]
    if len(resting) > 1:
        raise UsageError(
            f"the classes {listing(resting)} have no flicker frequency, and only one class can be rest.\n"
            f"Name classes as in 13Hz, or add --set frequencies={resting[0]}=13,{resting[1]}=17"
        )
    return frequencies


class CanonicalCorrelation(Estimator):
    """The largest correlation of any mix of channels with any mix of a frequency's harmonics (Lin et al.)."""

    def __init__(self, shape: InputShape, settings: SsvepSettings) -> None:
        super().__init__(shape)
        self.settings = settings

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        frequencies = class_frequencies(self.shape.classes, self.settings.frequencies)
        self._check(frequencies[frequencies > 0])
        self.arrays = {"frequencies": frequencies[frequencies > 0]}
        flickering = np.flatnonzero(frequencies)
        scores = self._learn(trials, labels, flickering)
        self.arrays |= self._read_out(scores, labels, flickering)

    def features(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples) → scores (trials, frequencies)."""
        return self._correlations(trials)

    def _check(self, frequencies: np.ndarray) -> None:
        low, high = self.shape.band
        for frequency in frequencies:
            if not low - 1 <= frequency <= high + 1 or frequency >= self.shape.sfreq / 2:
                raise PadaError(
                    f"the flicker at {frequency:g} Hz lies outside the trials' {low:.3g}-{high:.3g} Hz; "
                    "preprocess with a wider --band"
                )
        if len(set(frequencies)) < len(frequencies):
            raise UsageError("two classes flicker at one frequency; only trca tells phases apart")

    def _learn(self, trials: np.ndarray, labels: np.ndarray, flickering: np.ndarray) -> np.ndarray:
        """Fit whatever `features` needs, and return the training trials' scores."""
        return self.features(trials)

    def _read_out(self, scores: np.ndarray, labels: np.ndarray, flickering: np.ndarray) -> dict[str, np.ndarray]:
        """Logits as gain × score + offset, with one gain for all frequencies. Rest has only an offset.

        EEG's own power falls with frequency, so without offsets the lowest flicker wins too often.
        """
        placement = np.eye(self.shape.n_classes)[:, flickering]
        centre = scores.mean()
        spread = scores.std() + 1e-12
        standard = (scores - centre) / spread @ placement.T
        offset_variance = np.full(self.shape.n_classes, _PRIOR_VARIANCE)
        offset_variance[flickering] = _OFFSET_VARIANCE if self.settings.offsets else 0
        deviation = np.sqrt(offset_variance)
        weights = self.class_weights(labels)[labels]

        def loss(values: np.ndarray) -> float:
            logs = special.log_softmax(values[0] * standard + deviation * values[1:], axis=1)
            prior = values[0] ** 2 / _PRIOR_VARIANCE + values[1:] @ values[1:]
            return prior / 2 - weights @ logs[np.arange(len(labels)), labels]

        # A higher score always speaks for its frequency, whatever a few training trials suggest.
        bounds = [(0.5, None)] + [(None, None)] * self.shape.n_classes
        values = optimize.minimize(loss, np.r_[1.0, np.zeros(self.shape.n_classes)], bounds=bounds).x
        weight = placement * values[0] / spread
        return {"weight": weight, "bias": deviation * values[1:] - centre * weight.sum(1)}

    def _correlations(self, trials: np.ndarray) -> np.ndarray:
        centred = _centred(trials)
        roots = np.linalg.cholesky(_ridged(centred @ centred.swapaxes(1, 2)))
        correlations = []
        for frequency in self.arrays["frequencies"]:
            whitened = np.linalg.solve(roots, centred @ self._references(frequency, trials.shape[-1]))
            correlations.append(np.linalg.matrix_norm(whitened, ord=2))
        return np.stack(correlations, axis=1)

    def _references(self, frequency: float, n_samples: int) -> np.ndarray:
        """(samples, 2 × harmonics): an orthonormal basis of the sines and cosines that lie in the band."""
        harmonics = frequency * np.arange(1, self.settings.harmonics + 1)
        harmonics = harmonics[(harmonics <= self.shape.band[1] + 1) & (harmonics < self.shape.sfreq / 2)]
        phases = 2 * np.pi * np.outer(harmonics, np.arange(n_samples)) / self.shape.sfreq
        return linalg.orth(_centred(np.vstack([np.sin(phases), np.cos(phases)])).T)


class FilterBankCorrelation(CanonicalCorrelation):
    """The weighted sum of squared correlations in sub-bands that start at successive harmonics (Chen et al.)."""

    def features(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples) → scores (trials, frequencies)."""
        scores = [weight * self._correlations(banded) ** 2 for weight, banded in self._sub_bands(trials)]
        return np.sum(scores, axis=0)

    def _sub_bands(self, trials: np.ndarray) -> list[tuple[float, np.ndarray]]:
        """Sub-band n, with the weight n^−1.25 + 0.25, runs from the lowest flicker's nth harmonic upward."""
        lowest = self.arrays["frequencies"].min()
        sub_bands = []
        for n in range(1, self.settings.sub_bands + 1):
            if n > 1 and (n + 0.5) * lowest > self.shape.band[1]:
                break
            edge = max(n * lowest - _MARGIN, lowest / 2)
            high_pass = signal.butter(4, edge, "highpass", fs=self.shape.sfreq, output="sos")
            sub_bands.append((n**-1.25 + 0.25, signal.sosfiltfilt(high_pass, trials, padlen=trials.shape[-1] // 4)))
        return sub_bands


class TaskRelatedComponents(FilterBankCorrelation):
    """Ensemble TRCA (Nakanishi et al.): correlation with each class's mean, after the filters of all classes.

    It needs a flicker whose phase is locked to the cue.
    """

    def features(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples) → scores (trials, frequencies)."""
        scores = []
        stored = zip(self._sub_bands(trials), self.arrays["filters"], self.arrays["templates"], strict=True)
        for (weight, banded), filters, templates in stored:
            scores.append(weight * _unit(filters @ _centred(banded)) @ _unit(templates).T)
        return np.sum(scores, axis=0)

    def _check(self, frequencies: np.ndarray) -> None:
        super()._check(np.unique(frequencies))

    def _learn(self, trials: np.ndarray, labels: np.ndarray, flickering: np.ndarray) -> np.ndarray:
        if np.bincount(labels)[flickering].min() < 2:
            raise PadaError("trca needs 2 training trials per frequency; use fbcca")
        all_filters = []
        all_templates = []
        scores = np.zeros((len(trials), len(flickering)))
        for weight, banded in self._sub_bands(trials):
            centred = _centred(banded)
            filters = np.stack([_reproducible_component(centred[labels == label]) for label in flickering])
            components = filters @ centred
            templates = np.stack([components[labels == label].mean(0) for label in flickering])
            correlations = _unit(components) @ _unit(templates).T
            for column, label in enumerate(flickering):
                # A test trial is no part of a template, so a training trial is scored without itself.
                own = components[labels == label]
                correlations[labels == label, column] = (_unit(own) * _unit(own.sum(0) - own)).sum(1)
            scores += weight * correlations
            all_filters.append(filters)
            all_templates.append(templates)
        self.arrays |= {"filters": np.stack(all_filters), "templates": np.stack(all_templates)}
        return scores


def _reproducible_component(trials: np.ndarray) -> np.ndarray:
    """The spatial filter (channels) under which centred trials covary most with each other, for unit variance."""
    total = trials.sum(0)
    within = (trials @ trials.swapaxes(1, 2)).sum(0)
    return linalg.eigh(total @ total.T - within, _ridged(within / len(trials)))[1][:, -1]


def _centred(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(-1, keepdims=True, dtype=np.float64)


def _ridged(products: np.ndarray) -> np.ndarray:
    size = products.shape[-1]
    power = np.trace(products, axis1=-2, axis2=-1)[..., None, None] / size
    return products + (_RIDGE * power + 1e-20) * np.eye(size)


def _unit(signals: np.ndarray) -> np.ndarray:
    """(count, rows, samples) → (count, rows × samples) of length one, so that a product is a correlation."""
    flat = signals.reshape(len(signals), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-20)
