"""Looking inside a fitted decoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from padacli.models.attention import Attend, TangentClassifier
from padacli.models.decoder import Decoder
from padacli.models.frontend import FrontEnd
from padacli.models.network import Estimator


def features(decoder: Decoder, trials: np.ndarray) -> np.ndarray:
    """(trials, features): what the last layer with weights receives."""
    if isinstance(decoder.model, Estimator):
        return decoder.model.features(decoder.prepare(trials))
    found = _last_inputs(decoder, trials, (TangentClassifier, nn.Linear, nn.Conv1d, nn.Conv2d))
    return decoder.probabilities(trials) if found is None else found.reshape(len(trials), -1)


def attention(decoder: Decoder, trials: np.ndarray) -> np.ndarray | None:
    """(trials, windows, windows), for a decoder with manifold attention."""
    return _last_inputs(decoder, trials, (Attend,))


def spatial_patterns(decoder: Decoder, training_trials: np.ndarray) -> np.ndarray | None:
    """(filters, channels), the filter that the next layer weighs most first.

    A filter's weights also cancel noise, so they do not show where its source lies. Its covariance
    with each channel does (Haufe et al., 2014).
    """
    front_end = getattr(decoder.model, "front_end", None)
    if not isinstance(front_end, FrontEnd):
        return None
    with torch.no_grad():
        influence = front_end.temporal.square().sum((0, 2)).sqrt() * front_end.spatial_gain.abs()
        filters = front_end.spatial[influence.argsort(descending=True)].numpy()
    return filters @ np.atleast_2d(np.cov(np.hstack(list(decoder.prepare(training_trials)))))


def _last_inputs(decoder: Decoder, trials: np.ndarray, kinds: Sequence[type]) -> np.ndarray | None:
    if isinstance(decoder.model, Estimator):
        return None
    latest: list[Tensor] = []
    kept: list[Tensor] = []
    layers = [layer for layer in decoder.model.modules() if isinstance(layer, tuple(kinds))]
    hooks = [layer.register_forward_pre_hook(lambda _, inputs: latest.append(inputs[0])) for layer in layers]

    def keep_last(*_: object) -> None:
        kept.extend(latest[-1:])
        latest.clear()

    hooks.append(decoder.model.register_forward_hook(keep_last))
    try:
        decoder.probabilities(trials)
    finally:
        for hook in hooks:
            hook.remove()
    return torch.cat(kept).numpy() if kept else None
