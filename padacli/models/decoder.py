"""A model together with its input filter: trials in, class probabilities out."""

import numpy as np
import torch
from torch import Tensor, nn

from padacli.config import Settings
from padacli.errors import PadaError
from padacli.models.input_filter import Band, band_limit
from padacli.models.network import InputShape
from padacli.models.registry import find_model

_BATCH = 64


class Decoder:
    def __init__(self, shape: InputShape, settings: Settings, sfreq: float, band: Band) -> None:
        self.module = find_model(settings.train.model).build(shape, settings)
        self.sfreq, self.band, self.filters_input = sfreq, band, settings.train.input_filter

    def prepare(self, trials: np.ndarray) -> np.ndarray:
        return band_limit(trials, self.sfreq, self.band) if self.filters_input else trials

    def probabilities(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples), z-scored float32 → (trials, classes)"""
        result = logits(self.module, torch.from_numpy(self.prepare(trials))).double().softmax(-1).numpy()
        if not np.isfinite(result).all():
            raise PadaError("the model's output is not finite; check the trials for extreme values")
        return result

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.contiguous().numpy() for name, value in self.module.state_dict().items()}

    def load(self, weights: dict[str, np.ndarray]) -> None:
        self.module.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def logits(module: nn.Module, trials: Tensor) -> Tensor:
    """With batch statistics, dropout and perturbation off, so that no trial affects another."""
    if module.training:
        module.eval()
    with torch.inference_mode():
        return torch.cat([module(batch) for batch in trials.split(_BATCH)])
