"""Networks that can be trained several at a time."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class Stackable(nn.Module):
    """A network that also runs with a leading model axis on its input, weights and buffers.

    It takes the `input_moments` of its trials as an optional second argument.
    Any other `nn.Module` from (trials, channels, samples) to logits can be trained too, one at a time.
    """

    generators: list[torch.Generator] | None = None  # in a stack, each model's own random stream

    def anneal(self, progress: float) -> None:
        """Called before each epoch with the share of training done."""

    def draw(self, like: Tensor, fill: Callable[[Tensor, torch.Generator | None], object]) -> Tensor:
        """Random numbers shaped as `like`; `fill` writes one model's share."""
        drawn = torch.empty_like(like, memory_format=torch.contiguous_format)
        for share, generator in zip(drawn, self.generators, strict=True) if self.generators else [(drawn, None)]:
            fill(share, generator)
        return drawn
