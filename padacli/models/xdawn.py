"""The standard decoder for the P300 and for error potentials (Rivet et al. 2009; Barachant and Congedo 2014)."""

import numpy as np
from pyriemann.spatialfilters import Xdawn

from padacli.models.classical import TangentRegression, covariances
from padacli.models.network import InputShape
from padacli.settings.models import XdawnSettings


class XdawnCovariances(TangentRegression):
    """Covariances of each xDAWN-filtered trial stacked on the classes' mean responses; tangent space; regression."""

    def __init__(self, shape: InputShape, settings: XdawnSettings) -> None:
        super().__init__(shape)
        self.n_filters = min(settings.filters, max(1, shape.n_channels // shape.n_classes))

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        xdawn = Xdawn(self.n_filters, baseline_cov=covariances(np.hstack(list(trials))), estimator=covariances)
        xdawn.fit(trials, labels)
        self.arrays = {"filters": xdawn.filters_, "evoked": xdawn.evokeds_}
        super().fit(trials, labels)

    def _matrices(self, trials: np.ndarray) -> np.ndarray:
        evoked = np.broadcast_to(self.arrays["evoked"], (len(trials), *self.arrays["evoked"].shape))
        return covariances(np.concatenate([evoked, self.arrays["filters"] @ trials], axis=1))
