"""A batch of decomposed symmetric matrices, S = UΛUᵀ, and the products that matrix functions need of it."""

import math
from typing import Any

import numpy as np
import torch
from numba import njit
from numba.extending import overload, register_jitable
from torch import Tensor

from padacli.geometry.compiling import kernel
from padacli.geometry.eigensolver import solve
from padacli.geometry.lanes import WIDTH, aligned_zeros, if_less, load, splat, store

_LARGEST_IN_LANES = 64  # beyond this a block of matrices outgrows the cache
_MOST_AT_ONCE = 16_384  # cuSOLVER's batched solver refuses more than about 32,000 matrices


def decompose(matrices: Tensor) -> "LaneSpectrum | TorchSpectrum":
    """The spectrum of symmetric (..., n, n), by the faster solver that takes them. Its `values` are (..., n)."""
    in_lanes = matrices.is_cpu and matrices.dtype == torch.float32 and matrices.shape[-1] <= _LARGEST_IN_LANES
    return LaneSpectrum(matrices) if in_lanes else TorchSpectrum(matrices)


class TorchSpectrum:
    """For other devices, float64 and large matrices."""

    def __init__(self, matrices: Tensor) -> None:
        # torch would raise for the whole batch at one matrix that is not finite.
        finite = matrices.isfinite().all(-1).all(-1, keepdim=True)
        flat = matrices.where(finite.unsqueeze(-1), 0).reshape(-1, *matrices.shape[-2:])
        parts = [torch.linalg.eigh(part) for part in flat.split(_MOST_AT_ONCE)]
        self.vectors = torch.cat([part.eigenvectors for part in parts]).view(matrices.shape)
        values = torch.cat([part.eigenvalues for part in parts]).view(matrices.shape[:-1])
        self.values = values.where(finite, torch.nan)

    def compose(self, results: Tensor) -> Tensor:
        """U diag(results) Uᵀ: (..., n) → (..., n, n)."""
        return (self.vectors * results.unsqueeze(-2)) @ self.vectors.mT

    def pull_back(self, grad: Tensor, results: Tensor, slopes: Tensor) -> Tensor:
        """The gradient at S from the gradient G at f(S): U (K ∘ Uᵀ sym(G) U) Uᵀ, K the divided differences of f."""
        by_row = (self.values.unsqueeze(-1), results.unsqueeze(-1), slopes.unsqueeze(-1))
        by_column = (self.values.unsqueeze(-2), results.unsqueeze(-2), slopes.unsqueeze(-2))
        weights = _divided_difference(by_row, by_column, _tolerance(grad))
        rotated = self.vectors.mT @ (grad + grad.mT) @ self.vectors / 2
        return self.vectors @ (weights * rotated) @ self.vectors.mT


class LaneSpectrum:
    """The same, with the eigenvectors left across the vector lanes."""

    def __init__(self, matrices: Tensor) -> None:
        self.shape = matrices.shape
        flat = _rows(matrices, 2)
        values = np.empty(flat.shape[:2], np.float32)
        blocks = math.ceil(len(flat) / WIDTH)
        self.bases = matrices.new_empty(blocks, *flat.shape[1:], WIDTH).numpy()
        solve(flat, values, self.bases)
        self.values = torch.from_numpy(values.reshape(self.shape[:-1]))

    def compose(self, results: Tensor) -> Tensor:
        """As `TorchSpectrum.compose`."""
        out = results.new_empty(self.shape)
        _compose(self.bases, _rows(results, 1), _rows(out, 2))
        return out

    def pull_back(self, grad: Tensor, results: Tensor, slopes: Tensor) -> Tensor:
        """As `TorchSpectrum.pull_back`."""
        out = results.new_empty(self.shape)
        spectrum = (_rows(self.values, 1), _rows(results, 1), _rows(slopes, 1))
        _pull_back(self.bases, spectrum, _tolerance(grad), _rows(grad, 2), _rows(out, 2))
        return out


@register_jitable
def _divided_difference(first: Any, second: Any, tolerance: float) -> Any:
    """(f(x) − f(y)) / (x − y), from two triples of eigenvalue, f and f′. Serves tensors and lanes alike.

    Where the slopes nearly agree their mean stands in: it is then the more accurate, and finite at
    ties. Judging by slopes makes the rule free of scale and the same for every rising f.
    """
    x, f_x, slope_x = first
    y, f_y, slope_y = second
    mean = 0.5 * (slope_x + slope_y)
    return _choose(tolerance * mean, abs(slope_x - slope_y), (f_x - f_y) / (x - y), mean)


