"""Eigendecomposition of many small symmetric matrices, one matrix per vector lane.

Work arrays end in the lane axis. No lane's result depends on what the other lanes hold.
"""

import numpy as np
from numba import njit

from padacli.geometry.compiling import kernel
from padacli.geometry.lanes import WIDTH, aligned_zeros, if_less, load, root, splat, store, total

_MOST_SWEEPS = 40  # per eigenvalue; three or four are usual
_ROUNDING = 6e-8
_NEGLIGIBLE = 1e-10  # beside a largest entry of 1; its square is still a normal float32


@kernel
def solve(matrices: np.ndarray, values: np.ndarray, bases: np.ndarray) -> None:
    """Decompose float32 `matrices` (count, n, n), of which only the lower triangles are read.

    Fills `values` (count, n), in no set order, and `bases` (count / WIDTH, n, n, WIDTH), whose rows
    are the eigenvectors.
    """
    count, n = values.shape
    work = aligned_zeros(3 * n * WIDTH).reshape(3, n, WIDTH)
    diagonal = work[0]
    below = work[1]
    spare = work[2]
    for first in range(0, count, WIDTH):
        a = bases[first // WIDTH]
        used = min(WIDTH, count - first)
        for i in range(n):
            for j in range(i + 1):
                store(a, (i, j, 0), 0.0)
                for lane in range(used):
                    a[i, j, lane] = matrices[first + lane, i, j]
        scale = _normalise(a)
        _tridiagonalise(a, diagonal, below, spare)
        _accumulate_reflections(a)
        _diagonalise(a, diagonal, below)
        for i in range(n):
            store(diagonal, (i, 0), load(diagonal, (i, 0)) * scale)
            for lane in range(used):
                values[first + lane, i] = diagonal[i, lane]


@njit
def _normalise(a: np.ndarray) -> object:
    """Scale each lower triangle to a largest entry of 1, and return the scales."""
    scale = splat(1e-37)
    for i in range(len(a)):
        for j in range(i + 1):
            size = abs(load(a, (i, j, 0)))
            scale = if_less(size, scale, scale, size)
    inverse = 1.0 / scale
    for i in range(len(a)):
        for j in range(i + 1):
            store(a, (i, j, 0), load(a, (i, j, 0)) * inverse)
    return scale


@njit
def _tridiagonalise(a: np.ndarray, diagonal: np.ndarray, below: np.ndarray, p: np.ndarray) -> None:
    """Householder reduction. Leaves in a[k, :k] the vector u of the reflection I − uuᵀ that cleared row k."""
    for k in range(len(a) - 1, 0, -1):
        squares = splat(0.0)
        for j in range(k):
            x = load(a, (k, j, 0))
            squares += x * x
        last = load(a, (k, k - 1, 0))
        norm = root(squares)
        signed = if_less(last, 0.0, 0.0 - norm, norm)
        unit = if_less(norm, _NEGLIGIBLE, 0.0, 1.0 / root(squares + last * signed))
        store(diagonal, (k, 0), load(a, (k, k, 0)))
        store(below, (k - 1, 0), 0.0 - signed)
        store(a, (k, k - 1, 0), last + signed)
        for j in range(k):
            store(a, (k, j, 0), load(a, (k, j, 0)) * unit)

        # A ← A − upᵀ − puᵀ, with p = Au − (uᵀAu / 2) u
        for i in range(k):
            u = load(a, (k, i, 0))
            product = load(a, (i, i, 0)) * u
            for j in range(i):
                entry = load(a, (i, j, 0))
                product += entry * load(a, (k, j, 0))
                store(p, (j, 0), load(p, (j, 0)) + entry * u)
            store(p, (i, 0), product)
        along = splat(0.0)
        for i in range(k):
            along += load(p, (i, 0)) * load(a, (k, i, 0))
        for i in range(k):
            u = load(a, (k, i, 0))
            q = load(p, (i, 0)) - 0.5 * along * u
            store(p, (i, 0), q)
            for j in range(i + 1):
                store(a, (i, j, 0), load(a, (i, j, 0)) - u * load(p, (j, 0)) - q * load(a, (k, j, 0)))
    store(diagonal, (0, 0), load(a, (0, 0, 0)))


@njit
def _accumulate_reflections(a: np.ndarray) -> None:
    """Replace the stored reflections by their product, whose rows are the tridiagonal basis."""
    for k in range(len(a)):
        for i in range(k):
            along = splat(0.0)
            for j in range(k):
                along += load(a, (i, j, 0)) * load(a, (k, j, 0))
            for j in range(k):
                store(a, (i, j, 0), load(a, (i, j, 0)) - along * load(a, (k, j, 0)))
        for j in range(k):
            store(a, (k, j, 0), 0.0)
            store(a, (j, k, 0), 0.0)
        store(a, (k, k, 0), 1.0)


@njit
def _diagonalise(basis: np.ndarray, diagonal: np.ndarray, below: np.ndarray) -> None:
    """QR sweeps with Wilkinson's shift, settling the last eigenvalue first."""
    for m in range(len(basis) - 1, 0, -1):
        for _ in range(_MOST_SWEEPS):
            upper = load(diagonal, (m - 1, 0))
            lower = load(diagonal, (m, 0))
            link = load(below, (m - 1, 0))
            tolerance = _ROUNDING * (abs(upper) + abs(lower)) + 10 * _NEGLIGIBLE
            active = if_less(tolerance, abs(link), 1.0, 0.0)
            if total(active) == 0:
                break
            half = 0.5 * (upper - lower)
            radius = root(half * half + link * link)
            shift = lower - link * link / if_less(half, 0.0, half - radius, half + radius)
            _sweep(basis, diagonal, below, m, if_less(0.0, active, shift, 0.0), active)


@njit
def _sweep(basis: np.ndarray, diagonal: np.ndarray, below: np.ndarray, m: int, shift: float, active: float) -> None:
    """T − σI = QR, T ← RQ + σI on rows 0..m. Lanes that are not active pass through unchanged.

    The shift is explicit because an implicit one is lost at a zero below the diagonal, and each
    lane has those in different places.
    """
    pivot = load(diagonal, (0, 0)) - shift
    cos = splat(1.0)
    sin = splat(0.0)
    for i in range(m):
        link = load(below, (i, 0)) * active
        size = abs(link)
        length = if_less(size, _NEGLIGIBLE, pivot, root(pivot * pivot + link * link))
        if i > 0:
            store(below, (i - 1, 0), if_less(0.0, active, sin * length, load(below, (i - 1, 0))))
        turned_link = cos * link
        turned_pivot = cos * pivot
        cos = if_less(size, _NEGLIGIBLE, 1.0, pivot / length)
        sin = if_less(size, _NEGLIGIBLE, 0.0, link / length)
        following = load(diagonal, (i + 1, 0)) - shift
        pivot = cos * following - sin * turned_link
        store(diagonal, (i, 0), turned_pivot + sin * (cos * turned_link + sin * following) + shift)
        for j in range(len(basis)):
            x = load(basis, (i, j, 0))
            y = load(basis, (i + 1, j, 0))
            store(basis, (i, j, 0), cos * x + sin * y)
            store(basis, (i + 1, j, 0), cos * y - sin * x)
    store(below, (m - 1, 0), sin * pivot)
    store(diagonal, (m, 0), cos * pivot + shift)
