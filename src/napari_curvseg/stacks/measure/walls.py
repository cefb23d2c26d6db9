"""Sums over the walls between labels, in one block of one frame.

A wall is a staircase of pixel faces. Counting them would make a diagonal wall 41% too long, so each face
counts by the cosine between it and the wall, whose direction is found by following the staircase.
"""

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.parallel import Window, flat_strides, kernel
from napari_curvseg.stacks.measure.block import OUTSIDE, Block, Columns, grouped

PARTS = ("size", "z", "y", "x", "cos2", "sin2")
"""What a face is weighted with: its size; its size times its outward normal; and its size times the cosine
and sine of twice the normal's angle in the plane of Y and X."""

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
    after = before + strides[axis]
    normals = np.zeros((len(before), 3))
    _find_normals(labels, before, axis, strides, block.voxel, _reach(block.voxel), normals)

    depth = None
    if band:  # in pixels along each face's axis
        cosine = normals[np.arange(len(axis)), axis - len(strides)] / np.linalg.norm(normals, axis=1)
        depth = np.maximum(band / 2 / np.maximum(cosine, 1 / MOST_SLANT) / block.voxel[axis], 1)
    if block.slopes:  # the third part of the normal is the rise along the wall, so its length is the true one
        dy, dx = (np.mean([slope.ravel()[before], slope.ravel()[after]], 0) for slope in block.slopes)
        normals[:, 0] = dy * normals[:, 2] - dx * normals[:, 1]

    names = ["", *(f"i{n}_" for n in range(len(block.channels)))]
    values = np.ones((2, len(names) + (block.completed is not None), len(before)))
    for side, (at, inwards) in enumerate([(before, -strides[axis]), (after, strides[axis])]):
        for index, channel in enumerate(block.channels, 1):
            values[side, index] = _band_mean(channel.ravel(), labels, at, inwards, depth)
    if block.completed is not None:
        names.append("completed_")
        values[:, -1] = block.completed.ravel()[before] | block.completed.ravel()[after]

    group, first, second = grouped(labels[before], labels[after])
    sums = np.zeros((2, len(first), len(names), len(PARTS)))
    _add_faces(group, normals, values, sums)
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
        normals[face, first + axis] = 1
        for other in range(len(strides)):
            if other != axis:
                along = strides[other]
                ahead, rise = _follow(labels, at, across, along, reach[axis], reach[other])
                behind, fall = _follow(labels, at, across, -along, reach[axis], reach[other])
                slope = (rise - fall) * voxel[axis] / ((ahead + behind) * voxel[other])
                normals[face, first + other] = -slope
                area, square = area * voxel[other], square + slope**2
        for part in range(3):
            normals[face, part] *= area / square


@kernel
def _follow(
    labels: Ints, at: int, across: int, along: int, highest: int, furthest: int
) -> tuple[float, float]:
    """A point of the wall, in pixels along and across from the face after `at`.

    The middles of a staircase's runs lie on the wall, so this is a mean of those of the next two runs.
    The walk ends early where the wall ends, turns back or has a true corner.
    """
    own, other = labels[at], labels[at + across]
    run, earlier, turns = 1, 0, 0
    while run < CORNER and labels[at - run * along] == own and labels[at - run * along + across] == other:
        run += 1
    outwards, forwards = across, along
    x, y = 0.5, 0.0  # the end of the face in hand
    start_x = start_y = first_x = first_y = 0.0  # where its run began; the middle of the first run
    while True:
        ahead, beside = labels[at + forwards], labels[at + forwards + outwards]
        straight = ahead == own and beside == other
        corner = run >= CORNER and earlier >= CORNER
        ended = not (straight or ahead == other or beside == own) or x > furthest or abs(y) >= highest
        middle_x, middle_y = (x + start_x) / 2, (y + start_y) / 2
        if turns == 1:
            first_x, first_y = middle_x, middle_y
        if turns == 0 and ended:
            return x, y
        if turns == 1 and corner:
            return start_x, start_y
        if corner or ended or (turns == 2 and not straight):
            last_x, last_y = (start_x, start_y) if corner else (x, y) if turns == 1 else (middle_x, middle_y)
            return first_x + SECOND_RUN * (last_x - first_x), first_y + SECOND_RUN * (last_y - first_y)
        if straight:
            at += forwards
        else:
            if ahead == other:
                outwards, forwards = forwards, -outwards
            else:
                at, outwards, forwards = at + forwards + outwards, -forwards, outwards
            if forwards == -along:
                return first_x, first_y
            turns, earlier, run, start_x, start_y = turns + 1, run, 0, x, y
        run += 1
        x += forwards == along
        y += int(forwards == across) - int(forwards == -across)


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
    """Add each face's values, on either side of it, times the `PARTS` to its group."""
    for face in range(len(group)):
        z, y, x = normals[face, 0], normals[face, 1], normals[face, 2]
        size = np.sqrt(z * z + y * y + x * x)
        for side in range(2):
            out = 1.0 - 2 * side
            parts = (size, out * z, out * y, out * x, (x * x - y * y) / size, -2 * x * y / size)
            for layer in range(values.shape[1]):
                for part in range(len(parts)):
                    sums[side, group[face], layer, part] += values[side, layer, face] * parts[part]
