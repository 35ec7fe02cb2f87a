"""TCNet-Fusion (Musallam et al. 2021) and MBEEGSE (Altuwaijri et al. 2022), which grow from EEGNet's trunk."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from padacli.errors import PadaError
from padacli.models.first_stage import first_stage
from padacli.models.frontend import uniform_weight
from padacli.models.network import InputShape

_POOL = 8  # samples averaged, twice over
_SEPARABLE_TAPS = 16


class TcnetFusion(nn.Module):
    """A trunk and two causal residual blocks. The last layer sees the blocks' output, and the trunk's twice."""

    _MAPS = 12

    def __init__(self, shape: InputShape) -> None:
        super().__init__()
        self.trunk = Trunk(shape, filters=24, taps=32, dropout=0.3)
        self.blocks = nn.Sequential(
            _CausalBlock(self.trunk.maps, self._MAPS, dilation=1),
            _CausalBlock(self._MAPS, self._MAPS, dilation=2),
        )
        self.classifier = _MaxNormLinear((2 * self.trunk.maps + self._MAPS) * self.trunk.frames, shape.n_classes)

    def forward(self, trials: Tensor) -> Tensor:
        """(trials, channels, samples) → logits (trials, classes)."""
        maps = self.trunk(trials)
        fused = torch.cat([maps, self.blocks(maps), maps], 1)
        return self.classifier(fused.flatten(1))


class Mbeegse(nn.Module):
    """Three trunks of rising size, each gated by squeeze-and-excitation."""

    # Temporal filters, their taps, dropout, and the gate's reduction.
    _BRANCHES = ((4, 16, 0.0, 4), (8, 32, 0.1, 4), (16, 64, 0.2, 2))

    def __init__(self, shape: InputShape) -> None:
        super().__init__()
        self.branches = nn.ModuleList()
        features = 0
        for filters, taps, dropout, reduction in self._BRANCHES:
            trunk = Trunk(shape, filters, taps, dropout)
            self.branches.append(nn.Sequential(trunk, _SqueezeExcitation(trunk.maps, reduction)))
            features += trunk.maps * trunk.frames
        self.classifier = _MaxNormLinear(features, shape.n_classes)

    def forward(self, trials: Tensor) -> Tensor:
        """(trials, channels, samples) → logits (trials, classes)."""
        joined = torch.cat([branch(trials) for branch in self.branches], 1)
        return self.classifier(joined.flatten(1))


class Trunk(nn.Module):
    """EEGNet up to its last layer: temporal filters, two spatial filters for each, then a separable convolution.

    The batch norm between the temporal and the spatial filters is left out, since the next one undoes it.
    """

    def __init__(self, shape: InputShape, filters: int, taps: int, dropout: float) -> None:
        super().__init__()
        self.maps = 2 * filters
        self.frames = shape.n_samples // _POOL**2
        if not self.frames:
            raise PadaError(
                f"this network needs trials of {_POOL**2} samples, not {shape.n_samples}; "
                "preprocess with a longer --window or a higher --sfreq"
            )
        self.temporal = uniform_weight(filters, taps)
        self.spatial = uniform_weight(self.maps, shape.n_channels)
        self.rest = nn.Sequential(
            *_normalise_and_pool(self.maps, dropout),
            nn.ZeroPad1d(((_SEPARABLE_TAPS - 1) // 2, _SEPARABLE_TAPS // 2)),
            nn.Conv1d(self.maps, self.maps, _SEPARABLE_TAPS, groups=self.maps, bias=False),
            nn.Conv1d(self.maps, self.maps, 1, bias=False),
            *_normalise_and_pool(self.maps, dropout),
        )

    def forward(self, trials: Tensor) -> Tensor:
        """(trials, channels, samples) → (trials, maps, frames)."""
        taps = self.temporal.shape[-1]
        padding = ((taps - 1) // 2, taps // 2)
        return self.rest(first_stage(trials, self.temporal, self.spatial.renorm(2, 0, 1), padding))


def _normalise_and_pool(maps: int, dropout: float) -> list[nn.Module]:
    return [nn.BatchNorm1d(maps), nn.ELU(), nn.AvgPool1d(_POOL), nn.Dropout(dropout)]


class _CausalBlock(nn.Module):
    """Two dilated convolutions that look only backward, added to their input."""

    _TAPS = 4

    def __init__(self, maps_in: int, maps: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for size in (maps_in, maps):
            self.layers.append(nn.ZeroPad1d(((self._TAPS - 1) * dilation, 0)))
            self.layers.append(nn.Conv1d(size, maps, self._TAPS, dilation=dilation, bias=False))
            self.layers.extend([nn.BatchNorm1d(maps), nn.ELU(), nn.Dropout(0.3)])
        self.skip = nn.Identity() if maps_in == maps else nn.Conv1d(maps_in, maps, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.elu(self.layers(maps) + self.skip(maps))


class _SqueezeExcitation(nn.Module):
    """Scales each map by a gate that sees every map's mean over time."""

    def __init__(self, maps: int, reduction: int) -> None:
        super().__init__()
        hidden = maps // reduction
        self.gate = nn.Sequential(nn.Linear(maps, hidden), nn.ReLU(), nn.Linear(hidden, maps), nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.gate(maps.mean(-1)).unsqueeze(-1)


class _MaxNormLinear(nn.Linear):
    """Each class's weights have a norm of at most 0.25."""

    def forward(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.weight.renorm(2, 0, 0.25), self.bias)
