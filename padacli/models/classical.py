"""Classical decoders. Each ends in plain arrays, so none is ever pickled.

scikit-learn and pyRiemann are slow to import and serve only to fit, so they are imported there.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy

from padacli.errors import PadaError
from padacli.geometry.riemann import riemannian_mean, squared_distances, tangent_space
from padacli.models.network import Estimator
from padacli.signals.bands import filter_bank

SHRINKAGE = 0.01
_SHRINKAGE_PER_CHANNEL = 0.004  # beyond _FEW_CHANNELS
_FEW_CHANNELS = 16
_MOST_SHRINKAGE = 0.2


def covariances(trials: np.ndarray, shrinkage: float = SHRINKAGE) -> np.ndarray:
    """(..., channels, samples) → (..., channels, channels), shrunk so that ranks lost to cleaning do no harm."""
    centred = trials - trials.mean(-1, keepdims=True, dtype=np.float64)
    matrices = centred @ centred.swapaxes(-1, -2) / trials.shape[-1]
    power = np.trace(matrices, axis1=-2, axis2=-1)[..., None, None] / trials.shape[-2]
    return (1 - shrinkage) * matrices + (shrinkage * power + 1e-20) * np.eye(trials.shape[-2])


def _shrinkage_for(n_channels: int) -> np.ndarray:
    """A dense cap has many nearly empty directions, where a logarithm makes much of the faintest noise."""
    return np.clip([_SHRINKAGE_PER_CHANNEL * (n_channels - _FEW_CHANNELS)], SHRINKAGE, _MOST_SHRINKAGE)


def _as_fitted(trials: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Covariances under a model's own shrinkage, which format 1 did not store."""
    return covariances(trials, arrays["shrinkage"].item() if "shrinkage" in arrays else SHRINKAGE)


def linear_arrays(weight: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """A linear classifier's `weight` (classes, features) and `bias` (classes).

    With two classes scikit-learn keeps one row, the log-odds of the second.
    """
    missing = int(len(weight) == 1)
    return {"weight": np.pad(weight, ((missing, 0), (0, 0))), "bias": np.pad(bias, (missing, 0))}


def shrunk_lda(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The `linear_arrays` of a shrunk discriminant analysis of `features` (trials, features), under class `weights`."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if np.bincount(labels).min() < 3:
        raise PadaError("discriminant analysis needs 3 training trials per class; use ts-lr or mdm")
    priors = np.bincount(labels) * weights / weights[labels].sum()
    if features.shape[1] > len(features):  # the discriminant lies in the span of the trials
        basis = np.linalg.svd(features, full_matrices=False)[2]
        fitted = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5, priors=priors).fit(features @ basis.T, labels)
        return linear_arrays(fitted.coef_ @ basis, fitted.intercept_)
    fitted = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=priors).fit(features, labels)
    return linear_arrays(fitted.coef_, fitted.intercept_)


class MinimumDistance(Estimator):
    """The nearest Riemannian class mean."""

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        self.arrays = {"shrinkage": _shrinkage_for(trials.shape[1])}
        matrices = _as_fitted(trials, self.arrays)
        means = [riemannian_mean(matrices[labels == label]) for label in range(self.shape.n_classes)]
        self.arrays["means"] = np.stack(means)

    def features(self, trials: np.ndarray) -> np.ndarray:
        matrices = _as_fitted(trials, self.arrays)
        distances = [squared_distances(matrices, mean) for mean in self.arrays["means"]]
        return np.stack(distances, axis=1)

    def logits(self, trials: np.ndarray) -> np.ndarray:
        return -self.features(trials)


