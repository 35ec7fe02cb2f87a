"""The one training loop. It is given training trials and nothing else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from padacli.config import Settings
from padacli.errors import PadaError
from padacli.models.decoder import Decoder, logits
from padacli.models.input_filter import Band, occupied_band
from padacli.models.network import Estimator, InputShape
from padacli.models.registry import Recipe, find_recipe
from padacli.sampling import derive_seed, stratified_sample
from padacli.training.batches import Labelled, batches
from padacli.training.optimiser import Optimiser
from padacli.training.stack import Stack

_CPU = torch.device("cpu")


@dataclass(frozen=True)
class TrainingSet:
    trials: np.ndarray  # (trials, channels, samples), z-scored
    labels: np.ndarray  # 0..classes − 1
    sfreq: float
    band: Band  # Hz, of the preprocessing
    seed: int


@dataclass
class Fitted:
    decoder: Decoder
    losses: list[float] = field(default_factory=list)  # per epoch
    validation_losses: list[float] = field(default_factory=list)
    error: PadaError | None = None
    kept: dict[str, Tensor] | None = None  # the weights of the best validated epoch
    kept_epoch: int = 0
    finished: bool = False


def fit(
    sets: Sequence[TrainingSet],
    settings: Settings,
    device: torch.device = _CPU,
    advance: Callable[[float], None] = lambda share: None,
) -> list[Fitted]:
    """A decoder per set. Several sets must be of one shape, and the model stackable; each comes out as it would alone.

    `advance` hears each share of the work done.
    """
    recipe, fits = find_recipe(settings.train), []
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        for each in sets:
            torch.manual_seed(each.seed)
            band = occupied_band(each.trials, each.sfreq, each.band)
            shape = InputShape(each.trials.shape[1], each.trials.shape[2], int(each.labels.max()) + 1, each.sfreq, band)
            fits.append(Fitted(decoder := Decoder(shape, settings)))
            if isinstance(decoder.model, Estimator):
                decoder.model.fit(decoder.prepare(each.trials), each.labels)
        if recipe and sets:
            _train_networks(fits, sets, recipe, device, advance)
    return fits


def validation_mask(labels: np.ndarray, recipe: Recipe, seed: int) -> np.ndarray:
    if not recipe.validation_share:
        return np.zeros(len(labels), bool)
    return stratified_sample(labels, recipe.validation_share, np.random.default_rng(seed))


def run_epoch(stack: Stack, optimiser: Optimiser, recipe: Recipe, epoch: int, train: Labelled) -> Tensor:
    """Each model's mean loss. Nothing is read back from the device."""
    if not stack.training:
        stack.train()
    stack.anneal(epoch / recipe.epochs)
    totals = []
    for trials, labels, moments in batches(train, recipe.batch_size, recipe.recombine, stack.generators):
        losses = _losses(stack(trials, moments), labels, recipe.label_smoothing)
        losses.sum().backward()
        optimiser.step(learning_rate(recipe, epoch))
        totals.append(losses.detach() * labels.shape[1])
    return sum(totals[1:], totals[0]) / train.labels.shape[1]


def learning_rate(recipe: Recipe, epoch: int) -> float:
    period = recipe.restart_period or recipe.epochs
    return recipe.learning_rate * ((1 + math.cos(math.pi * (epoch % period) / period)) / 2 if recipe.anneal else 1)


def _train_networks(
    fits: list[Fitted],
    sets: Sequence[TrainingSet],
    recipe: Recipe,
    device: torch.device,
    advance: Callable[[float], None],
) -> None:
    def gathered(masks: list[np.ndarray]) -> Labelled:
        trials = [each.decoder.prepare(own.trials[mask]) for each, own, mask in zip(fits, sets, masks, strict=True)]
        labels = [own.labels[mask] for own, mask in zip(sets, masks, strict=True)]
        return Labelled(
            torch.stack(list(map(torch.from_numpy, trials))).to(device),
            torch.tensor(np.array(labels), device=device).long(),
        )

    aside = [validation_mask(each.labels, recipe, each.seed) for each in sets]
    train, validation = gathered([~mask for mask in aside]), gathered(aside) if aside[0].any() else None
    networks = [each.decoder.model for each in fits if isinstance(each.decoder.model, nn.Module)]
    stack = Stack(networks, [derive_seed("training", each.seed) for each in sets], device)
    optimiser = Optimiser(stack, recipe.weight_decay)
    train = train._replace(moments=None if recipe.recombine else stack.moments(train.trials))
    for epoch in range(recipe.epochs):
        losses = run_epoch(stack, optimiser, recipe, epoch, train).tolist()
        checks = _losses(logits(stack, validation.trials), validation.labels).tolist() if validation else None
        for index, each in enumerate(fits):
            if not each.finished:
                _record_epoch(each, recipe, losses[index], checks[index] if checks else None)
                if checks and each.kept_epoch == epoch:
                    each.kept = stack.state_of(index)
        advance(1 / recipe.epochs)
        if all(each.finished for each in fits):
            break
    if not validation:
        # torch's running statistics lag the weights by hundreds of steps, more than a small fit has.
        plain = batches(train, recipe.batch_size, 0, stack.generators)
        torch.optim.swa_utils.update_bn((batch.trials for batch in plain), stack)
    for index, (each, network) in enumerate(zip(fits, networks, strict=True)):
        network.load_state_dict(state := each.kept or stack.state_of(index))
        if not each.error and not all(value.isfinite().all() for value in state.values()):
            each.error = _diverged(recipe, len(each.losses))


def _record_epoch(fitted: Fitted, recipe: Recipe, loss: float, validation_loss: float | None) -> None:
    epoch = len(fitted.losses)
    fitted.losses.append(loss)
    if not math.isfinite(loss + (validation_loss or 0)):
        fitted.error, fitted.finished = _diverged(recipe, epoch + 1), True
    elif validation_loss is not None:
        fitted.validation_losses.append(validation_loss)
        if validation_loss < fitted.validation_losses[fitted.kept_epoch]:
            fitted.kept_epoch = epoch
        fitted.finished = 0 < recipe.patience <= epoch - fitted.kept_epoch


def _losses(scores: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    each = cross_entropy(scores.flatten(0, 1), labels.flatten(), reduction="none", label_smoothing=smoothing)
    return each.view_as(labels).mean(1)


def _diverged(recipe: Recipe, epoch: int) -> PadaError:
    return PadaError(
        f"the loss is not finite in epoch {epoch}; "
        f"try a learning rate below {recipe.learning_rate:g} (--set learning_rate=...)"
    )
