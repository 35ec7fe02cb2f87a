"""pada-plus: small networks of different kinds, trained side by side and averaged."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from padacli.errors import PadaError
from padacli.geometry.functions import logm, pairwise_distances, upper_triangle
from padacli.geometry.layers import RunningMoment
from padacli.models.attention import Attend
from padacli.models.convolution import convolve
from padacli.models.frontend import FrontEnd, uniform_weight
from padacli.models.network import InputShape
from padacli.settings.models import PadaPlusSettings

_FASTER = 10  # a few weights must travel far in a short fit, so they are stored this many times smaller
_FEWEST_FILTERS = 9  # per band
_WAVELET_SECONDS = 0.5
_HOP_SECONDS = 0.1
_LOWEST = 6.0
_HIGHEST = 45.0  # Hz; the wavelets keep within these where the band leaves an octave or two there
_FLOOR = 0.3  # of the usual power; the logarithm of a brief silence would outweigh everything
_POWER_DROPOUT = 0.2


class PadaPlus(nn.Module):
    def __init__(self, shape: InputShape, settings: PadaPlusSettings) -> None:
        super().__init__()
        self.branches = nn.ModuleList([CovarianceBranch(shape, settings)] if settings.covariances else [])
        if settings.envelopes:
            self.branches.append(EnvelopeBranch(shape))
        if settings.bands:  # last, so that its features are the ones that calibration refits
            self.branches.append(BandPowerBranch(shape, settings))

    def forward(self, trials: Tensor) -> Tensor:
        """In training each branch answers for itself, on a last axis: a joint loss would let one lean on the other."""
        scores = torch.stack([branch(trials) for branch in self.branches], -1)
        return scores if self.training else scores.mean(-1)


class CovarianceBranch(nn.Module):
    """PADA's windowed covariances, their logarithms, and attention with a learnt temperature."""

    def __init__(self, shape: InputShape, settings: PadaPlusSettings) -> None:
        super().__init__()
        self.settings = settings
        size = settings.temporal_maps
        windows = settings.windows
        self.front_end = FrontEnd(shape, settings, overlap=True)
        self.mean = RunningMoment(torch.zeros(windows, size, size))
        self.sharpness = nn.Parameter(torch.zeros(()))
        self.preference = nn.Parameter(torch.zeros(windows, windows))
        self.attend = Attend()
        self.classifier = _silent_linear(windows * size * (size + 1) // 2, shape.n_classes)

    def forward(self, trials: Tensor) -> Tensor:
        covariances = self.front_end(trials)
        # One scale for the whole trial, so that power still rises and falls between its windows.
        power = covariances.diagonal(dim1=-2, dim2=-1).sum(-1).mean(-1).clamp_min(1e-20)
        identity = torch.eye(covariances.shape[-1], dtype=trials.dtype, device=trials.device)
        logs = logm(covariances / power[:, None, None, None] + self.settings.ridge * identity)
        logs = logs - (self.mean(logs.mean(0)) if self.training else self.mean.average)
        if self.settings.attention:
            distances = pairwise_distances(logs, logs).square()
            distances = distances / distances.mean((1, 2), keepdim=True).clamp_min(1e-6)
            scores = _FASTER * self.preference - distances * (_FASTER * self.sharpness).exp()
            logs = self.attend(scores.softmax(-1), logs)
        return self.classifier(
            functional.dropout(upper_triangle(logs).flatten(1), self.settings.dropout, self.training)
        )


class EnvelopeBranch(nn.Module):
    """Rectified filter outputs and a convolution over their course, in the manner of EEGNet."""

    _MAPS = 16
    _TAPS = 31
    _POOL = 8
    _SECOND_POOL = 4
    _DROPOUT = 0.25

    def __init__(self, shape: InputShape) -> None:
        super().__init__()
        maps = self._MAPS
        self.frames = shape.n_samples // self._POOL
        if not self.frames:
            raise PadaError(f"trials of {shape.n_samples} samples are too short; preprocess with a longer --window")
        self.spatial = uniform_weight(maps, shape.n_channels)
        self.temporal = uniform_weight(maps, self._TAPS)
        self.normalise = nn.BatchNorm1d(maps)
        self.course = nn.Sequential(
            nn.Dropout(self._DROPOUT),
            nn.Conv1d(maps, maps, 9, padding=4, groups=maps, bias=False),
            nn.Conv1d(maps, maps, 1, bias=False),
            nn.BatchNorm1d(maps),
            nn.ELU(),
            nn.AvgPool1d(self._SECOND_POOL, ceil_mode=True),
            nn.Dropout(self._DROPOUT),
            nn.Flatten(),
        )
        self.classifier = _silent_linear(maps * math.ceil(self.frames / self._SECOND_POOL), shape.n_classes)

    def forward(self, trials: Tensor) -> Tensor:
        filters = self.spatial[..., None] * self.temporal[:, None]
        no_offsets = trials.new_zeros(trials.shape[1])
        maps = convolve(trials, no_offsets, filters, self._TAPS // 2, 1, self.frames * self._POOL).squeeze(1)
        envelopes = functional.elu(self.normalise(maps)).unflatten(-1, (self.frames, self._POOL)).mean(-1)
        return self.classifier(self.course(envelopes))


class BandPowerBranch(nn.Module):
    """Log power in wavelet bands, after spatial filters that start as the channels, under one learnt time course."""

    wavelets: Tensor
    start: Tensor

    def __init__(self, shape: InputShape, settings: PadaPlusSettings) -> None:
        super().__init__()
        channels = shape.n_channels
        filters = max(channels, _FEWEST_FILTERS)
        self.hop = max(1, round(_HOP_SECONDS * shape.sfreq))
        self.register_buffer("wavelets", _wavelets(shape, settings.bands))
        extra = torch.randn(filters - channels, channels) / math.sqrt(channels)
        self.register_buffer("start", torch.cat([torch.eye(channels), extra]))
        self.shared = nn.Parameter(torch.zeros(filters, channels))
        self.per_band = nn.Parameter(torch.zeros(settings.bands, filters, channels))
        frames = math.ceil(shape.n_samples / self.hop)
        features = settings.bands * filters
        self.power = RunningMoment(torch.ones(features, 1))
        self.normalise = nn.BatchNorm1d(features, affine=False)
        self.time_course = nn.Parameter(torch.full((frames,), 3 / frames))
        self.classifier = _silent_linear(features, shape.n_classes)

    def forward(self, trials: Tensor) -> Tensor:
        count, channels, _ = trials.shape
        length = self.wavelets.shape[-1]
        frames = functional.pad(trials, (length // 2, length // 2)).transpose(0, 1).unfold(-1, length, self.hop)
        parts = (self.wavelets @ frames.reshape(-1, length).T).view(len(self.per_band), 2, channels, -1)
        filtered = (self.start + self.shared + self.per_band).unsqueeze(1) @ parts
        power = filtered.square().sum(1).view(-1, count, frames.shape[2])
        power = _with_neighbours(power) / _with_neighbours(power.new_ones(power.shape[-1]))
        power = power.flatten(1)  # (features, trials × frames)
        usual = self.power(power.mean(1, keepdim=True)) if self.training else self.power.average
        logs = self.normalise((power / usual.clamp_min(1e-20) + _FLOOR).log()[None])
        features = (logs.view(len(power), count, -1) @ self.time_course).T.contiguous()
        return self.classifier(functional.dropout(features, _POWER_DROPOUT, self.training))


def _with_neighbours(frames: Tensor) -> Tensor:
    """Each frame plus the two beside it, along the last axis. torch's pooling takes several times as long."""
    padded = functional.pad(frames, (1, 1))
    return padded[..., :-2] + frames + padded[..., 2:]


def _wavelets(shape: InputShape, bands: int) -> Tensor:
    """(bands × 2, samples): the real and imaginary parts of Gabor wavelets, evenly spaced in octaves."""
    low, high = shape.band
    edges = np.geomspace(max(low, min(_LOWEST, high / 4)), min(high, max(_HIGHEST, 2 * low)), bands + 1)[:, None]
    half = max(1, int(_WAVELET_SECONDS * shape.sfreq / 2))
    times = np.arange(-half, half + 1) / shape.sfreq
    envelope = (
        np.exp(-2 * np.square(0.6 * np.pi * np.diff(edges, axis=0) * times)) * np.hanning(2 * half + 3)[1:-1] ** 0.25
    )
    waves = envelope * np.exp(2j * np.pi * np.sqrt(edges[1:] * edges[:-1]) * times)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return torch.from_numpy(np.stack([waves.real, waves.imag], 1).reshape(2 * bands, -1)).float()


def _silent_linear(features: int, classes: int) -> nn.Linear:
    """Starts at zero: a short fit would not wash out a random start."""
    layer = nn.Linear(features, classes)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
