"""Fragments: the small watershed basins of the edge map, found by steepest descent."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import (
    Window,
    flat_strides,
    in_background,
    padded,
    parallel_map,
    quietly,
    slabs,
    spans,
)

DIMPLE = 2e-3  # depth of the pattern that breaks up flat areas; a clear contour has energy near 1
SWEEPS = 2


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
def _point(ways: Ints, moves: Ints, start: int, below: Ints) -> None:
    for i in range(len(ways)):
        below[np.uint32(start + i)] = (
            start + i + moves[np.uint32(max(ways[i], 0))] if ways[i] >= 0 else len(below) - 1
        )


@kernel
def _shorten(below: Ints, start: int, stop: int) -> None:
    """Let each of these pixels point further down its path. Sweeping both ways takes most to its end."""
    for _ in range(SWEEPS):
        for p in range(start, stop):
            below[np.uint32(p)] = below[np.uint32(below[np.uint32(p)])]
        for p in range(stop - 1, start - 1, -1):
            below[np.uint32(p)] = below[np.uint32(below[np.uint32(p)])]


@kernel
def _number_basins(below: Ints, numbers: Ints) -> None:
    """The last of `below` is where the pixels of no zone end."""
    count, outside = 0, len(numbers)
    for p in range(len(numbers)):
        end = np.uint32(below[p])
        while below[end] != end:
            end = np.uint32(below[end])
        if end != outside:
            if numbers[end] == 0:
                count += 1
                numbers[end] = count
            numbers[p] = numbers[end]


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
    below, strides = np.empty(relief.size + 1, np.int32), flat_strides(shape)
    below[-1], moves = relief.size, np.r_[0, strides, -strides].astype(np.int32)

    def fill(part: slice) -> None:
        window = (part, *(slice(0, length) for length in shape[1:]))
        block = padded(relief, window, halo) + _dimples(window, spacing, pitch)
        areas = padded(zones, window, halo, "constant").astype(np.int32, "C", copy=False)
        steps, ways = flat_strides(block.shape), np.empty((len(block) - 2, *block.shape[1:]), np.int8)
        _descend(block.ravel(), areas.ravel(), np.r_[steps, -steps], steps[0], ways.ravel())
        _point(
            ways[(slice(None), *[slice(1, -1)] * (relief.ndim - 1))].ravel(),
            moves,
            part.start * strides[0],
            below,
        )

    def shorten(part: slice) -> None:
        _shorten(below, part.start, part.stop)

    parallel_map(fill, slabs(shape))
    quietly(shorten, spans(relief.size))
    labels = np.zeros(shape, np.int32)
    in_background(_number_basins, below, labels.ravel())
    return labels
