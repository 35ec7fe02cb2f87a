"""Temporal convolution. torch's CPU kernels reach a quarter of the processor's rate with 20 maps; these fill it."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from padacli.geometry.compiling import kernel
from padacli.geometry.lanes import WIDTH, aligned_zeros, load, splat, store, total

_MAPS = 5  # output maps held in registers at once; the kernels below spell them out


def convolve(signals: Tensor, offsets: Tensor, filters: Tensor, padding: int, segments: int, length: int) -> Tensor:
    """`conv1d(signals − offsets, filters, padding=padding)`, its start cut into segments of `length` samples.

    signals (..., trials, channels, samples), offsets (..., channels) and filters (..., maps, channels, taps)
    give (..., trials, segments, maps, length). `...` is a model axis or nothing; padding < taps.
    Offsets get no gradient.
    """
    if signals.ndim == 3:
        return convolve(signals[None], offsets[None], filters[None], padding, segments, length)[0]
    if signals.is_cpu and signals.dtype == torch.float32:
        return _Convolve.apply(signals, offsets, filters, padding, segments, length)
    side_by_side = (signals - offsets.detach()[:, None, :, None]).transpose(0, 1).flatten(1, 2)
    out = functional.conv1d(side_by_side, filters.flatten(0, 1), padding=padding, groups=len(filters))
    out = out[..., : segments * length].reshape(len(out), *filters.shape[:2], segments, length)
    return out.permute(1, 0, 3, 2, 4)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, signals: Tensor, offsets: Tensor, filters: Tensor, padding: int, segments: int, length: int
    ) -> Tensor:
        ctx.save_for_backward(signals, offsets, filters)
        ctx.padding = padding
        return _filtered(_array(signals)[:, :, None], _array(offsets), _array(filters), padding, segments, length)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        signals, offsets, filters = map(_array, ctx.saved_tensors)
        grad = _array(grads[0])
        models, maps, channels, taps = filters.shape
        of_filters = np.zeros((models, maps + -maps % _MAPS, channels, taps), np.float32)
        _correlate(signals[:, :, None], offsets, grad, ctx.padding, of_filters)
        of_signals = None
        if ctx.needs_input_grad[0]:
            reverse = np.ascontiguousarray(filters.swapaxes(1, 2)[..., ::-1])
            no_offsets = np.zeros((models, maps), np.float32)
            of_signals = _filtered(grad, no_offsets, reverse, taps - 1 - ctx.padding, 1, signals.shape[-1]).squeeze(2)
        return of_signals, None, torch.from_numpy(of_filters[:, :maps]), None, None, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _filtered(
    signals: np.ndarray, offsets: np.ndarray, filters: np.ndarray, padding: int, segments: int, length: int
) -> Tensor:
    out = torch.empty(*signals.shape[:2], segments, filters.shape[1], length, dtype=torch.float32)
    _filter(signals, offsets, filters, padding, out.numpy())
    return out


# In the kernels, signals, outputs and gradients are all (models, trials, segments, rows, samples).


@njit
def _scratch(rows: int, length: int, taps: int) -> np.ndarray:
    """Zeroed rows that whole vectors can be read from at any tap."""
    width = length + -length % WIDTH + taps + -taps % WIDTH
    return aligned_zeros(rows * width).reshape(rows, width)


@njit
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, length: int, offset: Any) -> None:
    if length < WIDTH:
        for t in range(length):
            target[at + t] = source[start + t] - offset
        return
    for step in range(0, length, WIDTH):
        t = min(step, length - WIDTH)
        store(target, (at + t,), load(source, (start + t,)) - offset)


@njit
def _join(segments: np.ndarray, first: int, offsets: np.ndarray, padding: int, target: np.ndarray) -> None:
    """Lay the segments' rows from `first` on end to end in `target`, after the padding."""
    count, rows, length = segments.shape
    for index in range(count):
        at = padding + index * length
        for row in range(min(rows - first, len(target))):
            _copy(segments[index, first + row], 0, target[row], at, min(length, target.shape[1] - at), offsets[row])


@kernel
def _filter(signals: np.ndarray, offsets: np.ndarray, filters: np.ndarray, padding: int, out: np.ndarray) -> None:
    """out[map, t] = Σ filters[map, c, k] · padded signals[c, t + k]"""
    models, trials, segments, maps, length = out.shape
    channels, taps = filters.shape[2:]
    x = _scratch(channels, segments * length, taps)
    y = _scratch(_MAPS, segments * length, 0)
    blocks = np.zeros((-(-maps // _MAPS), channels, taps, _MAPS), np.float32)
    for model in range(models):
        for row, c, k in np.ndindex(maps, channels, taps):
            blocks[row // _MAPS, c, k, row % _MAPS] = filters[model, row, c, k]
        for trial in range(trials):
            _join(signals[model, trial], 0, offsets[model], padding, x)
            for first in range(0, maps, _MAPS):
                w = blocks[first // _MAPS]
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
                for index, row in np.ndindex(segments, min(_MAPS, maps - first)):
                    _copy(y[row], index * length, out[model, trial, index, first + row], 0, length, np.float32(0))


@kernel
def _correlate(signals: np.ndarray, offsets: np.ndarray, grad: np.ndarray, padding: int, out: np.ndarray) -> None:
    """out[map, c, k] += Σ grad[map, t] · padded signals[c, t + k] over trials, two (c, k) at a time."""
    models, trials, segments, maps, length = grad.shape
    channels, taps = out.shape[2:]
    x = _scratch(channels, segments * length, taps)
    g = _scratch(_MAPS, segments * length, 0)
    no_offsets = np.zeros(_MAPS, np.float32)
    for model, trial in np.ndindex(models, trials):
        _join(signals[model, trial], 0, offsets[model], padding, x)
        for first in range(0, maps, _MAPS):
            _join(grad[model, trial], first, no_offsets, 0, g)
            for at in range(0, channels * taps, 2):
                paired = at + 1 < channels * taps
                c, k = divmod(at, taps)
                c2, k2 = divmod(at + paired, taps)
                a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(0.0)
                for t in range(0, g.shape[1], WIDTH):
                    u = load(x, (c, t + k))
                    v = load(x, (c2, t + k2))
                    # Loads first: interleaved with the sums, this kernel is a quarter slower on AVX2.
                    g0 = load(g, (0, t))
                    g1 = load(g, (1, t))
                    g2 = load(g, (2, t))
                    g3 = load(g, (3, t))
                    g4 = load(g, (4, t))
                    a0 += u * g0
                    a1 += u * g1
                    a2 += u * g2
                    a3 += u * g3
                    a4 += u * g4
                    b0 += v * g0
                    b1 += v * g1
                    b2 += v * g2
                    b3 += v * g3
                    b4 += v * g4
                for row, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4))):
                    out[model, first + row, c, k] += total(a)
                    if paired:
                        out[model, first + row, c2, k2] += total(b)
