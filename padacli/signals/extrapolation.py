"""Continuing a short signal beyond its ends, so that a filter meets no edge there."""

import numpy as np
import scipy  # loads scipy.signal on first use; that takes half a second

_ORDER = 16
_MOST_FITTED = 1024  # samples next to each end


def extrapolate(signals: np.ndarray, n_before: int, n_after: int) -> np.ndarray:
    """(rows, samples) → (rows, n_before + samples + n_after), by linear prediction of each row.

    Rhythms and mains go on in phase and fade, where a mirror image would break them.
    """
    mean = signals.mean(axis=1, keepdims=True, dtype=np.float64)
    centred = signals - mean
    at_end = _burg(centred[:, -_MOST_FITTED:])
    at_start = at_end if signals.shape[1] <= _MOST_FITTED else _burg(centred[:, :_MOST_FITTED])
    before = _continued(centred[:, ::-1], at_start, n_before)[:, ::-1]
    after = _continued(centred, at_end, n_after)
    return np.hstack([before, centred, after]) + mean


def _burg(rows: np.ndarray) -> np.ndarray:
    """(rows, order + 1) autoregressive polynomials by Burg's method: stable, and the same in either direction."""
    order = min(_ORDER, rows.shape[1] // 3)
    polynomials = np.zeros((len(rows), order + 1))
    polynomials[:, 0] = 1
    forward = rows[:, 1:]
    backward = rows[:, :-1]
    # Stops the fit where only rounding is left to predict.
    floor = 1e-10 * _dot(rows, rows) + np.finfo(float).tiny
    for stage in range(1, order + 1):
        reflection = -2 * _dot(forward, backward) / (_dot(forward, forward) + _dot(backward, backward) + floor)
        polynomials[:, : stage + 1] += reflection * polynomials[:, stage::-1]
        next_forward = forward[:, 1:] + reflection * backward[:, 1:]
        backward = backward[:, :-1] + reflection * forward[:, :-1]
        forward = next_forward
    return polynomials


def _continued(rows: np.ndarray, polynomials: np.ndarray, count: int) -> np.ndarray:
    order = polynomials.shape[1] - 1
    continued = np.zeros((len(rows), count))
    if not (order and count):
        return continued
    drive = np.zeros(order + count)
    for row, polynomial, out in zip(rows, polynomials, continued, strict=True):
        # The input that reproduces the last samples, and then silence.
        drive[:order] = np.convolve(row[-order:], polynomial)[:order]
        out[:] = scipy.signal.lfilter([1.0], polynomial, drive)[order:]
    return continued


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)[:, None]
