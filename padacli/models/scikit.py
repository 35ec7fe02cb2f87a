"""A user's scikit-learn estimator as a decoder. It is kept in skops's format: JSON and arrays, not a pickle."""

import sys
from importlib import import_module
from typing import Any

import numpy as np
import torch
from sklearn.base import clone

from padacli.errors import PadaError, first_line, users_line
from padacli.models.network import Estimator, InputShape
from padacli.settings.named_code import is_named

_LEAST_PROBABILITY = 1e-9
_ALWAYS_TRUSTED = {"numpy.dtype", "collections.OrderedDict", "collections.defaultdict"}


class ScikitEstimator(Estimator):
    """The estimator is given trials (trials, channels, samples) in float64, and labels from 0."""

    def __init__(self, shape: InputShape, unfitted: Any, name: str) -> None:
        self.shape = shape
        self.unfitted = unfitted
        self.name = name
        self.fitted: Any = None
        self._example: np.ndarray | None = None

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        estimator = clone(self.unfitted)
        seed = torch.initial_seed() % 2**32  # the fit's own
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        self._call(estimator.fit, trials, labels)
        self.fitted = estimator
        self._example = trials[:2].copy()

    def logits(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples) → (trials, classes)."""
        return self._logits(self.fitted, trials)

    def features(self, trials: np.ndarray) -> np.ndarray:
        """The logits: nothing is known of what the estimator's last step receives."""
        return self.logits(trials)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The fitted estimator as bytes, once they have proved to give the same scores when read back."""
        from skops import io  # slow to import, and a search keeps none of its fits

        self._name_lambdas()
        try:
            data = io.dumps(self.fitted)
            if self._example is not None:
                again = self._logits(self._load(data), self._example)
                np.testing.assert_allclose(again, self.logits(self._example), atol=1e-5, err_msg="scores differ")
        except Exception as error:
            raise PadaError(
                f"{self.name} cannot be kept without a pickle ({first_line(error)}).\n"
                "Let its steps keep what they learn as arrays, numbers or other estimators"
            ) from None
        return {"estimator": np.frombuffer(data, np.uint8)}

    @arrays.setter
    def arrays(self, arrays: dict[str, np.ndarray]) -> None:
        self._name_lambdas()
        self.fitted = self._load(arrays["estimator"].tobytes())

    def _logits(self, estimator: Any, trials: np.ndarray) -> np.ndarray:
        if hasattr(estimator, "predict_proba"):
            return np.log(np.maximum(self._call(estimator.predict_proba, trials), _LEAST_PROBABILITY))
        if hasattr(estimator, "decision_function"):
            scores = self._call(estimator.decision_function, trials)
            return np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores
        return np.eye(self.shape.n_classes)[self._call(estimator.predict, trials)]

    def _call(self, method: Any, trials: np.ndarray, *others: np.ndarray) -> Any:
        try:
            return method(trials.astype(np.float64), *others)
        except MemoryError:
            raise
        except Exception as error:
            cause = f"{self.name}: {type(error).__name__}: {first_line(error)}"
            hint = f"It was given an array {trials.shape} of (trials, channels, samples)"
            raise PadaError(users_line(error) or f"{cause}\n{hint}") from error

    def _load(self, data: bytes) -> Any:
        """Builds only what the named code holds, and classes from the packages that its steps come from."""
        from skops import io

        held = io.get_untrusted_types(data=io.dumps(self.unfitted))
        parts = [self.unfitted, *self.unfitted.get_params().values()]
        packages = {type(part).__module__.partition(".")[0] for part in parts if hasattr(part, "get_params")}
        wanted = io.get_untrusted_types(data=data)
        for name in set(wanted) - set(held) - _ALWAYS_TRUSTED:
            if not _is_trusted(name, packages | {"sklearn"}):
                raise PadaError(f"the fitted estimator holds {name}, which {self.name} does not")
        return io.loads(data, trusted=wanted)

    def _name_lambdas(self) -> None:
        """skops keeps a function by its name, so give one to each lambda and inner function among the parameters."""
        for key, value in self.unfitted.get_params().items():
            module = sys.modules.get(getattr(value, "__module__", None) or "")
            if is_named(module) and "<" in getattr(value, "__qualname__", ""):
                value.__name__ = f"{self.name.rpartition(':')[2]}__{key}"
                setattr(module, value.__name__, value)


def _is_trusted(name: str, packages: set[str]) -> bool:
    module_name, _, attribute = name.rpartition(".")
    if is_named(sys.modules.get(module_name)):
        found = getattr(sys.modules[module_name], attribute, None)
        return is_named(sys.modules.get(getattr(found, "__module__", "")))  # defined there, not just imported
    if module_name.partition(".")[0] not in packages or "__main__" in module_name:
        return False
    found = getattr(import_module(module_name), attribute, None)
    return isinstance(found, type) and found.__module__.partition(".")[0] in packages
