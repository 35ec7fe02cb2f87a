"""PADA: perturbation-aware differential Riemannian attention. `docs/methods.md` lists its steps."""

import math

import torch
from torch import Tensor, nn

from padacli.geometry.functions import expm, logm, trace_normalise
from padacli.geometry.layers import BATCH_AXES, BiMap, LogEuclideanBatchNorm, congruence, per_batch
from padacli.models.attention import EIGENVALUE_FLOOR, Attend, TangentClassifier, attention_map, tangent_features
from padacli.models.frontend import FrontEnd
from padacli.models.network import InputShape
from padacli.models.stackable import Stackable
from padacli.settings.models import PadaSettings


class Pada(Stackable):
    """Covariances of overlapping windows, the difference of two attention streams, and a linear layer."""

    def __init__(self, shape: InputShape, settings: PadaSettings) -> None:
        super().__init__()
        self.settings = settings
        maps = settings.temporal_maps
        size = settings.attention_size
        self.front_end = FrontEnd(shape, settings, overlap=True)
        self.map_filter = nn.Parameter(torch.eye(maps))
        self.alignment = BiMap(maps, maps)
        self.batch_norm = LogEuclideanBatchNorm(maps, settings.dispersion)
        if settings.amplifier:
            self.amplifier = nn.Parameter(torch.full((1,), math.log(settings.amplifier_start)))
        self.direct = BiMap(maps, size, heads=3 if settings.stream1 else 1)  # V, Q₁, K₁
        if settings.stream2:
            self.probe = BiMap(maps, size, heads=2)  # Q₂, K₂
            self.lambda_queries = nn.Parameter(0.1 * torch.randn(2, size))
            self.lambda_keys = nn.Parameter(0.1 * torch.randn(2, size))
        self.attend = Attend()
        self.classifier = TangentClassifier(settings.windows, size, shape.n_classes)
        self.anneal(0.0)

    def anneal(self, progress: float) -> None:
        """Lower the perturbation's noise as `progress` goes from 0 to 1."""
        self.noise = self.settings.perturbation_noise * max(self.settings.perturbation_floor, 1 - progress)

    def forward(self, trials: Tensor, moments: Tensor | None = None) -> Tensor:
        """(..., trials, channels, samples) → logits (..., trials, classes)."""
        logs = self._embed(self.front_end(trials, moments))
        matrices = expm(logs)
        projected = [self.direct(matrices)]
        if self.settings.stream2:
            perturbed = expm(self._perturb(logs)) if self.training else matrices
            projected.append(self.probe(perturbed))
        heads = logm(torch.cat(projected, -5))
        values, pairs = heads.split([1, heads.shape[-5] - 1], -5)
        values = values.squeeze(-5)
        if self.settings.stream1:
            values = self.attend(self._attention(pairs), values)
        features = tangent_features(values)
        if self.training and self.settings.sepm:
            kept = 1 - self.settings.dropout
            draws = self.draw(features, lambda out, stream: out.uniform_(generator=stream))
            features = features * (draws < kept) / kept
        return self.classifier(features)

    def _attention(self, pairs: Tensor) -> Tensor:
        """A₁ − λA₂ from each stream's log Q and log K, (..., 2 × streams, trials, windows, n, n)."""
        queries, keys = pairs.unflatten(-5, (-1, 2)).unbind(-5)
        streams = attention_map(queries, keys).unbind(-4)
        if not self.settings.stream2:
            return streams[0]
        return streams[0] - self._lambda() * streams[1]

    def _embed(self, covariances: Tensor) -> Tensor:
        """The logarithm of each window's normalised, amplified SPD matrix."""
        # A square orthonormal BiMap keeps the trace and the ridge, so it joins the filter in one product.
        mixing = self.map_filter @ self.alignment.weight.squeeze(-3)
        matrices = trace_normalise(congruence(covariances, mixing), self.settings.ridge)
        logs = self.batch_norm(logm(matrices, EIGENVALUE_FLOOR))
        if self.settings.amplifier:  # log(eˢS) = log S + sI
            logs = logs + per_batch(self.amplifier.expand_as(self.batch_norm.centre).diag_embed())
        return logs

    def _perturb(self, logs: Tensor) -> Tensor:
        """log S′ = log M + α(log S − log M) + βN, with M the batch's mean and N symmetric noise."""
        if self.settings.perturbation != "noise":
            logs = torch.lerp(logs.mean(BATCH_AXES, keepdim=True), logs, self.settings.perturbation_scale)
        if self.settings.perturbation != "scale":
            draws = self.draw(logs, lambda out, stream: out.normal_(generator=stream))
            logs = logs.add(draws.triu() + draws.triu(1).mT, alpha=self.noise)
        return logs

    def _lambda(self) -> Tensor:
        first, second = (self.lambda_queries * self.lambda_keys).sum(-1).exp().unbind(-1)
        return (first - second + self.settings.lambda_offset)[..., None, None, None]
