"""Which fits are trained together."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch

from padacli.models.registry import find_handling, find_model, find_recipe
from padacli.storage.dataset import FoldKey
from padacli.training.fits import Fit, Plan
from padacli.training.loop import validation_mask

_CPU_TRIALS_PER_STEP = 128  # enough to spread Python's overhead; more only outgrows the cache
_CPU_BYTES = 2**30
_COPIES_IN_A_STEP = 8  # of a batch, each at least as wide as the front end's maps


def stacks(plan: Plan, jobs: list[Fit], workers: int) -> Iterator[list[Fit]]:
    """Fits of one shape, in near-equal stacks that come out even over the workers."""
    train = plan.protocol.settings.train
    recipe = find_recipe(train)
    # A decimated length follows each subject's own band.
    if not (recipe and find_model(train.model).stackable) or plan.starts or find_handling(train).decimate:
        yield from ([job] for job in jobs)
        return
    outlines: dict[FoldKey, tuple[tuple[int, int, int], np.ndarray]] = {}
    for dataset in {plan.folds[job.key] for job in jobs}:
        outlines |= dataset.training_outlines([job.key for job in jobs if plan.folds[job.key] is dataset])
    groups = defaultdict(list)
    for job in jobs:
        shape, labels = outlines[job.key]
        groups[shape, len(set(labels.tolist())), validation_mask(labels, recipe, 0).sum()].append(job)
    for (shape, *_), members in groups.items():
        count = -(-len(members) // stack_size(plan.device, *shape, recipe.batch_size))
        count = min(count + -count % workers, len(members))
        yield from (members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count))


def stack_size(device: torch.device, n_trials: int, n_channels: int, n_samples: int, batch_size: int) -> int:
    """How many fits of this shape one stack may hold."""
    batch = min(batch_size, n_trials)
    bytes_each = 4 * n_samples * (3 * n_trials * n_channels + _COPIES_IN_A_STEP * batch * max(n_channels, 32))
    if device.type == "cuda":
        return max(1, torch.cuda.mem_get_info(device)[0] // 2 // bytes_each)
    return max(1, min(_CPU_TRIALS_PER_STEP // batch, _CPU_BYTES // bytes_each))
