"""The affine-invariant geometry of SPD matrices, in NumPy.

The results are pyRiemann's. Importing that loads torch and matplotlib, which takes longer than a classical fit.
"""

from collections.abc import Callable

import numpy as np

_TOLERANCE = 1e-5
_MOST_STEPS = 50


def riemannian_mean(matrices: np.ndarray) -> np.ndarray:
    """(count, n, n) → (n, n): the M with Σ log(M^-½ S M^-½) = 0, by gradient descent from the arithmetic mean."""
    mean = matrices.mean(0)
    rate = 1.0
    shortest = np.inf
    for _ in range(_MOST_STEPS):  # a mean that is a little short of converged serves as well
        direction = _logs_at(matrices, mean).mean(0)
        root = _of_eigenvalues(np.sqrt, mean)
        mean = root @ _of_eigenvalues(np.exp, rate * direction) @ root
        slope = float(np.linalg.norm(direction))
        step = rate * slope
        rate *= 0.95 if step < shortest else 0.5
        shortest = min(shortest, step)
        if min(slope, rate) <= _TOLERANCE:
            break
    return mean


def tangent_space(matrices: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(..., n, n) → (..., n(n + 1) / 2): the upper triangle of log(R^-½ S R^-½), weighted to keep its norm."""
    rows, columns = np.triu_indices(len(reference))
    weights = np.where(rows == columns, 1, np.sqrt(2))
    return weights * _logs_at(matrices, reference)[..., rows, columns]


def squared_distances(matrices: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(..., n, n) → (...): ‖log(R^-½ S R^-½)‖²."""
    values = np.linalg.eigvalsh(_whitened(matrices, reference))
    return np.square(np.log(values)).sum(-1)


def _logs_at(matrices: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return _of_eigenvalues(np.log, _whitened(matrices, reference))


def _whitened(matrices: np.ndarray, reference: np.ndarray) -> np.ndarray:
    inverse_root = _of_eigenvalues(lambda values: 1 / np.sqrt(values), reference)
    return inverse_root @ matrices @ inverse_root


def _of_eigenvalues(function: Callable[[np.ndarray], np.ndarray], matrices: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return vectors @ (function(values)[..., None] * vectors.mT)
