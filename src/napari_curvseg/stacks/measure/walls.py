"""Sums over the walls between labels, in one block of one frame.

A wall is a staircase of pixel faces. Counting them would make a diagonal wall 41% too long, so each face
counts by the cosine between it and the wall, whose direction is found by following the staircase.
"""

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import Window, flat_strides
from napari_curvseg.stacks.measure.block import OUTSIDE, Block, Columns, grouped

PARTS = ("size", "z", "y", "x", "cos2", "sin2")
"""What a face is weighted with: its size; its size times its outward normal; and its size times the cosine
and sine of twice the normal's angle in the plane of Y and X."""
FROM_BEYOND = (1, -1, -1, -1, 1, 1)  # their signs for the cell on the other side

REACH = 6  # how far a staircase is followed, in the longest sides of a pixel
MOST_REACH = 48  # pixels
CORNER = 3  # two runs of this many faces meet at a true corner: on a slope, one of the two is a single face
SECOND_RUN = 1 / 3  # its weight. The first run alone makes balls 1% too small, and both alike 1% too large.
MOST_SLANT = 3  # a band is followed along an axis for at most this many half widths


def wall_margin(voxel: Floats, band: float | None) -> Ints:
    """How many pixels `wall_sums` needs around a block, along each axis."""
    in_band = np.ceil(MOST_SLANT * (band or 0) / 2 / voxel)
    return np.asarray(np.maximum(_reach(voxel) + CORNER, in_band + 1), np.int64)


def _reach(voxel: Floats) -> Ints:
    return np.asarray(np.minimum(REACH * voxel.max() / voxel, MOST_REACH).round(), np.int64)


def wall_sums(block: Block, band: float | None) -> Columns:
    """For each `cell` and each `other` label beside it: the `PARTS` summed over their wall, alone and times
    each layer on the cell's side of it (`i0_size`, `i0_x` and so on).

    The layers are averaged over half the `band`, or else taken from the pixels that touch the wall.
    """
    labels, strides = block.labels.ravel(), flat_strides(block.labels.shape)
    faces = [_faces(block.labels, block.core, axis) for axis in range(len(strides))]
    axis = np.repeat(np.arange(len(strides)), list(map(len, faces)))
    before = np.concatenate(faces)
    step = strides[axis]
    after = before + step
    normals = np.zeros((len(before), 3))
    _find_normals(labels, before, axis, strides, block.voxel, _reach(block.voxel), normals)

    depth = None
    if band:  # in pixels along each face's axis
        cosine = normals[np.arange(len(axis)), axis - len(strides)] / np.linalg.norm(normals, axis=1)
        depth = np.maximum(band / 2 / np.maximum(cosine, 1 / MOST_SLANT) / block.voxel[axis], 1)
    if block.slopes:  # the third part of the normal is the rise along the wall, so its length is the true one
        dy, dx = (np.mean([slope.ravel()[before], slope.ravel()[after]], 0) for slope in block.slopes)
        normals[:, 0] = dy * normals[:, 2] - dx * normals[:, 1]

    group, first, second = grouped(labels[before], labels[after])
    layers, sides = {}, [(before, -step), (after, step)]
    for n, channel in enumerate(block.channels):
        layers[f"i{n}_"] = [_band_mean(channel.ravel(), labels, at, inwards, depth) for at, inwards in sides]
    if block.completed is not None:
        layers["completed_"] = [block.completed.ravel()[before] | block.completed.ravel()[after]] * 2
    names, sums = ["", *layers], np.zeros((len(first), 1 + 2 * len(layers), len(PARTS)))
    _add_faces(group, normals, np.array(list(layers.values()), float).reshape(2 * len(layers), -1), sums)
    sums = np.concatenate([sums[:, [0, *range(1, sums.shape[1], 2)]], sums[:, ::2] * FROM_BEYOND])
    columns = [name + part for name in names for part in PARTS]
    keys = {"cell": np.concatenate([first, second]), "other": np.concatenate([second, first])}
    return keys | dict(zip(columns, sums.reshape(-1, len(columns)).T, strict=True))


def _faces(labels: Ints, core: Window, axis: int) -> Ints:
    """The flat index of the pixel before each face across an axis.

    A block owns the faces after its pixels, and those between the image's border and its pixels.
    """
    corner = [part.start - (n == axis) for n, part in enumerate(core)]
    start, stop = core[axis].start - int(labels[tuple(corner)] == OUTSIDE), core[axis].stop
    before = (*core[:axis], slice(start, stop), *core[axis + 1 :])
    after = (*core[:axis], slice(start + 1, stop + 1), *core[axis + 1 :])
    differs = np.zeros(labels.shape, bool)
    np.not_equal(labels[before], labels[after], out=differs[before])
    return np.flatnonzero(differs)


