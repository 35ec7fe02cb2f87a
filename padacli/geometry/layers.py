"""Layers on batches of matrices shaped (..., trials, windows, n, n).

Weights broadcast against the leading `...`, which is where a model axis goes.
"""

import torch
from torch import Tensor, nn

BATCH_AXES = (-4, -3)


class Orthonormal(nn.Module):
    """Holds a weight with orthonormal columns. The optimiser keeps them so."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(orthonormalise(torch.randn(shape)))


class BiMap(Orthonormal):
    """S ↦ WᵀSW, for several W at once."""

    def __init__(self, size_in: int, size_out: int, heads: int = 1) -> None:
        super().__init__(heads, size_in, size_out)

    def forward(self, matrices: Tensor) -> Tensor:
        """(..., trials, windows, in, in) → (..., heads, trials, windows, out, out)"""
        return congruence(matrices.unsqueeze(-5), self.weight)


class RunningMoment(nn.Module):
    """The running `average` of a statistic of the training batches, for use at test time."""

    average: Tensor
    updates: Tensor

    def __init__(self, initial: Tensor) -> None:
        super().__init__()
        self.register_buffer("average", initial)
        self.register_buffer("updates", torch.zeros((1,) * initial.ndim))

    def forward(self, of_batch: Tensor) -> Tensor:
        """Take the batch's statistic, shaped as `average`, into the average, and return it unchanged."""
        # A plain mean of the first ten batches, so that the initial value does not linger in short fits.
        self.updates += 1
        self.average.lerp_(of_batch.detach(), self.updates.reciprocal().clamp_min(0.1))
        return of_batch


class LogEuclideanBatchNorm(nn.Module):
    """Riemannian batch normalisation under the log-Euclidean metric, acting on logarithms.

    The batch is moved from its own mean to a learnt diagonal one, and scaled to a fixed
    `dispersion`: the root mean square eigenvalue of L − mean.
    """

    def __init__(self, size: int, dispersion: float) -> None:
        super().__init__()
        self.dispersion = dispersion
        self.centre = nn.Parameter(torch.zeros(size))
        self.mean = RunningMoment(torch.zeros(size, size))
        self.variance = RunningMoment(torch.ones(1, 1))

    def forward(self, logs: Tensor) -> Tensor:
        """(..., trials, windows, n, n) → the same shape."""
        mean = self.mean(logs.mean(BATCH_AXES)) if self.training else self.mean.average
        centred = logs - per_batch(mean)
        if self.training:
            variance = self.variance(centred.square().mean(BATCH_AXES).sum((-2, -1), True) / mean.shape[-1])
        else:
            variance = self.variance.average
        gain = self.dispersion * (variance + 1e-5).rsqrt()
        return torch.addcmul(per_batch(self.centre.diag_embed()), centred, per_batch(gain))


def per_batch(matrix: Tensor) -> Tensor:
    """(..., n, n) → (..., 1, 1, n, n), to broadcast over trials and windows."""
    return matrix[..., None, None, :, :]


def congruence(matrices: Tensor, weight: Tensor) -> Tensor:
    """WᵀSW for symmetric S (..., trials, windows, in, in) and W (..., in, out), as two tall products."""
    trials, windows, size_in = matrices.shape[-4:-1]
    size_out = weight.shape[-1]
    half = (matrices.flatten(-4, -2) @ weight).unflatten(-2, (trials * windows, size_in))
    return (half.mT.flatten(-3, -2) @ weight).unflatten(-2, (trials, windows, size_out))


def orthonormalise(weight: Tensor) -> Tensor:
    """Retract (..., rows, columns) onto orthonormal columns: the Q of the QR whose R has a positive diagonal."""
    q, r = torch.linalg.qr(weight)
    signs = torch.where(r.diagonal(dim1=-2, dim2=-1) < 0, -1, 1)
    return (q * signs.unsqueeze(-2)).contiguous()


def tangent_part(weight: Tensor, direction: Tensor) -> Tensor:
    """The part of `direction` that keeps the columns of `weight` (..., rows, columns) orthonormal, to first order."""
    overlap = weight.mT @ direction
    return direction - weight @ (overlap + overlap.mT) / 2
