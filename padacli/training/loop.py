"""The one training loop. It is given training trials and nothing else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from padacli.errors import PadaError
from padacli.models.decoder import Arrays, Decoder, logits
from padacli.models.input_filter import Band, in_band_noise, occupied_band
from padacli.models.mirror import Mirror
from padacli.models.network import Estimator, InputShape
from padacli.models.registry import Recipe, find_recipe
from padacli.models.whitening import whiten
from padacli.sampling import derive_seed, stratified_sample
from padacli.settings import Settings
from padacli.settings.train import FEW_TRIALS
from padacli.training.augmentation import Augmentation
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
    mirror: Mirror | None = None  # used if the settings ask for it
    sizes: Sequence[int] = ()  # where several subjects' trials follow each other, how many each has

    def by_subject(self) -> list[np.ndarray]:
        return np.split(self.trials, np.cumsum(self.sizes[:-1], dtype=int))


@dataclass
class Fitted:
    decoder: Decoder
    losses: list[float] = field(default_factory=list)  # per epoch
    validation_losses: list[float] = field(default_factory=list)
    error: PadaError | None = None
    kept: dict[str, Tensor] | None = None  # the weights of the best validated epoch
    kept_epoch: int = 0
    finished: bool = False

    def arrays(self) -> dict[str, Arrays]:
        losses = {"loss": self.losses, "validation_loss": self.validation_losses}
        return self.decoder.arrays() | {"history": {name: np.array(losses[name], np.float32) for name in losses}}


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
            decoder.mirror = each.mirror if _mirrors(decoder.handling.mirror, each) else None
            if isinstance(decoder.model, Estimator):
                trials, labels = _prepared(decoder, each)[0], each.labels
                if mirror := decoder.mirror:
                    trials, labels = (
                        np.vstack([trials, trials[:, mirror.channels]]),
                        np.r_[labels, mirror.classes[labels]],
                    )
                decoder.model.fit(trials, labels)
        if recipe and sets:
            _train_networks(fits, sets, recipe, device, advance)
    for fitted, each in zip(fits, sets, strict=True):
        if not (fitted.error or each.sizes):
            fitted.decoder.learn_channel_losses(each.trials)
    return fits


def validation_mask(labels: np.ndarray, recipe: Recipe, seed: int) -> np.ndarray:
    if not recipe.validation_share:
        return np.zeros(len(labels), bool)
    return stratified_sample(labels, recipe.validation_share, np.random.default_rng(seed))


def run_epoch(
    stack: Stack,
    optimiser: Optimiser,
    recipe: Recipe,
    epoch: int,
    train: Labelled,
    augmentations: Sequence[Augmentation] = (),
) -> Tensor:
    """Each model's mean loss. Nothing is read back from the device."""
    if not stack.training:
        stack.train()
    stack.anneal(epoch / recipe.epochs)
    totals = []
    for trials, labels, moments in batches(train, recipe.batch_size, recipe.recombine, stack.generators, augmentations):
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
    def on_device(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(device)

    def gathered(masks: list[np.ndarray]) -> Labelled:
        trials = torch.stack([on_device(own[mask]) for (own, _), mask in zip(prepared, masks, strict=True)])
        labels = [own.labels[mask] for own, mask in zip(sets, masks, strict=True)]
        return Labelled(trials, on_device(np.array(labels)).long())

    prepared = [_prepared(each.decoder, own, recipe.training_noise) for each, own in zip(fits, sets, strict=True)]
    aside = [validation_mask(each.labels, recipe, each.seed) for each in sets]
    train, validation = gathered([~mask for mask in aside]), gathered(aside) if aside[0].any() else None
    augmentations = [
        Augmentation(
            on_device(np.repeat(np.arange(len(own.sizes) or 1), own.sizes or len(mask))[~mask]),
            None if noise is None else on_device(noise[~mask]),
            mirror and (on_device(mirror.channels), on_device(mirror.classes)),
        )
        for own, mirror, (_, noise), mask in zip(sets, (e.decoder.mirror for e in fits), prepared, aside, strict=True)
        if recipe.training_noise or own.sizes or _mirrors(fits[0].decoder.handling.mirror, own)
    ]
    prepared.clear()
    networks = [each.decoder.model for each in fits if isinstance(each.decoder.model, nn.Module)]
    stack = Stack(networks, [derive_seed("training", each.seed) for each in sets], device)
    optimiser = Optimiser(stack, recipe.weight_decay)
    train = train._replace(moments=None if recipe.recombine or augmentations else stack.moments(train.trials))
    for epoch in range(recipe.epochs):
        losses = run_epoch(stack, optimiser, recipe, epoch, train, augmentations).tolist()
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
        plain = batches(train, recipe.batch_size, 0, stack.generators, augmentations)
        torch.optim.swa_utils.update_bn((batch.trials for batch in plain), stack)
    for index, (each, network) in enumerate(zip(fits, networks, strict=True)):
        network.load_state_dict(state := each.kept or stack.state_of(index))
        if not each.error and not all(value.isfinite().all() for value in state.values()):
            each.error = _diverged(recipe, len(each.losses))


def _mirrors(when: str, source: TrainingSet) -> bool:
    """With many trials of one person, that person's own asymmetry is worth more than the doubled data."""
    return when == "always" or (when == "few" and max(source.sizes or [len(source.labels)]) <= FEW_TRIALS)


def _prepared(decoder: Decoder, source: TrainingSet, level: float = 0.0) -> tuple[np.ndarray, np.ndarray | None]:
    """The trials as the model receives them, and likewise as much in-band noise of this level."""
    trials, noise, rng = [], [], np.random.default_rng(derive_seed("noise", source.seed))
    for own in source.by_subject():
        decoder.attune(own)
        trials.append(decoder.prepare(own))
        if level:
            drawn = decoder.filter(level * in_band_noise(own.shape, source.sfreq, decoder.shape.band, rng))
            noise.append(whiten(drawn, decoder.personal["covariance"]) if decoder.handling.whiten else drawn)
    return np.concatenate(trials), np.concatenate(noise) if noise else None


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
    """A network of several branches gives each one's scores on a further axis."""
    wanted = labels.flatten() if scores.ndim == 3 else labels.reshape(-1, 1).expand(-1, scores.shape[3])
    each = cross_entropy(scores.flatten(0, 1), wanted, reduction="none", label_smoothing=smoothing)
    return each.view(len(labels), -1).mean(1)


def _diverged(recipe: Recipe, epoch: int) -> PadaError:
    return PadaError(
        f"the loss is not finite in epoch {epoch}; "
        f"try a learning rate below {recipe.learning_rate:g} (--set learning_rate=...)"
    )
