"""The first stage of EEGNet and its relatives: temporal filters, batch norm, then spatial filters for each.

All three are linear in the signal, so the channels can be mixed first. Each map then needs one
convolution, however many channels there are. The batch norm's statistics follow from the
trials' power spectrum, so the filtered channels are never formed.
"""

from functools import partial

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn
from torch.nn import functional


def first_stage(
    trials: Tensor, temporal: Tensor, spatial: Tensor, padding: tuple[int, int], norm: nn.BatchNorm2d | None = None
) -> Tensor:
    """(trials, channels, samples) → (trials, maps, samples + padding − taps + 1).

    `temporal` is (filters, taps) and `spatial` (maps, channels), with each filter's maps side by side.
    `padding` is the zeros before and after a trial, each fewer than the taps.
    """
    samples = trials.shape[-1]
    filters, taps = temporal.shape
    depth = len(spatial) // filters
    size = 2 * next_fast_len((samples + taps) // 2, real=True)
    parts = torch.view_as_real(torch.fft.rfft(trials, size)).flatten(-2)
    response = torch.fft.rfft(temporal.flip(-1), size)
    gain = temporal.new_ones(filters)
    offset = temporal.new_zeros(filters)
    if norm is not None:
        mean = norm.running_mean
        variance = norm.running_var
        if norm.training:
            count = trials.shape[:2].numel() * (samples + sum(padding) - taps + 1)
            sums, squares = _filtered_sums(trials, parts, temporal, response, padding)
            mean = sums / count
            variance = (squares / count - mean.square()).clamp_min(0)
            _track(norm, mean, variance * count / (count - 1))
        assert mean is not None and variance is not None
        gain = (variance + norm.eps).rsqrt() * (norm.weight if norm.affine else 1)
        offset = (norm.bias if norm.affine else 0) - gain * mean
    # The spatial filters are real, so they mix the spectrum's real and imaginary parts alike.
    mixed = torch.view_as_complex((spatial.expand(len(trials), -1, -1) @ parts).unflatten(-1, (-1, 2)))
    maps = torch.fft.irfft(mixed * (gain[:, None] * response).repeat_interleave(depth, 0), size)
    offsets = offset.repeat_interleave(depth) * spatial.sum(-1)
    return maps[..., taps - 1 - padding[0] : samples + padding[1]] + offsets[:, None]


def mix_first(temporal: nn.Conv2d, norm: nn.BatchNorm2d, spatial: nn.Conv2d, time_axis: int) -> None:
    """Make three layers that follow each other, without biases, compute `first_stage`. Their weights stay in place.

    Their input is (trials, 1, ·, ·), with the samples on `time_axis` and the channels on the other.
    """
    vars(temporal)["forward"] = _unchanged
    vars(norm)["forward"] = _unchanged
    vars(spatial)["forward"] = partial(_all_three, temporal, norm, spatial, time_axis)


def _unchanged(trials: Tensor) -> Tensor:
    return trials


def _all_three(temporal: nn.Conv2d, norm: nn.BatchNorm2d, spatial: nn.Conv2d, time_axis: int, trials: Tensor) -> Tensor:
    filters = temporal.weight.flatten(1)
    taps = filters.shape[1]
    padding = ((taps - 1) // 2, taps // 2)  # torch's "same"
    if not isinstance(temporal.padding, str):
        padding = (max(temporal.padding), max(temporal.padding))
    maps = first_stage(trials.movedim(time_axis, -1)[:, 0], filters, spatial.weight.flatten(1), padding, norm)
    return maps.unsqueeze(2).movedim(-1, time_axis)


def _filtered_sums(
    trials: Tensor, parts: Tensor, temporal: Tensor, response: Tensor, padding: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Per filter, the sum of its outputs and of their squares over all trials, channels and samples.

    Parseval's theorem gives them for the full convolution, whose two ends are then taken off.
    """
    power = parts.square().sum((0, 1)).unflatten(0, (-1, 2)).sum(-1)
    both_sides = torch.cat([power[:1], 2 * power[1:-1], power[-1:]])
    squares = torch.view_as_real(response).square().sum(-1) @ both_sides / (2 * (len(power) - 1))
    sums = temporal.sum(-1) * parts[..., 0].sum()
    taps = temporal.shape[-1]
    rows = trials.flatten(0, 1)
    ends = ((rows[:, :taps], temporal), (rows[:, -taps:].flip(-1), temporal.flip(-1)))
    for (edge, filters), zeros in zip(ends, padding, strict=True):
        length = taps - 1 - zeros
        if length:
            edge = functional.pad(edge, (0, length - edge.shape[-1]))
            # (filters, outputs, samples): the taps that have reached the trial at each of these outputs
            reaching = functional.pad(filters[:, -length:], (0, length - 1)).unfold(-1, length, 1)
            sums = sums - reaching.sum(1) @ edge.sum(0)
            squares = squares - (reaching @ (edge.T @ edge) * reaching).sum((1, 2))
    return sums, squares


@torch.no_grad()
def _track(norm: nn.BatchNorm2d, mean: Tensor, unbiased_variance: Tensor) -> None:
    """Update the running statistics as the layer itself would. Without momentum they are plain means."""
    assert norm.running_mean is not None and norm.running_var is not None and norm.num_batches_tracked is not None
    norm.num_batches_tracked += 1
    share = 1 / norm.num_batches_tracked if norm.momentum is None else norm.momentum
    norm.running_mean += share * (mean - norm.running_mean)
    norm.running_var += share * (unbiased_variance - norm.running_var)
