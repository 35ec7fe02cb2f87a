"""An epoch's batches for a stack of models, each drawn from that model's own trials and random stream."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from padacli.training.augmentation import Augmentation, draw_alike

_RECOMBINED_SHARE = 0.5


class Labelled(NamedTuple):
    """Each starts with the axes (models, trials)."""

    trials: Tensor
    labels: Tensor
    moments: Tensor | None = None


def batches(
    data: Labelled,
    batch_size: int,
    segments: int,
    generators: Sequence[torch.Generator],
    augmentations: Sequence[Augmentation] = (),
) -> Iterator[Labelled]:
    """Batches are near-equal, so none is too small for its statistics.

    With `segments`, half of the trials are replaced by that many pieces of random trials of their
    subject and class, each piece keeping its place in time.
    """
    models, count = data.labels.shape
    device = data.labels.device
    if count <= batch_size and not segments and not augmentations:  # one batch, whose order does not matter
        yield data
        return
    offsets = torch.arange(models, device=device)[:, None] * count
    order = torch.stack([torch.randperm(count, generator=each, device=device) for each in generators]) + offsets
    if segments:
        kinds = data.labels + (count * torch.stack([each.subjects for each in augmentations]) if augmentations else 0)
        donors = torch.stack([_donors(*each, segments) for each in zip(kinds, generators, strict=True)])
        donors = donors + offsets[..., None]
        pieces = data.trials.tensor_split(segments, dim=-1)
    for chosen in order.tensor_split(math.ceil(count / batch_size), dim=1):
        if segments:
            sources = _take(donors, chosen).unbind(-1)
            batch = Labelled(torch.cat(list(map(_take, pieces, sources)), -1), _take(data.labels, chosen))
        else:
            batch = Labelled(*(_take(each, chosen) for each in data if each is not None))
        if augmentations:
            own = zip(augmentations, batch.trials, batch.labels, chosen - offsets, generators, strict=True)
            trials, labels = zip(*(augment(x, y, rows, stream) for augment, x, y, rows, stream in own), strict=True)
            batch = Labelled(torch.stack(trials), torch.stack(labels))
        yield batch


def _take(values: Tensor, rows: Tensor) -> Tensor:
    """`rows` (models, batch) count through the trials of all models."""
    return values.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _donors(kinds: Tensor, generator: torch.Generator, segments: int) -> Tensor:
    """(trials, segments): the trial that gives each piece."""
    ranked, by_kind = kinds.sort(stable=True)
    draws = torch.rand(len(kinds), segments + 1, generator=generator, device=kinds.device)
    mates = by_kind[draw_alike(ranked, kinds[:, None], draws[:, 1:])]
    return torch.where(draws[:, :1] < _RECOMBINED_SHARE, mates, torch.arange(len(kinds), device=kinds.device)[:, None])
