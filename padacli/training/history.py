"""How a network's training went, and when it ends."""

import math
from dataclasses import dataclass, field

import numpy as np

from padacli.errors import PadaError
from padacli.models.recipes import Recipe


@dataclass
class History:
    """How one network's training went."""

    losses: list[float] = field(default_factory=list)  # per epoch
    validation_losses: list[float] = field(default_factory=list)
    best_epoch: int = 0  # by validation loss
    finished: bool = False
    error: PadaError | None = None

    def arrays(self) -> dict[str, np.ndarray]:
        """The losses, as a model file keeps them."""
        return {
            "loss": np.array(self.losses, np.float32),
            "validation_loss": np.array(self.validation_losses, np.float32),
        }

    def record(self, recipe: Recipe, loss: float, validation_loss: float | None) -> None:
        """Add an epoch, and decide whether it is the last."""
        epoch = len(self.losses)
        self.losses.append(loss)
        if not math.isfinite(loss + (validation_loss or 0)):
            self.error = diverged(recipe, epoch + 1)
            self.finished = True
        elif validation_loss is not None:
            self.validation_losses.append(validation_loss)
            if validation_loss < self.validation_losses[self.best_epoch]:
                self.best_epoch = epoch
            self.finished = 0 < recipe.patience <= epoch - self.best_epoch


def diverged(recipe: Recipe, epoch: int) -> PadaError:
    """The error for a loss that is not finite in this epoch, counted from 1."""
    return PadaError(
        f"the loss is not finite in epoch {epoch}; "
        f"try a learning rate below {recipe.learning_rate:g} (--set learning_rate=...)"
    )
