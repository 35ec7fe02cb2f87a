"""Temporal convolution. torch's CPU kernels reach half the processor's rate with 20 maps; these fill it."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from padacli.geometry.lanes import WIDTH, load, splat, store, total

_MAPS = 5  # output maps held in registers at once; the kernels below spell them out


def convolve(signals: Tensor, filters: Tensor, padding: int, length: int) -> Tensor:
    """The first `length` samples of `conv1d(signals, filters, padding=padding)`.

    signals: (trials, channels, samples); filters: (maps, channels, taps); padding < taps.
    """
    if signals.is_cpu and signals.dtype == torch.float32:
        return _Convolve.apply(signals, filters, padding, length)
    return functional.conv1d(signals, filters, padding=padding)[..., :length]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, signals: Tensor, filters: Tensor, padding: int, length: int) -> Tensor:
        ctx.save_for_backward(signals, filters)
        ctx.padding = padding
        maps, channels, taps = filters.shape
        blocks = functional.pad(filters, (0, 0, 0, 0, 0, -maps % _MAPS)).view(-1, _MAPS, channels, taps)
        out = signals.new_empty(len(signals), maps, length)
        trial, block = _scratch(channels, length, taps), _scratch(_MAPS, length, 0)
        _filter(_array(signals), _array(blocks.permute(0, 2, 3, 1)), padding, out.numpy(), trial, block)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        (signals, filters), (grad,) = ctx.saved_tensors, grads
        maps, channels, taps = filters.shape
        of_filters = filters.new_zeros(maps + -maps % _MAPS, channels, taps + taps % 2)
        trial, block = _scratch(channels, grad.shape[2], taps), _scratch(_MAPS, grad.shape[2], 0)
        _correlate(_array(signals), _array(grad), ctx.padding, of_filters.numpy(), trial, block)
        of_signals = None
        if ctx.needs_input_grad[0]:
            reverse = filters.transpose(0, 1).flip(2)
            of_signals = convolve(grad, reverse.contiguous(), taps - 1 - ctx.padding, signals.shape[2])
        return of_signals, of_filters[:maps, :, :taps], None, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _scratch(rows: int, length: int, taps: int) -> np.ndarray:
    """Zeroed, aligned rows that whole vectors can be read from at any tap."""
    return torch.zeros(rows, length + -length % WIDTH + taps + -taps % WIDTH, dtype=torch.float32).numpy()


@njit
def _copy_rows(source: np.ndarray, target: np.ndarray, offset: int) -> None:
    length = min(source.shape[1], target.shape[1] - offset)
    for row in range(min(len(source), len(target))):
        for t in range(0, length - WIDTH + 1, WIDTH):
            store(target, (row, offset + t), load(source, (row, t)))
        for t in range(length - length % WIDTH, length):
            target[row, offset + t] = source[row, t]


@njit(cache=True, nogil=True)
def _filter(
    signals: np.ndarray, filters: np.ndarray, padding: int, out: np.ndarray, x: np.ndarray, y: np.ndarray
) -> None:
    """out[trial, map, t] = Σ filters[map // 5, c, k, map % 5] · padded signals[trial, c, t + k]"""
    blocks, channels, taps, _ = filters.shape
    for trial in range(len(signals)):
        _copy_rows(signals[trial], x, padding)
        for block in range(blocks):
            w = filters[block]
            for t in range(0, y.shape[1], WIDTH):
                y0 = y1 = y2 = y3 = y4 = splat(0.0)
                for c in range(channels):
                    for k in range(taps):
                        v = load(x, (c, t + k))
                        y0 += v * w[c, k, 0]
                        y1 += v * w[c, k, 1]
                        y2 += v * w[c, k, 2]
                        y3 += v * w[c, k, 3]
                        y4 += v * w[c, k, 4]
                for row, value in enumerate((y0, y1, y2, y3, y4)):
                    store(y, (row, t), value)
            _copy_rows(y, out[trial, block * _MAPS :], 0)


@njit(cache=True, nogil=True)
def _correlate(
    signals: np.ndarray, grad: np.ndarray, padding: int, out: np.ndarray, x: np.ndarray, g: np.ndarray
) -> None:
    """out[map, c, k] += Σ grad[trial, map, t] · padded signals[trial, c, t + k], two taps at a time."""
    maps, channels, taps = out.shape
    for trial in range(len(signals)):
        _copy_rows(signals[trial], x, padding)
        for first in range(0, maps, _MAPS):
            _copy_rows(grad[trial, first:], g, 0)
            for c in range(channels):
                for k in range(0, taps, 2):
                    a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(0.0)
                    for t in range(0, g.shape[1], WIDTH):
                        u, v = load(x, (c, t + k)), load(x, (c, t + k + 1))
                        g0, g1, g2 = load(g, (0, t)), load(g, (1, t)), load(g, (2, t))
                        g3, g4 = load(g, (3, t)), load(g, (4, t))
                        a0, a1, a2, a3, a4 = a0 + u * g0, a1 + u * g1, a2 + u * g2, a3 + u * g3, a4 + u * g4
                        b0, b1, b2, b3, b4 = b0 + v * g0, b1 + v * g1, b2 + v * g2, b3 + v * g3, b4 + v * g4
                    for row, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4))):
                        out[first + row, c, k] += total(a)
                        out[first + row, c, k + 1] += total(b)
