"""Noise and mirroring, drawn afresh for each batch of one model."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Augmentation:
    subjects: Tensor  # of each training trial, in rising order
    noise: Tensor | None  # a piece per trial at the strongest level, prepared as that trial was
    mirror: tuple[Tensor, Tensor] | None  # the opposite of each channel and class

    def __call__(self, trials: Tensor, labels: Tensor, rows: Tensor, stream: torch.Generator) -> tuple[Tensor, Tensor]:
        """`rows` are the batch's places among the training trials."""
        piece, level, side = torch.rand(3, len(rows), generator=stream, device=trials.device)
        if self.noise is not None:
            # Whitening is the subject's own, so the noise must be too. Most trials get little.
            noise = self.noise[draw_alike(self.subjects, self.subjects[rows], piece)]
            trials = torch.addcmul(trials, noise, ((2 * level - 1) * (2 * level - 1).abs())[:, None, None])
        if self.mirror is not None:
            channels, classes = self.mirror
            mirrored = side < 0.5
            trials = torch.where(mirrored[:, None, None], trials[:, channels], trials)
            labels = torch.where(mirrored, classes[labels], labels)
        return trials, labels


def draw_alike(ranked: Tensor, values: Tensor, draws: Tensor) -> Tensor:
    """For each value, a place in `ranked` that holds the same, chosen by a draw from 0 to 1."""
    first, last = (torch.searchsorted(ranked, values, right=right) for right in (False, True))
    return (first + (draws * (last - first)).long()).minimum(last - 1)
