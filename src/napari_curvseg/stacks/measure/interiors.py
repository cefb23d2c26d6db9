"""Sums over the pixels of each label, in one block of one frame."""

from itertools import combinations_with_replacement

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask
from napari_curvseg.engine.parallel import flat_strides, kernel
from napari_curvseg.stacks.measure.block import OUTSIDE, Block, Columns, grouped


def cortex_margin(voxel: Floats, width: float) -> Ints:
    """How many pixels `interior_sums` needs around a block, along each axis."""
    return np.maximum(width / voxel + 0.5, 1).astype(np.int64)


def interior_sums(block: Block, cortex_width: float) -> Columns:
    """For each `cell`, and each `nucleus` (or 0) that overlaps it, the sums over their common pixels.

    These are the number of `pixels`, their `size`, their coordinates (`m0`) and products of those (`m01`),
    each channel (`i0`), and the same for the cortex (`cortex_pixels`, `cortex_i0`). The work is done on runs
    of equal labels along the last axis, which are far fewer than the pixels.
    """
    core, labels = block.core, block.labels[block.core]
    starts_run = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=starts_run[..., 1:])
    if block.nuclei is not None:
        starts_run[..., 1:] |= np.diff(block.nuclei[core]) != 0
    starts = np.flatnonzero(starts_run)
    length = np.diff(starts, append=labels.size).astype(float)
    first = np.unravel_index(starts, labels.shape)
    centre = [index + float(offset) for index, offset in zip(first, block.origin, strict=True)]
    centre[-1] += (length - 1) / 2

    cortex = cortex_mask(block.labels, block.voxel, cortex_width).ravel()
    places = np.ravel_multi_index(
        [i + part.start for i, part in zip(first, core, strict=True)], block.labels.shape
    )

    def along_runs(values: Array) -> Floats:
        sums = np.zeros((3, len(places)))
        exact = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
        _add_runs(values.ravel().astype(exact, copy=False), cortex, places, length, sums)
        return sums

    sums = {"pixels": length, "size": length * block.voxel.prod()}
    sums |= {f"m{axis}": length * centre[axis] for axis in range(labels.ndim)}
    for a, b in combinations_with_replacement(range(labels.ndim), 2):
        sums[f"m{a}{b}"] = sums[f"m{a}"] * centre[b]
    sums[f"m{labels.ndim - 1}{labels.ndim - 1}"] += length * (length**2 - 1) / 12
    if block.height is not None:
        dy, dx = block.slopes
        layers = {
            "size": np.sqrt(1 + dy**2 + dx**2) * block.voxel.prod(),
            "height": block.height,
            "dy": dy,
            "dx": dx,
        }
        sums |= {name: along_runs(layer)[0] for name, layer in layers.items()}
    for index, channel in enumerate(block.channels):
        sums[f"i{index}"], sums[f"cortex_i{index}"], sums["cortex_pixels"] = along_runs(channel)

    nuclei = np.zeros(len(starts), int) if block.nuclei is None else block.nuclei[core][first]
    group, cell, nucleus = grouped(labels[first], nuclei)
    return {"cell": cell, "nucleus": nucleus} | {
        name: np.bincount(group, runs) for name, runs in sums.items()
    }


@kernel
def _add_runs(values: Floats, cortex: Mask, places: Ints, lengths: Floats, sums: Floats) -> None:
    """For each run: the sum of its values, that of those in the cortex, and how many of those there are."""
    for run in range(len(places)):
        total = in_cortex = count = 0.0
        for at in range(places[run], places[run] + int(lengths[run])):
            total += values[at]
            if cortex[at]:
                in_cortex, count = in_cortex + values[at], count + 1
        sums[0, run], sums[1, run], sums[2, run] = total, in_cortex, count


def cortex_mask(labels: Ints, voxel: Floats, width: float) -> Mask:
    """The pixels that touch a wall of their cell, or whose centres lie within `width` of one.

    The image's border is no wall. The result is valid further than `cortex_margin` from the array's edges.
    """
    squares = np.full(labels.size, np.inf, np.float32)  # of the distance to a wall, in widths
    for stride, side, reach in zip(
        flat_strides(labels.shape), voxel, cortex_margin(voxel, width), strict=True
    ):
        earlier, squares = squares, squares.copy()
        for steps in range(1, reach + 1):
            to_wall = min((steps - 0.5) * side / width, 1) ** 2
            to_pixel, shift = (steps * side / width) ** 2, steps * stride
            for own, other in [(np.s_[shift:], np.s_[:-shift]), (np.s_[:-shift], np.s_[shift:])]:
                flat = labels.ravel()
                _come_nearer(flat[own], flat[other], earlier[other], to_wall, to_pixel, squares[own])
    return squares.reshape(labels.shape) <= 1


@kernel
def _come_nearer(
    own: Ints, other: Ints, onward: Floats, to_wall: float, to_pixel: float, squares: Floats
) -> None:
    """One step of a distance transform: each pixel looks at one other, in its cell or beyond the wall."""
    wall, pixel, never = np.float32(to_wall), np.float32(to_pixel), np.float32(np.inf)
    for at in range(len(own)):
        within, beyond = onward[at] + pixel, never if other[at] == OUTSIDE else wall
        squares[at] = min(squares[at], within if own[at] == other[at] else beyond)
