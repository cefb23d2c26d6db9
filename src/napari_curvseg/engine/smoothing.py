"""Separable Gaussian blur and resampling in n dimensions, on all cores."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from scipy import sparse

from napari_curvseg.engine.arrays import Array, Floats, Spacing
from napari_curvseg.engine.parallel import kernel, parallel_map, slabs
from napari_curvseg.engine.progress import step


def _along(axis: int, transform: Callable[[Floats], Floats], array: Floats, length: int) -> Floats:
    """Apply a transform of one axis, which leaves it `length` long, slab by slab."""
    result = np.empty((*array.shape[:axis], length, *array.shape[axis + 1 :]), np.float32)
    across = int(axis == 0)

    def fill(part: slice) -> None:
        window = (slice(None),) * across + (part,)
        result[window] = transform(array[window])

    with step(0, 0):
        parallel_map(fill, slabs(max(array.shape, result.shape), across))
    return result


@kernel
def _correlate(values: Floats, taps: Floats, stride: int, out: Floats) -> None:
    length = len(values) - (len(taps) - 1) * stride
    for start in range(0, length, 2048):  # a stretch that stays in the cache for all taps
        target = out[start : min(start + 2048, length)]
        for k in range(len(taps)):
            source, tap = values[start + k * stride :], taps[k]
            for i in range(len(target)):
                target[i] += tap * source[i]


def _blur_axis(axis: int, taps: Floats, array: Floats) -> Floats:
    margins = [(len(taps) // 2,) * 2 if i == axis else (0, 0) for i in range(array.ndim)]
    wide = np.ascontiguousarray(np.pad(array, margins, "symmetric"), np.float32)
    out = np.zeros(wide.shape, np.float32)
    _correlate(wide.ravel(), taps, int(np.prod(wide.shape[axis + 1 :])), out.ravel())
    return out[tuple(map(slice, array.shape))]


def blur(array: Floats, sigma: float, spacing: Spacing | None = None) -> Floats:
    """Gaussian blur by `sigma` pixels along X, with mirrored borders."""
    for axis, length in enumerate(array.shape):
        width = sigma / (spacing[axis] if spacing else 1)
        if radius := int(3 * width + 0.5):
            taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
            array = _along(axis, partial(_blur_axis, axis, (taps / taps.sum()).astype("f4")), array, length)
    return array


def _multiply(axis: int, matrix: sparse.csr_array, array: Floats) -> Floats:
    front = np.moveaxis(array, axis, 0)
    product: Floats = matrix @ front.reshape(len(front), -1)
    return np.moveaxis(product.reshape(-1, *front.shape[1:]), 0, axis)


def _weighted_means(sources: Array, weights: Floats, length: int) -> sparse.csr_array:
    """The matrix that makes each new pixel a weighted mean of its row of `sources`, among `length` old."""
    rows = np.repeat(np.arange(len(sources)), sources.shape[1])
    columns = np.clip(sources, 0, length - 1).astype(int).ravel()
    shares = (weights / weights.sum(1, keepdims=True)).astype(np.float32).ravel()
    return sparse.csr_array((shares, (rows, columns)), (len(sources), length))


@lru_cache(64)
def _shrinking(length: int, factor: int) -> sparse.csr_array:
    sources = np.arange(0, length, factor)[:, None] + np.arange(factor)
    return _weighted_means(sources, np.ones(sources.shape), length)


@lru_cache(64)
def _enlarging(length: int, factor: int, new_length: int) -> sparse.csr_array:
    position = (np.arange(new_length)[:, None] + 0.5) / factor - 0.5
    sources = np.rint(position) + np.arange(-1, 2)
    distance = abs(sources - position)
    return _weighted_means(
        sources, np.where(distance < 0.5, 0.75 - distance**2, (1.5 - distance) ** 2 / 2), length
    )


def _resample(array: Floats, axis: int, matrix: sparse.csr_array) -> Floats:
    return _along(axis, partial(_multiply, axis, matrix), array, matrix.shape[0])


def shrink(array: Floats, factors: Sequence[int]) -> Floats:
    """The mean of each block of `factors` pixels."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            array = _resample(array, axis, _shrinking(array.shape[axis], factor))
    return array


def enlarge(array: Floats, factors: Sequence[int], shape: Sequence[int]) -> Floats:
    """Undo `shrink` with a quadratic B-spline, so that crests may lie between the coarse pixels."""
    for axis, factor in reversed(list(enumerate(factors))):
        if factor > 1:
            array = _resample(array, axis, _enlarging(array.shape[axis], factor, shape[axis]))
    return array
