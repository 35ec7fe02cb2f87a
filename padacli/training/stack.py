"""Several networks of one shape as one graph, with a leading model axis."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from padacli.jobs.allocator import keep_freed_memory
from padacli.models.frontend import input_moments
from padacli.models.stackable import Stackable


class Stack(nn.Module):
    """(models, trials, channels, samples) → (models, trials, classes). No value crosses the model axis.

    A network that is not `Stackable` makes a stack of one, and draws from torch's global stream.
    """

    def __init__(self, networks: Sequence[nn.Module], seeds: Sequence[int], device: torch.device) -> None:
        super().__init__()
        keep_freed_memory()
        self.generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]
        self.joined = deepcopy(networks[0])
        if isinstance(self.joined, Stackable):
            states = [network.state_dict() for network in networks]
            for name, value in self.joined.state_dict(keep_vars=True).items():
                value.data = torch.stack([state[name] for state in states])
            self.joined.generators = self.generators
        else:
            assert len(networks) == 1
        self.to(device)

    def forward(self, trials: Tensor, moments: Tensor | None = None) -> Tensor:
        return self.joined(trials, moments) if isinstance(self.joined, Stackable) else self.joined(trials[0])[None]

    def moments(self, trials: Tensor) -> Tensor | None:
        """What the network would otherwise work out about the same trials in every epoch."""
        if not isinstance(self.joined, Stackable):
            return None
        return torch.cat([input_moments(part) for part in trials.split(64, dim=1)], dim=1)

    def anneal(self, progress: float) -> None:
        if isinstance(self.joined, Stackable):
            self.joined.anneal(progress)

    def state_of(self, index: int) -> dict[str, Tensor]:
        has_axis = isinstance(self.joined, Stackable)
        return {name: (value[index] if has_axis else value).clone() for name, value in self.joined.state_dict().items()}
