"""Sums over the pixels of each label, in one block of one frame."""

from itertools import combinations_with_replacement

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import flat_strides
from napari_curvseg.engine.windows import widened, within
from napari_curvseg.stacks.measure.block import OUTSIDE, Block, Columns, grouped

CACHED = 2048  # pixels that are worked on together, so that they stay in the processor's cache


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

    near = widened(core, cortex_margin(block.voxel, cortex_width), block.labels.shape)
    cortex = cortex_mask(np.ascontiguousarray(block.labels[near]), block.voxel, cortex_width)
    cortex = cortex[within(core, near)].ravel()

    def along_runs(values: Array) -> Floats:
        sums = np.zeros((3, len(starts)))
        exact = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
        _add_runs(values[core].astype(exact, order="C").ravel(), cortex, starts, length, sums)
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

    nuclei = np.zeros(len(starts), np.int32) if block.nuclei is None else block.nuclei[core][first]
    group, cell, nucleus = grouped(labels[first], nuclei)
    return {"cell": cell, "nucleus": nucleus} | {
        name: np.bincount(group, runs) for name, runs in sums.items()
    }


@kernel
def _add_runs(values: Array, cortex: Mask, places: Ints, lengths: Floats, sums: Floats) -> None:
    """For each run: the sum of its values, that of those in the cortex, and how many of those there are."""
    for run in range(len(places)):
        total, in_cortex, count = 0.0, 0.0, 0
        for at in range(np.uint64(places[run]), np.uint64(places[run] + lengths[run])):
            total += values[at]
            in_cortex += values[at] if cortex[at] else 0
            count += cortex[at]
        sums[0, run], sums[1, run], sums[2, run] = total, in_cortex, count


def cortex_mask(labels: Ints, voxel: Floats, width: float) -> Mask:
    """The pixels that touch a wall of their cell, or whose centres lie within `width` of one.

    The image's border is no wall. The result is valid further than `cortex_margin` from the array's edges.
    """
    squares = np.full(labels.size, np.inf, np.float32)  # of the distance to a wall, in widths
    earlier, reaches = np.empty_like(squares), cortex_margin(voxel, width)
    for stride, side, reach in zip(flat_strides(labels.shape), voxel, reaches, strict=True):
        earlier, squares = squares, earlier
        _come_nearer(labels.ravel(), earlier, stride, reach, side / width, squares)
    return squares.reshape(labels.shape) <= 1


@kernel
def _come_nearer(
    labels: Ints, earlier: Floats, stride: int, reach: int, side: float, squares: Floats
) -> None:
    """One axis of a distance transform: each pixel looks at those near it, in its cell or beyond the wall."""
    for start in range(0, len(labels), CACHED):
        stop = min(start + CACHED, len(labels))
        for at in range(np.uint64(start), np.uint64(stop)):
            squares[at] = earlier[at]
        for steps in range(-reach, reach + 1):
            wall = np.float32(min((abs(steps) - 0.5) * side, 1) ** 2)
            pixel, shift = np.float32((steps * side) ** 2), steps * stride
            low, high = max(start, -shift), min(stop, len(labels) - shift)
            own, other = labels[low:high], labels[low + shift : high + shift]
            onward, nearest = earlier[low + shift : high + shift], squares[low:high]
            for n in range(high - low if steps else 0):
                within, beyond = onward[n] + pixel, np.float32(np.inf) if other[n] == OUTSIDE else wall
                nearest[n] = min(nearest[n], within if own[n] == other[n] else beyond)