@kernel
def _find_normals(
    labels: Ints, faces: Ints, axes: Ints, strides: Ints, voxel: Floats, reach: Ints, normals: Floats
) -> None:
    """For each face, the wall's normal in Z, Y and X, with the size of the face's share of the wall."""
    first = 3 - len(strides)
    for face in range(len(faces)):
        at, axis = faces[face], axes[face]
        across, area, square = strides[axis], 1.0, 1.0
        flat = labels[at] == OUTSIDE or labels[at + across] == OUTSIDE  # the image's border
        normals[face, first + axis] = 1
        for other in range(len(strides)):
            if other != axis:
                area *= voxel[other]
            if other != axis and not flat:
                ahead, rise = _follow(labels, at, across, strides[other], reach[axis], reach[other])
                behind, fall = _follow(labels, at, across, -strides[other], reach[axis], reach[other])
                slope = (rise - fall) * voxel[axis] / ((ahead + behind) * voxel[other])
                normals[face, first + other], square = -slope, square + slope**2
        for part in range(3):
            normals[face, part] *= area / square


@kernel
def _run(labels: Ints, at: int, forwards: int, outwards: int, most: int) -> int:
    """How many faces, up to `most`, go straight on from the one between `at` and `at + outwards`."""
    own, other, count = labels[np.uint64(at)], labels[np.uint64(at + outwards)], 0
    while (
        count < most
        and labels[np.uint64(at + (count + 1) * forwards)] == own
        and labels[np.uint64(at + (count + 1) * forwards + outwards)] == other
    ):
        count += 1
    return count


@kernel
def _follow(
    labels: Ints, at: int, across: int, along: int, highest: int, furthest: int
) -> tuple[float, float]:
    """A point of the wall, in pixels along and across from the face after `at`.

    The staircase has the face's own run, a rise, and a second run. The middles of the last two lie on the
    wall, so this is a mean of those. The walk stops where the wall ends, turns back or has a true corner.
    """
    own, other = labels[np.uint64(at)], labels[np.uint64(at + across)]
    first = _run(labels, at, along, across, furthest)
    x, beyond = first + 0.5, at + (first + 1) * along
    down = labels[np.uint64(beyond)] == other
    if first == furthest or not (down or labels[np.uint64(beyond + across)] == own):
        return x, 0.0

    sign, foot = (-1, beyond - along) if down else (1, beyond + across)
    rise = 1 + _run(labels, foot, sign * across, -sign * along, highest - 1)
    if rise >= CORNER and first + 1 + _run(labels, at, -along, across, CORNER) >= CORNER:
        return x, 0.0
    y, beyond = sign * rise / 2, foot + sign * rise * across
    inwards = labels[np.uint64(beyond)] == other
    if rise >= highest or not (inwards or labels[np.uint64(beyond - sign * along)] == own):
        return x, y + SECOND_RUN * y
    if inwards == down:
        return x, y

    start = beyond + along if down else beyond - across
    second = 1 + _run(labels, start, along, across, furthest - first - 1)
    return x + SECOND_RUN * second / 2 * (rise < CORNER or second < CORNER), y + SECOND_RUN * y


def _band_mean(channel: Array, labels: Ints, at: Ints, step: Ints, depth: Floats | None) -> Array:
    """The mean of the `depth` pixels from each of `at` on, as far as they keep their label."""
    if depth is None or not len(at):
        return channel[at]
    total, count = np.zeros((2, len(at)))
    going = np.arange(len(at))
    for done in range(int(np.ceil(depth.max()))):
        going = going[depth[going] > done]
        going = going[labels[at[going] + done * step[going]] == labels[at[going]]]
        weight = np.minimum(depth[going] - done, 1)
        total[going] += weight * channel[at[going] + done * step[going]]
        count[going] += weight
    return total / count


@kernel
def _add_faces(group: Ints, normals: Floats, values: Floats, sums: Floats) -> None:
    """Add each face's `PARTS` to its group: alone, and then times each row of `values`."""
    for face in range(len(group)):
        z, y, x = normals[face, 0], normals[face, 1], normals[face, 2]
        size, row = np.sqrt(z * z + y * y + x * x), np.uint64(group[face])
        parts = (size, z, y, x, (x * x - y * y) / size, -2 * x * y / size)
        for part in range(len(parts)):
            sums[row, 0, part] += parts[part]
        for layer in range(len(values)):
            value = values[layer, face]
            for part in range(len(parts)):
                sums[row, layer + 1, part] += value * parts[part]
