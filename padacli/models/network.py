"""What the training loop asks of a model."""

from dataclasses import dataclass

import numpy as np

_NEARLY_EQUAL = 1.25  # the largest class over the smallest


@dataclass(frozen=True)
class InputShape:
    n_channels: int
    n_samples: int
    n_classes: int
    sfreq: float = 250.0
    band: tuple[float, float] = (0.5, 45.0)  # Hz that the trials occupy
    classes: tuple[str, ...] = ()  # their names, where they are known
    channels: tuple[str, ...] = ()  # likewise


def class_weights(labels: np.ndarray) -> np.ndarray:
    """(classes,): weights under which all classes count alike. All are 1 where the classes are nearly equal."""
    counts = np.bincount(labels)
    if counts.max() <= _NEARLY_EQUAL * counts.min():
        return np.ones(len(counts))
    return counts.mean() / counts.clip(1)


class Estimator:
    """A model that is fitted in one call. All that it learns goes in `arrays`, which is what gets saved."""

    balanced = True  # the setting `class_weights`

    def __init__(self, shape: InputShape) -> None:
        self.shape = shape
        self.arrays: dict[str, np.ndarray] = {}

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        """Learn from (trials, channels, samples) and their class indices."""
        raise NotImplementedError

    def class_weights(self, labels: np.ndarray) -> np.ndarray:
        """(classes,): how much a trial of each class should count."""
        return class_weights(labels) if self.balanced else np.ones(labels.max() + 1)

    def features(self, trials: np.ndarray) -> np.ndarray:
        """(trials, values): what the last, linear stage receives."""
        raise NotImplementedError

    def logits(self, trials: np.ndarray) -> np.ndarray:
        """(trials, classes)"""
        return self._linear(self.features(trials))

    def logits_and_features(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both. The features are computed once, unless a subclass has `logits` of its own."""
        features = self.features(trials)
        is_linear = type(self).logits is Estimator.logits
        return self._linear(features) if is_linear else self.logits(trials), features

    def _linear(self, features: np.ndarray) -> np.ndarray:
        return features @ self.arrays["weight"].T + self.arrays["bias"]
