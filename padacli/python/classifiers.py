"""scikit-learn classifiers over the steps and the training that the commands use."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from padacli.cleaning.wording import fault_lines
from padacli.decoder import Decoder
from padacli.errors import PadaError
from padacli.models.registry import find_handling, unused_by_model
from padacli.preprocessing.screening import without_hopeless
from padacli.settings import Settings
from padacli.settings.resolving import resolve_values
from padacli.signals.channels import channel_roles, standard_name
from padacli.signals.mirror import find_mirror
from padacli.signals.trials import HOPELESS, RESCALED, Band, Trials, numbered_channels
from padacli.steps.mains import Mains
from padacli.steps.repair import Repair
from padacli.steps.step import fit_steps
from padacli.steps.units import Units
from padacli.steps.z_score import ZScore
from padacli.training.fitting import TrainingSet, fit

logger = logging.getLogger(__name__)

_CHECKS = {"allow_nd": True, "dtype": np.float32, "order": "C"}
_NOMINAL_RATE = 250.0  # Hz; for a model to which only samples matter


class _Classifier(ClassifierMixin, BaseEstimator):
    """Takes band-passed trials in any unit, as (trials, channels, samples) or MNE's epochs; repairs and z-scores them.

    sfreq, ch_names: of an array; the names let pada-plus mirror left and right. Epochs bring their
        own. Only their scalp channels are used, and one that is marked bad is filled.
    band: Hz that the trials were filtered to; None to judge it from them.
    epochs: passes over the trials; None for the model's recipe.
    settings: as `pada train --set` takes them, such as {"learning_rate": 1e-3, "windows": 3}.
    """

    _model: ClassVar[str]

    def __init__(
        self,
        *,
        sfreq: float | None = None,
        ch_names: Sequence[str] | None = None,
        band: tuple[float, float] | None = None,
        epochs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sfreq = sfreq
        self.ch_names = ch_names
        self.band = band
        self.epochs = epochs
        self.settings = settings
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train from scratch on these trials and their labels."""
        parts = _epochs(X)
        sfreq = parts[0].info["sfreq"] if parts else self.sfreq
        names = _good_scalp_channels(parts) if parts else self.ch_names
        samples, y = validate_data(self, _array(X, names, sfreq), y, **_CHECKS)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if samples.ndim != 3 or (names is not None and len(names) != samples.shape[1]):
            expected = "channels" if names is None else len(names)
            raise ValueError(f"X must be (trials, {expected}, samples), not {samples.shape}")
        if len(classes) < 2:
            raise ValueError("y has only one class")
        channels = numbered_channels(samples.shape[1]) if names is None else list(map(standard_name, names))
        with _as_value_errors():
            settings = self._settings()
            rate, band = self._rate_and_band(sfreq, settings)
            trials = Trials(samples, channels, rate, band, y=labels, classes=list(map(str, classes)))
            if settings.train.mirror == "always" and not find_mirror(trials.channels, trials.classes):
                raise ValueError("mirror needs labels named left and right, and 10-05 ch_names on both sides")
            # Without the rate, nothing says where mains would lie.
            cleaning = [Mains(), Units(), Repair()] if sfreq else [Units(), Repair()]
            trials = fit_steps(cleaning, replace(trials, ids=list(map(str, range(len(trials))))))
            _warn_of_grave_faults(trials)
            z_score = ZScore()
            material = TrainingSet(fit_steps([z_score], without_hopeless(trials)[0]), self._seed())
            (fitted,) = fit([material], settings, self.device)
            if fitted.error:
                raise fitted.error
        self.classes_ = classes
        self.ch_names_ = None if names is None else list(names)
        self.decoder_ = Decoder([*cleaning, z_score, *fitted.decoder.steps])
        self.outline_ = Trials(np.empty((0, *samples.shape[1:]), np.float32), channels, rate, band)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(trials, classes), in the order of `classes_`."""
        check_is_fitted(self, "decoder_")
        samples = validate_data(self, _array(X, self.ch_names_, self.outline_.sfreq), reset=False, **_CHECKS)
        if samples.shape[1:] != self.outline_.X.shape[1:]:
            raise ValueError("X must be (trials, {}, {}), not {}".format(*self.outline_.X.shape[1:], samples.shape))
        with _as_value_errors():
            trials = self.decoder_.preprocessing().transform(replace(self.outline_, X=samples))
            _warn_of_grave_faults(trials)
            return self.decoder_.from_dataset().probabilities(trials)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each trial."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _settings(self) -> Settings:
        values = {"epochs": self.epochs, **(self.settings or {})}
        settings = resolve_values(values, "train", self._model)
        fixed = settings.train.model_fields_set & {"model", "protocol", "groups", "base", "seeds", "calibration"}
        if fixed:
            raise ValueError(f"a classifier is fitted to the trials that it is given, so it takes no {min(fixed)}")
        settings = settings.changed("train", model=self._model)
        settings.refuse_unused(unused_by_model(settings))
        return settings

    def _rate_and_band(self, sfreq: float | None, settings: Settings) -> tuple[float, Band]:
        if sfreq is None and (self.band is not None or find_handling(settings.train).decimate):
            raise ValueError("give the array's rate as sfreq=, since this classifier's filters are set in Hz")
        rate = _NOMINAL_RATE if sfreq is None else float(sfreq)
        band = [0.0, rate / 2] if self.band is None else np.ravel(self.band).astype(float).tolist()
        if len(band) != 2 or not 0 <= band[0] < band[1] <= rate / 2:
            raise ValueError(f"sfreq must be above 0, and band must rise from 0 or more to half of it, not {band}")
        return rate, (band[0], band[1])

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return check_random_state(self.random_state).randint(2**31)


class PadaClassifier(_Classifier):
    __doc__ = _Classifier.__doc__
    _model = "pada"


class PadaPlusClassifier(_Classifier):
    __doc__ = _Classifier.__doc__
    _model = "pada-plus"


class MattClassifier(_Classifier):
    __doc__ = _Classifier.__doc__
    _model = "matt"


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except PadaError as error:
        raise ValueError(str(error)) from None


def _warn_of_grave_faults(trials: Trials) -> None:
    grave = [{fault: own[fault] for fault in (RESCALED, HOPELESS) if fault in own} for own in trials.faults]
    for line in fault_lines(grave):
        logger.warning(line)


def _epochs(trials: Any) -> list[Any]:
    """Empty for an array. Cross-validation hands over epochs as a list of them."""
    parts = trials if isinstance(trials, list) else [trials]
    return parts if all(hasattr(each, "get_channel_types") for each in parts) else []


def _good_scalp_channels(parts: list[Any]) -> list[str]:
    """A trigger channel would hand over the labels."""
    bad = {name for each in parts for name in each.info["bads"]}
    roles = zip(parts[0].ch_names, channel_roles(parts[0].ch_names, parts[0].get_channel_types()), strict=True)
    return [name for name, role in roles if role == "scalp" and name not in bad]


def _array(trials: Any, names: Sequence[str] | None, sfreq: float | None) -> Any:
    parts = _epochs(trials)
    if not parts:
        return trials
    if not names or any(each.info["sfreq"] != sfreq or set(names) - set(each.ch_names) for each in parts):
        raise ValueError(f"epochs must be at {sfreq} Hz and hold the scalp channels that are fitted, by name: {names}")
    arrays = []
    for each in parts:
        arrays.append(each.get_data()[:, [each.ch_names.index(name) for name in names]])
        arrays[-1][:, [name in each.info["bads"] for name in names]] = 0
    return np.concatenate(arrays)
