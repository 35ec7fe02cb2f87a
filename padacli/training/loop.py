"""The one training loop, over a stack of networks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from padacli.models.inference import network_logits
from padacli.models.network import class_weights
from padacli.models.recipes import Recipe
from padacli.sampling import derive_seed, stratified_sample
from padacli.signals.mirror import Mirror
from padacli.training.augmentation import Augmentation
from padacli.training.batches import Labelled, batches
from padacli.training.history import History, diverged
from padacli.training.optimiser import Optimiser
from padacli.training.stack import Stack


@dataclass
class Material:
    """A network, and what it learns from."""

    network: nn.Module
    X: np.ndarray  # (trials, channels, samples), as the network receives them
    y: np.ndarray
    seed: int
    sizes: Sequence[int]  # trials of each subject, which follow each other
    augmented: bool  # the same throughout a stack
    noise: np.ndarray | None = None  # shaped as X, at the strongest level
    mirror: Mirror | None = None
    balanced: bool = True  # whether unequal classes are to count alike


def train_networks(
    materials: list[Material], recipe: Recipe, device: torch.device, advance: Callable[[float], None]
) -> list[History]:
    """Train each network in place, all as one stack. `materials` is emptied, to free its trials."""
    networks = [each.network for each in materials]
    stack = Stack(networks, [derive_seed("training", each.seed) for each in materials], device)
    train, validation, augmentations = _on_device(materials, recipe, device)
    weights = _class_weights(materials, device)
    materials.clear()
    optimiser = Optimiser(stack, recipe.weight_decay)
    if not (recipe.recombine or augmentations):
        train = train._replace(moments=stack.moments(train.trials))
    histories = [History() for _ in networks]
    best_states = {}
    for epoch in range(recipe.epochs):
        losses = run_epoch(stack, optimiser, recipe, epoch, train, augmentations, weights).tolist()
        checks = [None] * len(networks)
        if validation:
            checks = _losses(network_logits(stack, validation.trials), validation.labels, weights).tolist()
        for index, history in enumerate(histories):
            if not history.finished:
                history.record(recipe, losses[index], checks[index])
                if validation and history.best_epoch == epoch:
                    best_states[index] = stack.state_of(index)
        advance(1 / recipe.epochs)
        if all(history.finished for history in histories):
            break
    if not validation:
        # torch's running statistics lag the weights by hundreds of steps, more than a small fit has.
        plain = batches(train, recipe.batch_size, 0, stack.generators, augmentations)
        torch.optim.swa_utils.update_bn((batch.trials for batch in plain), stack)
    for index, (history, network) in enumerate(zip(histories, networks, strict=True)):
        state = best_states.get(index) or stack.state_of(index)
        network.load_state_dict(state)
        if not history.error and not all(value.isfinite().all() for value in state.values()):
            history.error = diverged(recipe, len(history.losses))
    return histories


def validation_mask(labels: np.ndarray, recipe: Recipe, seed: int) -> np.ndarray:
    """The training trials that are kept aside to choose the epoch."""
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
    weights: Tensor | None = None,
) -> Tensor:
    """Each model's mean loss, under any class `weights` (models, classes). Nothing is read back from the device."""
    if not stack.training:
        stack.train()
    stack.anneal(epoch / recipe.epochs)
    totals = []
    for trials, labels, moments in batches(train, recipe.batch_size, recipe.recombine, stack.generators, augmentations):
        losses = _losses(stack(trials, moments), labels, weights, recipe.label_smoothing)
        losses.sum().backward()
        optimiser.step(learning_rate(recipe, epoch))
        totals.append(losses.detach() * labels.shape[1])
    return sum(totals[1:], totals[0]) / train.labels.shape[1]


def learning_rate(recipe: Recipe, epoch: int) -> float:
    """In this epoch, counted from 0."""
    if not recipe.anneal:
        return recipe.learning_rate
    period = recipe.restart_period or recipe.epochs
    return recipe.learning_rate * ((1 + math.cos(math.pi * (epoch % period) / period)) / 2)


def _on_device(
    materials: Sequence[Material], recipe: Recipe, device: torch.device
) -> tuple[Labelled, Labelled | None, list[Augmentation]]:
    """The trials that train and those that validate, stacked, and each network's augmentation."""

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(device)

    def stacked(masks: list[np.ndarray]) -> Labelled:
        trials = [tensor(each.X[mask]) for each, mask in zip(materials, masks, strict=True)]
        labels = [tensor(each.y[mask]) for each, mask in zip(materials, masks, strict=True)]
        return Labelled(torch.stack(trials), torch.stack(labels).long())

    def augmentation(material: Material, mask: np.ndarray) -> Augmentation:
        subjects = np.repeat(np.arange(len(material.sizes)), material.sizes)
        noise = None if material.noise is None else tensor(material.noise[mask])
        mirror = material.mirror and (tensor(material.mirror.channels), tensor(material.mirror.classes))
        return Augmentation(tensor(subjects[mask]), noise, mirror)

    aside = [validation_mask(each.y, recipe, each.seed) for each in materials]
    training = [~mask for mask in aside]
    augmentations = [augmentation(*pair) for pair in zip(materials, training, strict=True) if pair[0].augmented]
    return stacked(training), stacked(aside) if aside[0].any() else None, augmentations


def _class_weights(materials: Sequence[Material], device: torch.device) -> Tensor | None:
    """(models, classes); None where all are 1. A mirror shows each class as its opposite half of the time."""
    labels = [np.r_[each.y, each.mirror.classes[each.y]] if each.mirror else each.y for each in materials]
    weights = np.array([class_weights(each) for each in labels], np.float32)
    return torch.from_numpy(weights).to(device) if materials[0].balanced and np.ptp(weights) else None


def _losses(scores: Tensor, labels: Tensor, weights: Tensor | None, smoothing: float = 0.0) -> Tensor:
    """A network of several branches gives each one's scores on a further axis."""
    wanted = labels.flatten() if scores.ndim == 3 else labels.reshape(-1, 1).expand(-1, scores.shape[3])
    each = cross_entropy(scores.flatten(0, 1), wanted, reduction="none", label_smoothing=smoothing)
    if weights is not None:
        each = each.view(*labels.shape, -1) * weights.gather(1, labels).unsqueeze(-1)
    return each.view(len(labels), -1).mean(1)
