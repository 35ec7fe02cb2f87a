"""The classical baseline: covariance, tangent space at the Riemannian mean, logistic regression."""

import numpy as np
import torch
from pyriemann.geometry.covariance import covariances
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from padacli.models.network import Estimator, InputShape


class TangentSpaceRegression(Estimator):
    reference: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, shape: InputShape) -> None:
        super().__init__()
        n = shape.n_channels
        self.register_buffer("reference", torch.eye(n, dtype=torch.float64))
        self.register_buffer("weight", self.reference.new_zeros(shape.n_classes, n * (n + 1) // 2))
        self.register_buffer("bias", self.reference.new_zeros(shape.n_classes))

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        matrices = _covariances(trials)
        self.reference.copy_(torch.from_numpy(mean_riemann(matrices)))
        regression = LogisticRegression(max_iter=1000).fit(self._features(matrices), labels)
        # With two classes scikit-learn keeps one row, the log-odds of the second.
        rows = len(regression.coef_)
        self.weight[-rows:] = torch.from_numpy(regression.coef_)
        self.bias[-rows:] = torch.from_numpy(regression.intercept_)

    def forward(self, trials: Tensor) -> Tensor:
        return torch.from_numpy(self._features(_covariances(trials.numpy()))) @ self.weight.T + self.bias

    def _features(self, matrices: np.ndarray) -> np.ndarray:
        return tangent_space(matrices, self.reference.numpy())


def _covariances(trials: np.ndarray) -> np.ndarray:
    """Oracle-approximating shrinkage is relative to the trace, so ranks lost to cleaning do no harm."""
    return covariances(trials.astype(np.float64), estimator="oas")
