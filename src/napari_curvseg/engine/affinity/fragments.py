"""Fragments: the small watershed basins of the edge map, found by steepest descent."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.parallel import (
    Window,
    flat_strides,
    in_background,
    kernel,
    padded,
    parallel_map,
    slabs,
)

DIMPLE = 2e-3  # depth of the pattern that breaks up flat areas; a clear contour has energy near 1


@kernel
def _descend(relief: Floats, zones: Ints, steps: Ints, start: int, way: Ints) -> None:
    for i in range(len(way)):
        p, steepest, chosen = start + i, np.float32(0), 0
        for k in range(len(steps)):
            q = np.uint64(p + steps[k])
            drop = relief[p] - relief[q] if zones[q] == zones[p] else np.float32(0)
            chosen = k + 1 if drop > steepest else chosen
            steepest = drop if drop > steepest else steepest
        way[i] = chosen if zones[p] else -1


@kernel
def _number_basins(way: Ints, steps: Ints, labels: Ints) -> None:
    count = 0
    for p in range(len(way)):
        if way[p] >= 0 and labels[p] == 0:
            end = p
            while labels[end] == 0 and way[end] > 0:
                end += steps[way[end] - 1]
            if labels[end] == 0:
                count += 1
                labels[end] = count
            q = p
            while q != end:
                labels[q] = labels[end]
                q += steps[way[q] - 1]


def _dimples(window: Window, spacing: Spacing, pitch: float) -> Floats:
    """One shallow bowl for each cell of a grid. Its periods are powers of two, so that tiles share it."""
    bowls = []
    for part, step in zip(window, spacing, strict=True):
        period = 2 ** int(np.clip(np.rint(np.log2(pitch / step)), 1, 6))
        offset = (np.arange(part.start - 1, part.stop + 1) % period + 0.4) / period - 0.5
        bowls.append((DIMPLE * 4 * offset**2).astype(np.float32))
    return np.asarray(sum(np.ix_(*bowls)))


def find_fragments(relief: Floats, spacing: Spacing, pitch: float, zones: Ints | None = None) -> Ints:
    """Number the basins of `relief` from 1, in the order of their first pixels. Each is connected.

    Flat areas break into pieces about `pitch` wide, so that none straddles an illusory contour.
    No fragment spans two `zones`, and zone 0 gets label 0.
    """
    shape, halo = relief.shape, [1] * relief.ndim
    zones = np.broadcast_to(np.int32(1), shape) if zones is None else zones
    way = np.empty(shape, np.int8)

    def fill(part: slice) -> None:
        window = (part, *(slice(0, length) for length in shape[1:]))
        block = padded(relief, window, halo) + _dimples(window, spacing, pitch)
        areas = padded(zones, window, halo, "constant").astype(np.int32, "C", copy=False)
        strides, found = flat_strides(block.shape), np.empty((len(block) - 2, *block.shape[1:]), np.int8)
        _descend(block.ravel(), areas.ravel(), np.r_[strides, -strides], strides[0], found.ravel())
        way[part] = found[(slice(None), *[slice(1, -1)] * (relief.ndim - 1))]

    parallel_map(fill, slabs(shape))
    labels, strides = np.zeros(shape, np.int32), flat_strides(shape)
    in_background(_number_basins, way.ravel(), np.r_[strides, -strides], labels.ravel())
    return labels
