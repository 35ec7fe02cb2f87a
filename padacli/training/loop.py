"""The one training loop. It is given training trials and nothing else."""

import math
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from padacli.config import Settings
from padacli.errors import PadaError
from padacli.models.decoder import Decoder, logits
from padacli.models.input_filter import Band, occupied_band
from padacli.models.network import Estimator, InputShape, Network
from padacli.models.registry import Recipe, find_recipe
from padacli.sampling import stratified_sample
from padacli.training.optimiser import Optimiser

History = dict[str, list[float]]  # 'loss' and, with validation trials, 'validation_loss', per epoch


def fit(
    trials: np.ndarray,
    labels: np.ndarray,
    sfreq: float,
    band: Band,
    settings: Settings,
    seed: int,
    advance: Callable[[float], None] = lambda share: None,
) -> tuple[Decoder, History]:
    """Fit the chosen model to z-scored trials (trials, channels, samples) with labels 0..classes − 1.

    `band` is the pass band of the preprocessing in Hz. `advance` hears each share of the work done.
    """
    shape = InputShape(trials.shape[1], trials.shape[2], int(labels.max()) + 1)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        decoder = Decoder(shape, settings, sfreq, occupied_band(trials, sfreq, band))
        if isinstance(decoder.module, Estimator):
            decoder.module.fit(decoder.prepare(trials), labels)
            return decoder, {}
        recipe = find_recipe(settings.train)
        assert recipe is not None
        aside = np.zeros(len(labels), bool)
        if recipe.validation_share:
            aside = stratified_sample(labels, recipe.validation_share, np.random.default_rng(seed))
        train, validation = (
            (torch.from_numpy(decoder.prepare(trials[part])), torch.from_numpy(labels[part]).long())
            if part.any()
            else None
            for part in (~aside, aside)
        )
        assert train is not None
        return decoder, _descend(decoder.module, recipe, train, validation, advance)


def run_epoch(
    network: torch.nn.Module,
    optimiser: Optimiser,
    recipe: Recipe,
    rate: float,
    trials: Tensor,
    labels: Tensor,
) -> float:
    """One pass in batches of near-equal size, so that none is too small for its statistics. Returns the loss."""
    network.train()
    total = 0.0
    for batch in torch.randperm(len(labels)).tensor_split(math.ceil(len(labels) / recipe.batch_size)):
        scores = network(trials.index_select(0, batch))
        loss = cross_entropy(scores, labels[batch], label_smoothing=recipe.label_smoothing)
        loss.backward()
        optimiser.step(rate)
        total += loss.item() * len(batch)
    return total / len(labels)


def learning_rate(recipe: Recipe, epoch: int) -> float:
    phase = epoch % recipe.restart_period / recipe.restart_period if recipe.restart_period else 0.0
    return recipe.learning_rate * (1 + math.cos(math.pi * phase)) / 2


def _descend(
    network: Network,
    recipe: Recipe,
    train: tuple[Tensor, Tensor],
    validation: tuple[Tensor, Tensor] | None,
    advance: Callable[[float], None],
) -> History:
    optimiser = Optimiser(network, recipe.weight_decay)
    losses: list[float] = []
    validation_losses: list[float] = []
    best_epoch, best_weights = 0, None
    for epoch in range(recipe.epochs):
        network.anneal(epoch / recipe.epochs)
        losses.append(run_epoch(network, optimiser, recipe, learning_rate(recipe, epoch), *train))
        if not math.isfinite(losses[-1]) or not all(weight.isfinite().all() for weight in network.parameters()):
            raise PadaError(
                f"the loss is not finite in epoch {epoch + 1}; "
                f"try a learning rate below {recipe.learning_rate:g} (--set learning_rate=...)"
            )
        advance(1 / recipe.epochs)
        if validation:
            validation_losses.append(cross_entropy(logits(network, validation[0]), validation[1]).item())
            if best_weights is None or validation_losses[-1] < validation_losses[best_epoch]:
                best_epoch, best_weights = epoch, deepcopy(network.state_dict())
            elif recipe.patience and epoch - best_epoch >= recipe.patience:
                break
    if best_weights is None:
        return {"loss": losses}
    network.load_state_dict(best_weights)
    return {"loss": losses, "validation_loss": validation_losses}
