"""A model together with its input filter: trials in, class probabilities out."""

import numpy as np
import torch
from torch import Tensor, nn

from padacli.config import Settings
from padacli.errors import PadaError
from padacli.models.input_filter import band_limit
from padacli.models.network import Estimator, InputShape
from padacli.models.registry import find_model

_BATCH = 64


class Decoder:
    def __init__(self, shape: InputShape, settings: Settings) -> None:
        self.model = find_model(settings.train.model).build(shape, settings)
        self.shape, self.filters_input = shape, settings.train.input_filter

    def prepare(self, trials: np.ndarray) -> np.ndarray:
        return band_limit(trials, self.shape.sfreq, self.shape.band) if self.filters_input else trials

    def probabilities(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples), z-scored float32 → (trials, classes)"""
        prepared = self.prepare(trials)
        if isinstance(self.model, Estimator):
            scores = torch.from_numpy(self.model.logits(prepared))
        else:
            with torch.inference_mode():
                scores = logits(self.model, torch.from_numpy(prepared))
        result = scores.double().softmax(-1).numpy()
        if not np.isfinite(result).all():
            raise PadaError("the model's output is not finite; check the trials for extreme values")
        return result

    def weights(self) -> dict[str, np.ndarray]:
        if isinstance(self.model, Estimator):
            return self.model.arrays
        return {name: value.numpy() for name, value in self.model.state_dict().items()}

    def load(self, weights: dict[str, np.ndarray]) -> None:
        if isinstance(self.model, Estimator):
            self.model.arrays = weights
        else:
            self.model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def logits(network: nn.Module, trials: Tensor) -> Tensor:
    """With batch statistics, dropout and perturbation off, so that no trial affects another."""
    if network.training:
        network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in trials.split(_BATCH, dim=-3)], dim=-2)
