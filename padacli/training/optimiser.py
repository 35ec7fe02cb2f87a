"""AdamW that keeps the weights of `Orthonormal` layers so."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from padacli.geometry.layers import Orthonormal, orthonormalise, tangent_part
from padacli.models.stackable import Stackable
from padacli.training.stack import Stack

_VECTOR = 64


class Optimiser:
    """Calls torch's AdamW as a function: the class would import the compiler, which takes over a second."""

    def __init__(self, stack: Stack, weight_decay: float) -> None:
        self.weight_decay = weight_decay  # only rescales an orthonormal weight, which the retraction undoes
        self.orthonormal = [layer.weight for layer in stack.modules() if isinstance(layer, Orthonormal)]
        self.weights = [weight for weight in stack.parameters() if weight.requires_grad]
        self.padding: Tensor | None = None
        self.updated: list[Tensor] = list(self.weights)
        if isinstance(stack.joined, Stackable):
            # One padded buffer. AdamW rounds the elements after the last whole vector differently,
            # so a model's result would otherwise depend on its place in the stack.
            sizes = [weight.numel() for weight in self.weights]
            self.padding = self.weights[0].new_zeros(-sum(sizes) % _VECTOR)
            self.updated = [torch.cat([*(weight.detach().flatten() for weight in self.weights), self.padding])]
            for weight, part in zip(self.weights, self.updated[0].split([*sizes, len(self.padding)]), strict=False):
                weight.data = part.view_as(weight)
        self.means, self.squares = ([torch.zeros_like(each) for each in self.updated] for _ in range(2))
        self.steps = [torch.zeros((), device=each.device) for each in self.updated]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients and clear them."""
        for weight in self.orthonormal:
            assert weight.grad is not None
            weight.grad = tangent_part(weight, weight.grad).contiguous()
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self.weights]
        if self.padding is not None:
            gradients = [torch.cat([*(each.flatten() for each in gradients), self.padding])]
        adamw(
            self.updated, gradients, self.means, self.squares, [], self.steps,
            fused=True, amsgrad=False, maximize=False,
            lr=learning_rate, weight_decay=self.weight_decay, beta1=0.9, beta2=0.999, eps=1e-8,
        )  # fmt: skip
        for weight in self.weights:
            weight.grad = None
        for weight in self.orthonormal:
            weight.copy_(orthonormalise(weight))
