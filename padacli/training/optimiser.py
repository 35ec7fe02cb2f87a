"""AdamW that keeps the weights of `Orthonormal` layers orthonormal."""

import torch
from torch import nn

from padacli.geometry.layers import Orthonormal, orthonormalise, tangent_part


class Optimiser:
    def __init__(self, module: nn.Module, weight_decay: float) -> None:
        self.orthonormal = [layer.weight for layer in module.modules() if isinstance(layer, Orthonormal)]
        # Decay only rescales an orthonormal weight, which the retraction undoes.
        self.adam = torch.optim.AdamW(module.parameters(), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients and clear them."""
        for weight in self.orthonormal:
            assert weight.grad is not None
            weight.grad = tangent_part(weight, weight.grad).contiguous()
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        self.adam.zero_grad()
        for weight in self.orthonormal:
            weight.copy_(orthonormalise(weight))