class TangentRegression(Estimator):
    """The tangent space at the Riemannian mean, then logistic regression."""

    _INVERSE_PENALTY = 1.0  # scikit-learn's C

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        self.arrays["shrinkage"] = _shrinkage_for(trials.shape[1])
        self.arrays["reference"] = riemannian_mean(self._matrices(trials))
        self.arrays |= self._classifier(self.features(trials), labels)

    def features(self, trials: np.ndarray) -> np.ndarray:
        return tangent_space(self._matrices(trials), self.arrays["reference"])

    def _matrices(self, trials: np.ndarray) -> np.ndarray:
        return _as_fitted(trials, self.arrays)

    def _classifier(self, features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        weights = self.class_weights(labels)[labels]
        fitted = LogisticRegression(C=self._INVERSE_PENALTY, max_iter=1000).fit(features, labels, weights)
        return linear_arrays(fitted.coef_, fitted.intercept_)


class TangentDiscriminant(TangentRegression):
    """The tangent space at the Riemannian mean, then shrunk discriminant analysis."""

    def _classifier(self, features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        return shrunk_lda(features, labels, self.class_weights(labels))


class AugmentedCovariance(TangentRegression):
    """Covariances of time-delayed copies, tangent space, linear SVM (Carrara and Papadopoulo).

    The number of copies, their lag and the SVM's penalty are cross-validated on the training trials.
    """

    _ORDERS = (2, 4, 8)
    _LAGS = (0.008, 0.024)  # seconds
    _PENALTIES = (0.1, 1.0)
    _LARGEST_MATRIX = 128

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.svm import SVC

        weights = "balanced" if np.ptp(self.class_weights(labels)) else None
        scoring = "balanced_accuracy" if weights else "accuracy"
        candidates = []
        for order, lag in self._embeddings():
            self.arrays = {"delays": np.arange(order) * lag}
            self.arrays["reference"] = riemannian_mean(self._matrices(trials))
            features = self.features(trials)
            for penalty in self._PENALTIES:
                svm = OneVsRestClassifier(SVC(kernel="linear", C=penalty, class_weight=weights))
                candidates.append((_cross_validated(svm, features, labels, scoring), self.arrays, svm))
        _, self.arrays, svm = max(candidates, key=lambda candidate: candidate[0])
        machines = svm.fit(self.features(trials), labels).estimators_
        weight = np.vstack([machine.coef_ for machine in machines])
        bias = np.hstack([machine.intercept_ for machine in machines])
        self.arrays |= linear_arrays(weight, bias)

    def _embeddings(self) -> list[tuple[int, int]]:
        """The numbers of copies and lags in samples that the trials have room for."""
        orders = [order for order in self._ORDERS if order * self.shape.n_channels <= self._LARGEST_MATRIX] or [1]
        lags = sorted({max(1, round(lag * self.shape.sfreq)) for lag in self._LAGS})
        fitting = [(order, lag) for order, lag in product(orders, lags) if 2 * order * lag < self.shape.n_samples]
        return fitting or [(1, 1)]

    def _matrices(self, trials: np.ndarray) -> np.ndarray:
        delays = self.arrays["delays"]
        length = trials.shape[-1] - delays[-1]
        matrices = []
        for trial in trials:
            copies = np.vstack([trial[:, at : at + length] for at in delays])
            matrices.append(covariances(copies))
        return np.stack(matrices)


class Waveform(Estimator):
    """Logistic regression on the samples themselves, for what is locked to the cue: evoked responses and glances."""

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.linear_model import LogisticRegression

        features = self.features(trials)
        weights = self.class_weights(labels)[labels]
        fitted = LogisticRegression(C=1 / features.shape[1], max_iter=1000).fit(features, labels, weights)
        self.arrays = linear_arrays(fitted.coef_, fitted.intercept_)

    def features(self, trials: np.ndarray) -> np.ndarray:
        return trials.reshape(len(trials), -1)


class CommonSpatialPatterns(Estimator):
    """Log-variance after six spatial filters, then discriminant analysis."""

    _FILTERS = 6

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        from pyriemann.spatialfilters import CSP

        banded = self._banded(trials)
        self.arrays["filters"] = np.stack([CSP(self._FILTERS).fit(each, labels).filters_ for each in banded])
        features = self._log_variances(banded)
        kept = self._select(features, labels)
        self.arrays |= {"kept": kept} | shrunk_lda(features[:, kept], labels, self.class_weights(labels))

    def features(self, trials: np.ndarray) -> np.ndarray:
        return self._log_variances(self._banded(trials))[:, self.arrays["kept"]]

    def _banded(self, trials: np.ndarray) -> np.ndarray:
        """Covariances: (bands, trials, channels, channels)."""
        return covariances(trials)[None]

    def _select(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.arange(features.shape[1])

    def _log_variances(self, banded: np.ndarray) -> np.ndarray:
        filters = self.arrays["filters"][:, None]
        variances = (filters @ banded * filters).sum(-1)
        return np.hstack(list(np.log(variances)))


class FilterBankPatterns(CommonSpatialPatterns):
    """The same in bands of 4 Hz, keeping the features with the most mutual information (Ang et al.)."""

    _FILTERS = 4
    _KEPT_PER_CLASS = 4

    @cached_property
    def _bank(self) -> list[np.ndarray]:
        return [
            scipy.signal.butter(4, band, "bandpass", fs=self.shape.sfreq, output="sos")
            for band in filter_bank(self.shape.band)
        ]

    def _banded(self, trials: np.ndarray) -> np.ndarray:
        padding = trials.shape[-1] // 4
        return np.stack([covariances(scipy.signal.sosfiltfilt(each, trials, padlen=padding)) for each in self._bank])

    def _select(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        from sklearn.feature_selection import mutual_info_classif

        if np.bincount(labels).min() < 2:
            return super()._select(features, labels)
        information = mutual_info_classif(features, labels, random_state=0)
        ranked = np.argsort(-information, kind="stable")
        return np.sort(ranked[: self._KEPT_PER_CLASS * self.shape.n_classes])


def _cross_validated(classifier: Any, features: np.ndarray, labels: np.ndarray, scoring: str) -> float:
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    folds = min(5, np.bincount(labels).min())
    if folds < 2:
        return 0.0
    return cross_val_score(classifier, features, labels, scoring=scoring, cv=StratifiedKFold(folds)).mean()