def _choose(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return torch.where(a < b, then, otherwise)


@overload(_choose)
def _choose_in_lanes(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def implementation(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return if_less(a, b, then, otherwise)

    return implementation


def _tolerance(like: Tensor) -> float:
    return 2 * torch.finfo(like.dtype).eps ** (1 / 3)


def _rows(tensor: Tensor, axes: int) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().numpy()).reshape(-1, *tensor.shape[-axes:])


@kernel
def _compose(bases: np.ndarray, results: np.ndarray, out: np.ndarray) -> None:
    n = bases.shape[1]
    work = aligned_zeros((2 * n + 1) * n * WIDTH).reshape(2 * n + 1, n, WIDTH)
    scaled = work[:n]
    product = work[n : 2 * n]
    f = work[2 * n]
    for block, basis in enumerate(bases):
        _into_lanes(results[block * WIDTH :], f)
        for k in range(n):
            for j in range(n):
                store(scaled, (k, j, 0), load(basis, (k, j, 0)) * load(f, (k, 0)))
        _multiply(_transposed(scaled), _transposed(basis), product, True)
        _out_of_lanes(product, out[block * WIDTH :])


@kernel
def _pull_back(bases: np.ndarray, spectrum: Any, tolerance: float, grad: np.ndarray, out: np.ndarray) -> None:
    n = bases.shape[1]
    work = aligned_zeros((2 * n + 3) * n * WIDTH).reshape(2 * n + 3, n, WIDTH)
    g = work[:n]
    half = work[n : 2 * n]
    x = work[2 * n]
    f = work[2 * n + 1]
    slope = work[2 * n + 2]
    for block, basis in enumerate(bases):
        first = block * WIDTH
        for index, target in enumerate((x, f, slope)):
            _into_lanes(spectrum[index][first:], target)
        _into_lanes(grad[first:].reshape(-1, n * n), g.reshape(n * n, WIDTH))
        for i in range(n):
            for j in range(i):
                _store_both(g, i, j, 0.5 * (load(g, (i, j, 0)) + load(g, (j, i, 0))))
        _multiply(basis, g, half, False)
        _multiply(half, basis, g, True)
        for i in range(n):
            for j in range(i + 1):
                at_i = (load(x, (i, 0)), load(f, (i, 0)), load(slope, (i, 0)))
                at_j = (load(x, (j, 0)), load(f, (j, 0)), load(slope, (j, 0)))
                _store_both(g, i, j, load(g, (i, j, 0)) * _divided_difference(at_i, at_j, tolerance))
        _multiply(_transposed(basis), g, half, False)
        _multiply(half, _transposed(basis), g, True)
        _out_of_lanes(g, out[first:])


@njit
def _multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray, lower_only: bool) -> None:
    """out = a bᵀ in each lane, two rows by two columns at a time."""
    n = len(out)
    for i in range(0, n, 2):
        for j in range(0, i + 1 if lower_only else n, 2):
            i2 = min(i + 1, n - 1)
            j2 = min(j + 1, n - 1)
            p = q = r = s = splat(0.0)
            for k in range(n):
                x = load(a, (i, k, 0))
                x2 = load(a, (i2, k, 0))
                y = load(b, (j, k, 0))
                y2 = load(b, (j2, k, 0))
                p += x * y
                q += x * y2
                r += x2 * y
                s += x2 * y2
            store(out, (i, j, 0), p)
            store(out, (i, j2, 0), q)
            store(out, (i2, j, 0), r)
            store(out, (i2, j2, 0), s)


@njit
def _transposed(a: np.ndarray) -> np.ndarray:
    return a.transpose(1, 0, 2)


@njit
def _store_both(a: np.ndarray, i: int, j: int, value: Any) -> None:
    store(a, (i, j, 0), value)
    store(a, (j, i, 0), value)


@njit
def _into_lanes(rows: np.ndarray, target: np.ndarray) -> None:
    for lane in range(min(WIDTH, len(rows))):
        for at in range(len(target)):
            target[at, lane] = rows[lane, at]


@njit
def _out_of_lanes(lower: np.ndarray, matrices: np.ndarray) -> None:
    for lane in range(min(WIDTH, len(matrices))):
        for i in range(len(lower)):
            for j in range(i + 1):
                matrices[lane, i, j] = matrices[lane, j, i] = lower[i, j, lane]
