"""PADA step by step as the paper describes it, on `torch.linalg.eigh`: the oracle and the speed baseline.

It shares no code with the product. Parameter names match, so that weights can be copied across.
"""

import torch
from torch import nn
from torch.nn import functional

FLOOR = 1e-4


class OnEigenvalues(torch.autograd.Function):
    """U f(Λ) Uᵀ. Autograd through `eigh` is not finite at the ties that a ridge produces, hence the backward."""

    @staticmethod
    def forward(ctx, matrices, function, derivative):
        values, vectors = torch.linalg.eigh(matrices)
        results = function(values)
        ctx.save_for_backward(values, vectors, results, derivative(values))
        return vectors @ torch.diag_embed(results) @ vectors.mT

    @staticmethod
    def backward(ctx, grad):
        values, vectors, results, slopes = ctx.saved_tensors
        gaps = values[..., :, None] - values[..., None, :]
        tied = gaps.abs() <= torch.finfo(gaps.dtype).eps ** 0.5 * values[..., None].abs()
        quotients = torch.where(tied, slopes[..., None], (results[..., :, None] - results[..., None, :]) / gaps)
        return vectors @ (quotients * (vectors.mT @ (grad + grad.mT) @ vectors / 2)) @ vectors.mT, None, None


def log(matrices):
    return OnEigenvalues.apply(matrices, torch.log, torch.reciprocal)


def exp(matrices):
    return OnEigenvalues.apply(matrices, torch.exp, torch.exp)


def re_eig(matrices):
    return OnEigenvalues.apply(matrices, lambda v: v.clamp_min(FLOOR), lambda v: (v > FLOOR).to(v.dtype))


def attention(matrices, to_query, to_key):
    queries, keys = log(to_query.T @ matrices @ to_query), log(to_key.T @ matrices @ to_key)
    energy = torch.linalg.matrix_norm(queries[:, :, None] - keys[:, None, :])
    return torch.softmax(1 / (1 + torch.log(1 + energy)), dim=2)


def batch_norm(maps, gain, training, mean, variance):
    if training:
        return functional.batch_norm(maps, None, None, gain, training=True)
    return gain[:, None] * (maps - mean[:, None]) / torch.sqrt(variance[:, None] + 1e-5)


class ReferencePada(nn.Module):
    """Starts from a copy of a product model's weights and running statistics."""

    def __init__(self, fast):
        super().__init__()
        self.settings, self.noise = fast.settings, fast.noise
        self.weights = nn.ParameterDict(
            {name.replace(".", "/"): weight.detach().clone() for name, weight in fast.named_parameters()}
        )
        self.running = {name.removesuffix(".average"): value.clone() for name, value in fast.named_buffers()}

    def forward(self, x):
        s, w, running = self.settings, self.weights, self.running

        # 1: two convolutions, each with batch norm
        x = functional.conv1d(x, w["front_end/spatial"][:, :, None])
        mean = w["front_end/spatial"] @ running["front_end.input_mean"]
        x = batch_norm(x, w["front_end/spatial_gain"], self.training, mean, running["front_end.spatial_variance"])
        x = functional.conv1d(x, w["front_end/temporal"], padding=s.kernel // 2)
        hop = x.shape[2] // (s.windows + 1)
        x = x[:, :, : hop * (s.windows + 1)]
        variance = running["front_end.temporal_variance"]
        x = batch_norm(x, w["front_end/temporal_gain"], self.training, torch.zeros_like(variance), variance)

        # 2, 3: overlapping windows to SPD matrices
        patches = torch.stack([x[:, :, i * hop : (i + 2) * hop] for i in range(s.windows)], dim=1)
        patches = patches - patches.mean(3, keepdim=True)
        filtered = patches.mT @ w["map_filter"]
        spd = filtered.mT @ filtered / (2 * hop - 1)
        identity = torch.eye(s.temporal_maps, dtype=x.dtype)
        spd = spd / spd.diagonal(dim1=2, dim2=3).sum(2)[:, :, None, None] + s.ridge * identity
        spd = re_eig(w["alignment/weight"][0].T @ spd @ w["alignment/weight"][0])

        # 4: Riemannian batch normalisation
        logs = log(spd)
        mean, variance = running["batch_norm.mean"], running["batch_norm.variance"]
        if self.training:
            mean = logs.mean((0, 1))
            variance = torch.linalg.matrix_norm(logs - mean).square().mean() / s.temporal_maps
        logs = s.dispersion * (logs - mean) / torch.sqrt(variance + 1e-5)
        spd = exp(logs + torch.diag(w["batch_norm/centre"]))

        # 5: amplifier
        if s.amplifier:
            spd = torch.exp(w["amplifier"]) * spd

        # 6-9: two streams and their difference
        to_value = w["direct/weight"][0]
        out = to_value.T @ spd @ to_value
        if s.stream1:
            weights = attention(spd, *w["direct/weight"][1:])
            if s.stream2:
                (q1, q2), (k1, k2) = w["lambda_queries"], w["lambda_keys"]
                strength = torch.exp(q1 @ k1) - torch.exp(q2 @ k2) + s.lambda_offset
                probed = self.perturb(spd) if self.training else spd
                weights = weights - strength * attention(probed, *w["probe/weight"])
            out = exp(torch.einsum("bij,bjmn->bimn", weights, log(out)))

        # 10: to the tangent space and the classes
        rows, columns = torch.triu_indices(s.attention_size, s.attention_size)
        features = log(re_eig(out))[:, :, rows, columns].flatten(1)
        if self.training and s.sepm:
            features = features * (torch.rand_like(features) < 1 - s.dropout) / (1 - s.dropout)
        return functional.linear(features, w["classifier/weight"], w["classifier/bias"])

    def perturb(self, spd):
        logs = log(spd)
        log_of_mean = logs.mean((0, 1))
        tangent = logs - log_of_mean
        if self.settings.perturbation in ("scale", "mixed"):
            tangent = self.settings.perturbation_scale * tangent
        if self.settings.perturbation in ("noise", "mixed"):
            draws = torch.randn(tangent.shape, dtype=tangent.dtype)
            tangent = tangent + self.noise * (draws.triu() + draws.triu(1).mT)
        return exp(log_of_mean + tangent)
