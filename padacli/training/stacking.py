"""Which of a run's fits are trained together."""

from collections.abc import Iterator

from padacli.storage.dataset import FoldKey
from padacli.training.fits import Fit, Plan
from padacli.training.stack_sizes import Outline, can_stack, stacked


def stacks(plan: Plan, jobs: list[Fit], workers: int, device: str) -> Iterator[list[Fit]]:
    """Fits of one shape, in near-equal stacks that come out even over the workers."""
    if plan.starts or not can_stack(plan.protocol.settings):
        return ([job] for job in jobs)
    outlines: dict[FoldKey, Outline] = {}
    for dataset in {plan.folds[job.key] for job in jobs}:
        outlines |= dataset.training_outlines([job.key for job in jobs if plan.folds[job.key] is dataset])
    return stacked(jobs, [outlines[job.key] for job in jobs], plan.protocol.settings, device, workers)
