"""Functions of symmetric matrices, f(S) = U f(Λ) Uᵀ, on the last two axes, with exact gradients."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from padacli.geometry.spectra import decompose

# Maps eigenvalues to f and f′ at each. f must not decrease.
ScalarFunction = Callable[[Tensor], tuple[Tensor, Tensor]]


def logm(matrices: Tensor, floor: float = 0.0) -> Tensor:
    """log(ReEig(S)) of (..., n, n): the matrix logarithm, with eigenvalues first raised to `floor`.

    Eigenvalues lost to rounding beside a matrix's largest are raised too, so the result is finite.
    """

    def log(values: Tensor) -> tuple[Tensor, Tensor]:
        limits = torch.finfo(values.dtype)
        lowest = (values.amax(-1, keepdim=True) * limits.eps).clamp_min(max(floor, limits.tiny))
        raised = values.maximum(lowest)
        return raised.log(), (values > lowest) / raised

    return _Spectral.apply(matrices, log)


def expm(matrices: Tensor) -> Tensor:
    """The matrix exponential of symmetric (..., n, n)."""

    def exp(values: Tensor) -> tuple[Tensor, Tensor]:
        result = values.exp()
        return result, result

    return _Spectral.apply(matrices, exp)


def rectify_logarithms(logs: Tensor, floor: float) -> Tensor:
    """log(ReEig(exp(L))) of (..., n, n), which is L itself wherever no eigenvalue of L lies under log(floor)."""
    lowest = math.log(floor)
    # No eigenvalue is larger in size than the Frobenius norm, so most batches need no decomposition.
    if not (torch.linalg.matrix_norm(logs.detach()) > -lowest).any():
        return logs

    def shortfall(values: Tensor) -> tuple[Tensor, Tensor]:
        return (values - lowest).clamp_max(0), (values < lowest).to(values.dtype)

    return logs - _Spectral.apply(logs, shortfall)


def pairwise_distances(first: Tensor, second: Tensor) -> Tensor:
    """‖Aᵢ − Bⱼ‖_F for (..., i, n, n) and (..., j, n, n), as (..., i, j). On logarithms, the log-Euclidean distance."""
    a = first.flatten(-2)
    b = second.flatten(-2)
    squares = a.square().sum(-1).unsqueeze(-1) + b.square().sum(-1).unsqueeze(-2) - 2 * inner_products(a, b)
    return squares.clamp_min(1e-12).sqrt()


def inner_products(first: Tensor, second: Tensor) -> Tensor:
    """(..., i, k) and (..., j, k) → (..., i, j): first @ second.mT, with rows padded to whole cache lines.

    For narrow products MKL's rounding follows the rows' alignment, which would make a model's
    result depend on its place in a stack.
    """
    extra = -first.shape[-1] % 16
    if not extra:
        return first @ second.mT
    padded = torch.nn.functional.pad(first, (0, extra))
    if second is first:
        return padded @ padded.mT
    return padded @ torch.nn.functional.pad(second, (0, extra)).mT


def upper_triangle(matrices: Tensor) -> Tensor:
    """(..., n, n) → (..., n(n + 1) / 2), row by row."""
    return matrices.flatten(-2).index_select(-1, _upper_indices(matrices.shape[-1], matrices.device))


@cache
@torch.inference_mode(False)
def _upper_indices(n: int, device: torch.device) -> Tensor:
    rows, columns = torch.triu_indices(n, n, device=device)
    return rows * n + columns


def trace_normalise(matrices: Tensor, ridge: float) -> Tensor:
    """S / tr(S) + ridge·I, for S (..., n, n)."""
    trace = matrices.diagonal(dim1=-2, dim2=-1).sum(-1).clamp_min(1e-20)
    identity = torch.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
    return torch.addcmul(ridge * identity, matrices, trace.reciprocal()[..., None, None])


class _Spectral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrices: Tensor, function: ScalarFunction) -> Tensor:
        ctx.spectrum = decompose(matrices)
        ctx.results, ctx.slopes = function(ctx.spectrum.values)
        return ctx.spectrum.compose(ctx.results)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return ctx.spectrum.pull_back(grads[0], ctx.results, ctx.slopes), None
