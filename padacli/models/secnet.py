"""SecNet, the second-order network of Liang et al. (2025), with an exact matrix logarithm."""

import torch
from torch import Tensor, nn

from padacli.geometry.functions import logm, upper_triangle
from padacli.geometry.layers import Orthonormal
from padacli.models.frontend import uniform_weight
from padacli.models.network import InputShape

_KERNELS = (15, 55, 95)
_SPATIAL = 300  # spatial filters per branch
_BRANCH = 150  # maps that they are mixed to
_JOINED = 100  # maps after the branches are joined
_RIDGE = 1e-3  # of the mean eigenvalue


class SecNet(nn.Module):
    """Three convolutional branches, a channel gate, covariance pooling, and a linear layer on its logarithm."""

    position: Tensor

    def __init__(self, shape: InputShape) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_Branch(shape, kernel) for kernel in _KERNELS)
        self.join = Orthonormal(len(_KERNELS) * _BRANCH, _JOINED)
        self.gate = nn.Sequential(nn.Conv1d(1, 1, 3, padding=1), nn.Sigmoid(), nn.Dropout(0.2))
        self.classifier = nn.Linear(_JOINED * (_JOINED + 1) // 2, shape.n_classes)
        # The position code is only ever averaged over time, so its average is all that is kept.
        rates = 1e-4 ** (torch.arange(0, _JOINED, 2) / _JOINED)
        angles = torch.arange(shape.n_samples) * rates[:, None]
        self.register_buffer("position", torch.stack([angles.sin(), angles.cos()], 1).mean(-1).flatten())

    def forward(self, trials: Tensor) -> Tensor:
        """(trials, channels, samples) → logits (trials, classes)."""
        joined = torch.cat([branch(trials) for branch in self.branches], 1)
        maps = self.join.weight.mT.expand(len(trials), -1, -1) @ joined
        mean = maps.mean(-1, keepdim=True)
        gate = self.gate(mean.mT + self.position)
        centred = maps - mean
        # cov(gated) + cov(ungated), as a gate only rescales its row and column
        pooled = centred @ centred.mT / (maps.shape[-1] - 1) * (1 + gate.mT * gate)
        ridge = _RIDGE * pooled.diagonal(dim1=-2, dim2=-1).mean(-1, keepdim=True).expand(-1, _JOINED)
        return self.classifier(upper_triangle(logm(pooled + ridge.diag_embed())))


class _Branch(nn.Module):
    def __init__(self, shape: InputShape, kernel: int) -> None:
        super().__init__()
        self.spatial = uniform_weight(_SPATIAL, shape.n_channels)
        self.mix = Orthonormal(_SPATIAL, _BRANCH)
        self.before = nn.LayerNorm(shape.n_samples)
        self.after = nn.LayerNorm(shape.n_samples)
        self.temporal = uniform_weight(_BRANCH, kernel)

    def forward(self, trials: Tensor) -> Tensor:
        # The filters and their mix are one matrix, so the 300 maps are never formed.
        filters = self.mix.weight.mT @ self.spatial.renorm(2, 0, 1)
        maps = self.before(filters.expand(len(trials), -1, -1) @ trials)
        # A depthwise convolution with padding "same"; at these lengths the FFT is the faster way.
        samples = maps.shape[-1]
        taps = self.temporal.shape[-1]
        size = samples + taps + -(samples + taps) % 128
        spectrum = torch.fft.rfft(maps, size) * torch.fft.rfft(self.temporal.flip(-1), size)
        filtered = torch.fft.irfft(spectrum, size)
        return self.after(filtered[..., taps // 2 : taps // 2 + samples])
