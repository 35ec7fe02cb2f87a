"""Training a network on short pieces of each trial, as MAtt's authors do for SSVEP."""

from collections.abc import Callable
from dataclasses import replace

from torch import Tensor, nn

from padacli.errors import PadaError
from padacli.models.network import InputShape


class InPieces(nn.Module):
    """Each piece has a loss of its own, and a trial's logits are the mean of its pieces'.

    The cut is made inside the network, so all pieces of a trial stay on one side of every split.
    """

    def __init__(self, build: Callable[[InputShape], nn.Module], shape: InputShape, seconds: float) -> None:
        super().__init__()
        self.length = max(1, int(seconds * shape.sfreq + 1e-6))
        if self.length > shape.n_samples:
            raise PadaError(f"trials of {shape.n_samples / shape.sfreq:g} s hold no piece of {seconds:g} s")
        self.network = build(replace(shape, n_samples=self.length))

    def forward(self, trials: Tensor) -> Tensor:
        """(trials, channels, samples) → (trials, classes); in training, (trials, classes, pieces)."""
        pieces = trials.unfold(-1, self.length, self.length).transpose(1, 2).flatten(0, 1)
        logits = self.network(pieces.contiguous()).unflatten(0, (len(trials), -1))
        logits = logits.movedim(1, -1).flatten(2)
        return logits if self.training else logits.mean(-1)
