"""The standard decoder for the P300 and for error potentials (Rivet et al. 2009; Barachant and Congedo 2014)."""

import numpy as np

from padacli.models.classical import TangentRegression, covariances
from padacli.models.network import InputShape
from padacli.settings.models import XdawnSettings
from padacli.signals.bands import band_limit


class XdawnCovariances(TangentRegression):
    """Covariances of each xDAWN-filtered trial stacked on the classes' mean responses; tangent space; regression."""

    _INVERSE_PENALTY = 0.1

    def __init__(self, shape: InputShape, settings: XdawnSettings) -> None:
        super().__init__(shape)
        self.settings = settings

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        slow = self._low_passed(trials)
        from pyriemann.spatialfilters import Xdawn  # slow to import, and it loads torch

        xdawn = Xdawn(self.settings.filters, baseline_cov=covariances(np.hstack(list(slow))), estimator=covariances)
        xdawn.fit(slow, labels)
        self.arrays = {"filters": xdawn.filters_, "evoked": xdawn.evokeds_}
        super().fit(trials, labels)

    def _matrices(self, trials: np.ndarray) -> np.ndarray:
        evoked = np.broadcast_to(self.arrays["evoked"], (len(trials), *self.arrays["evoked"].shape))
        filtered = self.arrays["filters"] @ self._low_passed(trials)
        return covariances(np.concatenate([evoked, filtered], axis=1))

    def _low_passed(self, trials: np.ndarray) -> np.ndarray:
        return band_limit(trials, self.shape.sfreq, (0, self.settings.low_pass))
