"""What the training loop asks of a decoder."""

from dataclasses import dataclass

import numpy as np
from torch import nn


@dataclass(frozen=True)
class InputShape:
    n_channels: int
    n_samples: int
    n_classes: int


class Network(nn.Module):
    """Maps (trials, channels, samples) to logits, and is trained by gradient descent."""

    def anneal(self, progress: float) -> None:
        """Called before each epoch with the share of training done."""


class Estimator(nn.Module):
    """Maps (trials, channels, samples) to logits, and is fitted in one call into its buffers."""

    def fit(self, trials: np.ndarray, labels: np.ndarray) -> None:
        raise NotImplementedError
