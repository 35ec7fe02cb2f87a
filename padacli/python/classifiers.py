"""scikit-learn classifiers over the training loop that `pada train` uses."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from padacli.errors import PadaError
from padacli.models.mirror import find_mirror
from padacli.preprocessing.standardising import channel_moments, standardise
from padacli.settings import Settings
from padacli.settings.resolving import resolve_values
from padacli.signals.channels import channel_roles, standard_name
from padacli.training.devices import find_device
from padacli.training.loop import TrainingSet, fit

_CHECKS = {"allow_nd": True, "dtype": np.float32, "order": "C", "copy": True}


class _Classifier(ClassifierMixin, BaseEstimator):
    """Takes band-passed trials in any unit, as (trials, channels, samples) or as MNE's epochs, and z-scores them.

    sfreq, ch_names: of an array; the names let pada-plus mirror left and right.
        Epochs bring their own, and only their good scalp channels are used.
    band: Hz that the trials were filtered to; None to judge it from them.
    epochs: passes over the trials; None for the model's recipe.
    settings: as `pada train --set` takes them, such as {"learning_rate": 1e-3, "windows": 3}.
    """

    _model: ClassVar[str]

    def __init__(
        self,
        *,
        sfreq: float = 250.0,
        ch_names: Sequence[str] | None = None,
        band: tuple[float, float] | None = None,
        epochs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sfreq, self.ch_names, self.band, self.epochs = sfreq, ch_names, band, epochs
        self.settings, self.device, self.random_state = settings, device, random_state

    def fit(self, X: Any, y: Any) -> Self:
        sfreq, names = self.sfreq, self.ch_names
        if parts := _epochs(X):
            sfreq, names = parts[0].info["sfreq"], _scalp_channels(parts[0])
        trials, y = validate_data(self, _array(X, names, sfreq), y, **_CHECKS)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if trials.ndim != 3 or (names is not None and len(names) != trials.shape[1]):
            raise ValueError(f"X must be (trials, {len(names) if names else 'channels'}, samples), not {trials.shape}")
        if len(classes) < 2:
            raise ValueError("y has only one class")
        if not 0 <= (band := self.band or (0.0, sfreq / 2))[0] < band[1] <= sfreq / 2:
            raise ValueError(f"sfreq must be above 0, and band must rise from 0 or more to half of it, not {band}")
        mean, std = channel_moments(trials)
        std[std == 0] = 1
        mirror = None if names is None else find_mirror(list(map(standard_name, names)), list(map(str, classes)))
        seed = self.random_state
        seed = int(seed) if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        material = TrainingSet(standardise(trials, mean, std), labels, sfreq, band, seed, mirror)
        try:
            (fitted,) = fit([material], self._settings(), find_device(self.device))
            if fitted.error:
                raise fitted.error
        except PadaError as error:
            raise ValueError(str(error)) from None
        self.classes_, self.mean_, self.std_, self.decoder_ = classes, mean, std, fitted.decoder
        self.ch_names_ = names
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "decoder_")
        shape = self.decoder_.shape
        trials = validate_data(self, _array(X, self.ch_names_, shape.sfreq), reset=False, **_CHECKS)
        if trials.shape[1:] != (shape.n_channels, shape.n_samples):
            raise ValueError(f"X must be (trials, {shape.n_channels}, {shape.n_samples}), not {trials.shape}")
        return self.decoder_.probabilities(standardise(trials, self.mean_, self.std_))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _settings(self) -> Settings:
        values = {"epochs": self.epochs, **(self.settings or {})}
        settings = resolve_values(values, "train", self._model)
        if fixed := settings.train.model_fields_set & {"model", "protocol", "groups", "base", "seeds", "calibration"}:
            raise ValueError(f"a classifier is fitted to the trials that it is given, so it takes no {min(fixed)}")
        return settings.model_copy(update={"train": settings.train.model_copy(update={"model": self._model})})


class PadaClassifier(_Classifier):
    __doc__, _model = _Classifier.__doc__, "pada"


class PadaPlusClassifier(_Classifier):
    __doc__, _model = _Classifier.__doc__, "pada-plus"


class MattClassifier(_Classifier):
    __doc__, _model = _Classifier.__doc__, "matt"


def _epochs(trials: Any) -> list[Any]:
    """Empty for an array. Cross-validation hands over epochs as a list of them."""
    parts = trials if isinstance(trials, list) else [trials]
    return parts if all(hasattr(each, "get_channel_types") for each in parts) else []


def _scalp_channels(epochs: Any) -> list[str]:
    """A trigger channel would hand over the labels."""
    roles = zip(epochs.ch_names, channel_roles(epochs.ch_names, epochs.get_channel_types()), strict=True)
    return [name for name, role in roles if role == "scalp" and name not in epochs.info["bads"]]


def _array(trials: Any, names: Sequence[str] | None, sfreq: float) -> Any:
    if not (parts := _epochs(trials)):
        return trials
    if not names or any(each.info["sfreq"] != sfreq or set(names) - set(each.ch_names) for each in parts):
        raise ValueError(
            f"epochs must be at {sfreq:g} Hz and hold the scalp channels that are fitted, by name: {names}"
        )
    return np.concatenate([each.get_data()[:, [each.ch_names.index(name) for name in names]] for each in parts])
