"""Which fits can share a stack, and how many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from padacli.models.registry import find_handling, find_model, find_recipe
from padacli.settings import Settings

Item = TypeVar("Item")
Outline = tuple[tuple[int, ...], np.ndarray]  # (trials, channels, samples), and the labels

_CPU_TRIALS_PER_STEP = 128  # enough to spread Python's overhead; more only outgrows the cache
_CPU_BYTES = 2**30
_COPIES_IN_A_STEP = 8  # of a batch, each at least as wide as the front end's maps


def can_stack(settings: Settings) -> bool:
    """Whether several fits of the chosen model can train as one graph."""
    recipe = find_recipe(settings.train)
    if not (recipe and find_model(settings.train.model).stackable):
        return False
    # A decimated length follows each subject's own band.
    return not (recipe.piece or find_handling(settings.train).decimate)


def stacked(
    items: Sequence[Item], outlines: Sequence[Outline], settings: Settings, device: str, workers: int = 1
) -> Iterator[list[Item]]:
    """Items whose training trials are of one shape, in near-equal stacks that come out even over the workers."""
    recipe = find_recipe(settings.train)
    if not (recipe and can_stack(settings)):
        yield from ([item] for item in items)
        return
    from padacli.training.loop import validation_mask  # only networks load torch

    groups = defaultdict(list)
    for item, (shape, labels) in zip(items, outlines, strict=True):
        groups[shape, len(set(labels.tolist())), validation_mask(labels, recipe, 0).sum()].append(item)
    for ((n_trials, n_channels, n_samples), *_), members in groups.items():
        count = -(-len(members) // stack_size(device, n_trials, n_channels, n_samples, recipe.batch_size))
        count = min(count + -count % workers, len(members))
        yield from (members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count))


def stack_size(device: str, n_trials: int, n_channels: int, n_samples: int, batch_size: int) -> int:
    """How many fits of this shape one stack may hold on this machine."""
    from padacli.training.devices import free_gpu_memory

    batch = min(batch_size, n_trials)
    bytes_each = 4 * n_samples * (3 * n_trials * n_channels + _COPIES_IN_A_STEP * batch * max(n_channels, 32))
    free = free_gpu_memory(device)
    if free is not None:
        return max(1, free // 2 // bytes_each)
    return max(1, min(_CPU_TRIALS_PER_STEP // batch, _CPU_BYTES // bytes_each))
