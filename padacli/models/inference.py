"""Running a fitted model of any kind, and seeing what its layers receive. Only a network loads torch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from padacli.models.network import Estimator

if TYPE_CHECKING:
    from torch import Tensor, nn

_BATCH = 64


def logits(model: nn.Module | Estimator, X: np.ndarray) -> np.ndarray:
    """(trials, channels, samples) → (trials, classes)"""
    if isinstance(model, Estimator):
        return model.logits(X)
    import torch

    with torch.inference_mode():
        return network_logits(model, torch.from_numpy(X)).numpy()


def logits_and_features(model: nn.Module | Estimator, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logits, and (trials, values) that the last layer with weights receives."""
    if isinstance(model, Estimator):
        return model.logits_and_features(X)
    from torch import nn

    from padacli.models.attention import TangentClassifier

    # A network may end in several heads side by side, as braindecode's ATCNet has one per window.
    heads = getattr(model, "final_layer", None)
    parts = list(heads) if isinstance(heads, nn.ModuleList) else [model]
    scores, features = layer_inputs(model, parts, (TangentClassifier, nn.Linear, nn.Conv1d, nn.Conv2d), X)
    return scores, scores if features is None else features.reshape(len(X), -1)


def network_logits(network: nn.Module, trials: Tensor) -> Tensor:
    """With batch statistics, dropout and perturbation off, so that no trial affects another."""
    import torch

    if network.training:
        network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in trials.split(_BATCH, dim=-3)], dim=-2)


def layer_inputs(
    network: nn.Module, parts: Sequence[nn.Module], kinds: tuple[type, ...], X: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The logits, and what the last layer of these kinds in each part received, joined along the last axis."""
    import torch

    latest: dict[int, Tensor] = {}
    batches: list[Tensor] = []

    def keep_batch(*_: object) -> None:
        if latest:
            batches.append(torch.cat(list(latest.values()), -1))
        latest.clear()

    hooks = [network.register_forward_hook(keep_batch)]
    for index, part in enumerate(parts):

        def keep_input(_: nn.Module, inputs: tuple[Tensor, ...], index: int = index) -> None:
            latest[index] = inputs[0]

        hooks += [layer.register_forward_pre_hook(keep_input) for layer in part.modules() if isinstance(layer, kinds)]
    try:
        scores = logits(network, X)
    finally:
        for hook in hooks:
            hook.remove()
    return scores, torch.cat(batches).numpy() if batches else None
