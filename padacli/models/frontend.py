"""From trials to one covariance matrix per time window.

The papers' steps are a spatial convolution, batch norm, a temporal convolution, batch norm, then
covariances. All are linear in the signal, so the first batch norm becomes a rescaling of the
filters and the second a rescaling of the covariances. Their offsets and the convolutions' biases
are left out: a covariance removes them.
"""

from typing import Any

import torch
from torch import Tensor, nn

from padacli.errors import PadaError
from padacli.geometry.functions import inner_products
from padacli.geometry.layers import RunningMoment, per_batch
from padacli.models.convolution import convolve
from padacli.models.network import InputShape
from padacli.settings.models import FrontEndSizes

_EPSILON = 1e-5  # as in torch's batch norm


class FrontEnd(nn.Module):
    """(trials, channels, samples) → (trials, windows, temporal_maps, temporal_maps)

    The filtered trial is cut into equal segments; a window is one segment, or with `overlap` two
    neighbours. Samples left over at the end, fewer than there are segments, are unused.
    """

    def __init__(self, shape: InputShape, sizes: FrontEndSizes, overlap: bool) -> None:
        super().__init__()
        self.overlap = overlap
        self.padding = sizes.kernel // 2
        self.n_segments = sizes.windows + overlap
        self.segment_length = (shape.n_samples + 2 * self.padding - sizes.kernel + 1) // self.n_segments
        if self.segment_length < 2:
            raise PadaError(
                f"trials of {shape.n_samples} samples are too short for {sizes.windows} windows; "
                "preprocess with a longer --window"
            )
        # Projecting first adds a third convolution to the backward pass, but narrows all three.
        self.projects_first = 2 * shape.n_channels > 3 * sizes.spatial_maps
        self.spatial = uniform_weight(sizes.spatial_maps, shape.n_channels)
        self.spatial_gain = nn.Parameter(torch.ones(sizes.spatial_maps))
        self.temporal = uniform_weight(sizes.temporal_maps, sizes.spatial_maps, sizes.kernel)
        self.temporal_gain = nn.Parameter(torch.ones(sizes.temporal_maps))
        self.input_mean = RunningMoment(torch.zeros(shape.n_channels))
        self.spatial_variance = RunningMoment(torch.ones(sizes.spatial_maps))
        self.temporal_variance = RunningMoment(torch.ones(sizes.temporal_maps))

    def forward(self, trials: Tensor, moments: Tensor | None = None) -> Tensor:
        """`moments` are the trials' `input_moments`, if the caller keeps them from epoch to epoch."""
        products, means = _Moments.apply(self._filter(trials, moments))
        if self.training:
            power = products.diagonal(dim1=-2, dim2=-1).mean((-3, -2))
            variance = self.temporal_variance(power - means.mean((-3, -2)).square())
        else:
            variance = self.temporal_variance.average
        if self.overlap:
            products = (products[..., 1:, :, :] + products[..., :-1, :, :]) / 2
            means = (means[..., 1:, :] + means[..., :-1, :]) / 2
        gain = self.temporal_gain * (variance + _EPSILON).rsqrt()
        return (products - _outer(means)) * per_batch(_outer(gain))

    def _filter(self, trials: Tensor, moments: Tensor | None) -> Tensor:
        """Both convolutions and the batch norm between them: (..., trials, segments, temporal_maps, samples)."""
        mean = self.input_mean.average
        variance = self.spatial_variance.average
        if self.training:
            if moments is None:
                moments = input_moments(trials)
            moments = moments.mean(-3)
            mean = self.input_mean(moments[..., -1, :])
            covariance = moments[..., :-1, :] - _outer(mean)
            variance = self.spatial_variance((self.spatial @ covariance * self.spatial).sum(-1).clamp_min(0))
        gain = self.spatial_gain * (variance + _EPSILON).rsqrt()
        filters = self.temporal * gain[..., None, :, None]
        if self.projects_first:
            trials = convolve(trials, mean, self.spatial.unsqueeze(-1), 0, 1, trials.shape[-1]).squeeze(-3)
            mean = torch.zeros_like(variance)
        else:
            filters = self.spatial.mT.unsqueeze(-3) @ filters
        return convolve(trials, mean, filters, self.padding, self.n_segments, self.segment_length)


def input_moments(trials: Tensor) -> Tensor:
    """Each trial's mean over time of x xᵀ, with the mean of x as one more row: (..., channels + 1, channels)."""
    products = inner_products(trials, trials) / trials.shape[-1]
    return torch.cat([products, trials.mean(-1).unsqueeze(-2)], -2)


def uniform_weight(*shape: int) -> nn.Parameter:
    """A weight drawn as torch draws those of its convolutions and linear layers."""
    weight = torch.empty(shape)
    bound = weight[0].numel() ** -0.5
    return nn.Parameter(weight.uniform_(-bound, bound))


def _outer(vectors: Tensor) -> Tensor:
    return vectors.unsqueeze(-1) * vectors.unsqueeze(-2)


class _Moments(torch.autograd.Function):
    """Means over time of z zᵀ and of z. Autograd would take two long products backward; this takes one."""

    @staticmethod
    def forward(ctx: Any, segments: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(segments)
        return (segments @ segments.mT).div_(segments.shape[-1]), segments.mean(-1)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        (segments,) = ctx.saved_tensors
        of_products, of_means = grads
        length = segments.shape[-1]
        symmetric = (of_products + of_products.mT) / length
        return (symmetric @ segments).add_(of_means.unsqueeze(-1) / length)
