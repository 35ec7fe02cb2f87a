"""Functions of symmetric matrices, f(S) = U f(Λ) Uᵀ, on the last two axes, with exact gradients."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from padacli.geometry.eigensolver import eigh

# Maps eigenvalues to f and f′ at each. f must not decrease.
ScalarFunction = Callable[[Tensor], tuple[Tensor, Tensor]]


def logm(matrices: Tensor, floor: float = 0.0) -> Tensor:
    """log(ReEig(S)): the logarithm, with eigenvalues first raised to `floor`.

    Eigenvalues lost to rounding beside a matrix's largest are raised too, so the result is finite.
    """

    def log(values: Tensor) -> tuple[Tensor, Tensor]:
        limits = torch.finfo(values.dtype)
        lowest = (values.amax(-1, keepdim=True) * limits.eps).clamp_min(max(floor, limits.tiny))
        raised = values.maximum(lowest)
        return raised.log(), (values > lowest) / raised

    return _Spectral.apply(matrices, log)


def expm(matrices: Tensor) -> Tensor:
    def exp(values: Tensor) -> tuple[Tensor, Tensor]:
        result = values.exp()
        return result, result

    return _Spectral.apply(matrices, exp)


def rectify_logarithms(logs: Tensor, floor: float) -> Tensor:
    """log(ReEig(exp(L))), which is L itself wherever no eigenvalue of L lies under log(floor)."""
    lowest = math.log(floor)
    # No eigenvalue is larger in size than the Frobenius norm, so most batches need no decomposition.
    if not (torch.linalg.matrix_norm(logs.detach()) > -lowest).any():
        return logs

    def shortfall(values: Tensor) -> tuple[Tensor, Tensor]:
        return (values - lowest).clamp_max(0), (values < lowest).to(values.dtype)

    return logs - _Spectral.apply(logs, shortfall)


def pairwise_distances(first: Tensor, second: Tensor) -> Tensor:
    """‖Aᵢ − Bⱼ‖_F for (..., i, n, n) and (..., j, n, n): on logarithms, the log-Euclidean distance."""
    a, b = first.flatten(-2), second.flatten(-2)
    squares = a.square().sum(-1).unsqueeze(-1) + b.square().sum(-1).unsqueeze(-2) - 2 * a @ b.mT
    return squares.clamp_min(1e-12).sqrt()


def upper_triangle(matrices: Tensor) -> Tensor:
    """(..., n, n) → (..., n(n + 1) / 2), row by row."""
    n = matrices.shape[-1]
    rows, columns = torch.triu_indices(n, n, device=matrices.device)
    return matrices.flatten(-2).index_select(-1, rows * n + columns)


def trace_normalise(matrices: Tensor, ridge: float) -> Tensor:
    """S / tr(S) + ridge·I"""
    trace = matrices.diagonal(dim1=-2, dim2=-1).sum(-1).clamp_min(1e-20)
    identity = torch.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
    return torch.addcmul(ridge * identity, matrices, trace.reciprocal()[..., None, None])


class _Spectral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrices: Tensor, function: ScalarFunction) -> Tensor:
        values, vectors = eigh(matrices)
        results, slopes = function(values)
        ctx.save_for_backward(vectors, values, results, slopes)
        return (vectors * results.unsqueeze(-2)) @ vectors.mT

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        """U (K ∘ UᵀGU) Uᵀ, with K the divided differences of f (Daleckii and Krein)."""
        (vectors, *spectrum), (grad,) = ctx.saved_tensors, grads
        rotated = vectors.mT @ (grad + grad.mT) @ vectors
        return vectors @ rotated.mul_(_half_divided_differences(*spectrum)) @ vectors.mT, None


def _half_divided_differences(values: Tensor, results: Tensor, slopes: Tensor) -> Tensor:
    """(f(λᵢ) − f(λⱼ)) / 2(λᵢ − λⱼ) for each pair of eigenvalues.

    Where the two slopes nearly agree, their mean stands in: it is then the more accurate, and
    is finite at ties. Judging by slopes makes the rule free of scale and the same for every f.
    """
    size = values.shape[-1]
    # With the matrices on the last axis, each operation runs over long contiguous rows.
    x, f, slope = (each.reshape(-1, size).T.contiguous() for each in (values, results / 2, slopes / 4))
    mean = slope[:, None] + slope
    near = (slope[:, None] - slope).abs_() <= mean * torch.finfo(values.dtype).eps ** (1 / 3)
    quotient = (f[:, None] - f).div_(x[:, None] - x)
    return torch.where(near, mean, quotient).flatten(0, 1).T.reshape(*values.shape, size)
