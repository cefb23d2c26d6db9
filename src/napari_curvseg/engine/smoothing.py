"""Separable Gaussian blur and resampling in n dimensions, on all cores."""

import math
from collections.abc import Sequence

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Spacing
from napari_curvseg.engine.parallel import CHUNK, kernel, parallel_map, spans
from napari_curvseg.engine.progress import step


@kernel
def _mix_rows(values: Floats, sources: Ints, weights: Floats, first: int, out: Floats) -> None:
    """Fill rows of `out`, which are those from `first` on of the result's (outer × new length, inner)."""
    outer, index = divmod(first, len(sources))
    for row in range(len(out)):
        if out.shape[1] == 1:
            total = np.float32(0)
            for k in range(sources.shape[1]):
                total += weights[index, k] * values[outer, np.uint32(sources[index, k]), 0]
            out[row, 0] = total
        else:
            out[row] = 0
            for k in range(sources.shape[1]):
                source, weight = sources[index, k], weights[index, k]
                for i in range(out.shape[1]):
                    out[row, i] += weight * values[outer, source, i]
        outer, index = (outer, index + 1) if index + 1 < len(sources) else (outer + 1, 0)


def mix(array: Floats, axis: int, sources: Array, weights: Floats) -> Floats:
    """Make each new pixel along an axis the weighted mean of its row of `sources`."""
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    values = np.require(array, np.float32, ["C", "W"]).reshape(-1, length, math.prod(after))
    sources = np.clip(sources, 0, length - 1).astype(np.int32, "C")
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    out = np.empty((len(values) * len(sources), values.shape[2]), np.float32)
    parts = spans(len(out), CHUNK * len(out) // max(out.size, array.size))
    with step(0, 0):
        parallel_map(lambda part: _mix_rows(values, sources, weights, part.start, out[part]), parts)
    return out.reshape(*before, len(sources), *after)


@kernel
def _correlate_rows(values: Floats, sources: Ints, taps: Floats, line: Floats, out: Floats) -> None:
    """Filter each row, by way of a `line` that holds its pixels in the order of `sources`."""
    for row in range(len(values)):
        for i in range(len(line)):
            line[i] = values[row, np.uint32(sources[i])]
        out[row] = 0
        for k in range(len(taps)):
            shifted, tap = line[k:], taps[k]
            for i in range(out.shape[1]):
                out[row, i] += tap * shifted[i]


def _blur_along_x(array: Floats, sources: Ints, taps: Floats) -> Floats:
    values = np.require(array, np.float32, ["C", "W"]).reshape(-1, array.shape[-1])
    out, parts = np.empty_like(values), spans(len(values), CHUNK // array.shape[-1])

    def fill(part: slice) -> None:
        _correlate_rows(values[part], sources, taps, np.empty(len(sources), np.float32), out[part])

    with step(0, 0):
        parallel_map(fill, parts)
    return out.reshape(array.shape)


def blur(array: Floats, sigma: float, spacing: Spacing | None = None) -> Floats:
    """Gaussian blur by `sigma` pixels along X, with mirrored borders."""
    for axis, length in enumerate(array.shape):
        width = sigma / (spacing[axis] if spacing else 1)
        if radius := int(3 * width + 0.5):
            taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
            mirrored = np.pad(np.arange(length, dtype=np.int32), radius, "symmetric")
            if axis == array.ndim - 1:
                array = _blur_along_x(array, mirrored, (taps / taps.sum()).astype(np.float32))
            else:
                sources = np.lib.stride_tricks.sliding_window_view(mirrored, len(taps))
                array = mix(array, axis, sources, np.tile(taps, (length, 1)))
    return array


def shrink(array: Floats, factors: Sequence[int]) -> Floats:
    """The mean of each block of `factors` pixels."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            sources = np.arange(0, array.shape[axis], factor)[:, None] + np.arange(factor)
            array = mix(array, axis, sources, np.ones(sources.shape))
    return array


def enlarge(array: Floats, factors: Sequence[int], shape: Sequence[int]) -> Floats:
    """Undo `shrink` with a quadratic B-spline, so that crests may lie between the coarse pixels."""
    for axis, factor in reversed(list(enumerate(factors))):
        if factor > 1:
            position = (np.arange(shape[axis])[:, None] + 0.5) / factor - 0.5
            sources = np.rint(position) + np.arange(-1, 2)
            distance = abs(sources - position)
            weights = np.where(distance < 0.5, 0.75 - distance**2, (1.5 - distance) ** 2 / 2)
            array = mix(array, axis, sources, weights)
    return array
