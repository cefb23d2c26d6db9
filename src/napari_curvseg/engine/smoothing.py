"""Separable Gaussian blur and resampling in n dimensions, on all cores."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import CHUNK, quietly, spans


@kernel
def _mix_rows(values: Floats, sources: Ints, weights: Floats, first: int, out: Floats) -> None:
    """Fill rows of `out`, which are those from `first` on of the result's (outer × new length, inner)."""
    outer, index = divmod(first, len(sources))
    for row in range(len(out)):
        out[row] = 0
        for k in range(sources.shape[1]):
            source, weight = sources[index, k], weights[index, k]
            for i in range(out.shape[1]):
                out[row, i] += weight * values[outer, source, i]
        outer, index = (outer, index + 1) if index + 1 < len(sources) else (outer + 1, 0)


@kernel
def _mix_columns(values: Floats, sources: Ints, weights: Floats, out: Floats) -> None:
    """Four rows at a time share the reading of the sources and weights."""
    for top in range(0, len(out), 4):
        rows = top, min(top + 1, len(out) - 1), min(top + 2, len(out) - 1), min(top + 3, len(out) - 1)
        for i in range(len(sources)):
            a = b = c = d = np.float32(0)
            for k in range(sources.shape[1]):
                source, weight = np.uint32(sources[i, k]), weights[i, k]
                a += weight * values[rows[0], source]
                b += weight * values[rows[1], source]
                c += weight * values[rows[2], source]
                d += weight * values[rows[3], source]
            out[rows[0], i], out[rows[1], i], out[rows[2], i], out[rows[3], i] = a, b, c, d


class Mixture(NamedTuple):
    """Each new pixel along an axis is the weighted mean of its row of `sources`."""

    sources: Ints
    weights: Floats

    @classmethod
    def of(cls, length: int, sources: Array, weights: Floats) -> "Mixture":
        """Sources beyond the axis's `length` become its ends."""
        shares = weights / weights.sum(1, keepdims=True)
        return cls(np.clip(sources, 0, length - 1).astype(np.int32, "C"), shares.astype(np.float32, "C"))

    def along(self, axis: int, array: Floats) -> Floats:
        before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
        values = np.require(array, np.float32, ["C", "W"]).reshape(-1, length, math.prod(after))
        out = np.empty((len(values), len(self.sources), values.shape[2]), np.float32)
        rows = out[..., 0] if values.shape[2] == 1 else out.reshape(-1, out.shape[2])

        def fill(part: slice) -> None:
            if values.shape[2] == 1:
                _mix_columns(values[part, :, 0], *self, rows[part])
            else:
                _mix_rows(values, *self, part.start, rows[part])

        quietly(fill, spans(len(rows), CHUNK * len(rows) // max(out.size, array.size)))
        return out.reshape(*before, len(self.sources), *after)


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

    quietly(fill, parts)
    return out.reshape(array.shape)


@lru_cache(64)
def _gaussian(length: int, width: float) -> tuple[Ints, Mixture]:
    """An axis's pixels with mirrored ends, and the blur along it."""
    radius = int(3 * width + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
    mirrored = np.pad(np.arange(length, dtype=np.int32), radius, "symmetric")
    sources = np.lib.stride_tricks.sliding_window_view(mirrored, len(taps))
    return mirrored, Mixture.of(length, sources, np.tile(taps, (length, 1)))


def blur(array: Floats, sigma: float, spacing: Spacing | None = None) -> Floats:
    """Gaussian blur by `sigma` pixels along X, with mirrored borders."""
    for axis, length in enumerate(array.shape):
        width = float(sigma / (spacing[axis] if spacing else 1))
        if int(3 * width + 0.5):
            mirrored, mixture = _gaussian(length, width)
            if axis == array.ndim - 1:
                array = _blur_along_x(array, mirrored, mixture.weights[0])
            else:
                array = mixture.along(axis, array)
    return array


@lru_cache(64)
def _pooling(length: int, factor: int) -> Mixture:
    sources = np.arange(0, length, factor)[:, None] + np.arange(factor)
    return Mixture.of(length, sources, np.ones(sources.shape))


def shrink(array: Floats, factors: Sequence[int]) -> Floats:
    """The mean of each block of `factors` pixels."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            array = _pooling(array.shape[axis], factor).along(axis, array)
    return array


def spline(length: int, places: Floats) -> Mixture:
    """The quadratic B-spline at these places on an axis, which lets a crest lie between two pixels."""
    sources = np.rint(places)[:, None] + np.arange(-1, 2)
    distance = abs(sources - places[:, None])
    return Mixture.of(
        length, sources, np.where(distance < 0.5, 0.75 - distance**2, (1.5 - distance) ** 2 / 2)
    )


@lru_cache(64)
def _spreading(length: int, factor: int, new_length: int) -> Mixture:
    return spline(length, (np.arange(new_length) + 0.5) / factor - 0.5)


def enlarge(array: Floats, factors: Sequence[int], shape: Sequence[int]) -> Floats:
    """Undo `shrink`, smoothly."""
    for axis, factor in reversed(list(enumerate(factors))):
        if factor > 1:
            array = _spreading(array.shape[axis], factor, shape[axis]).along(axis, array)
    return array
