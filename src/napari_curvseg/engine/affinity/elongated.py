"""Yu's elongated intervening contours (section 2.2).

A kernel holds, for each of the eight DIRECTIONS, each pixel's affinity with its neighbour `stride` away.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from napari_curvseg.engine.affinity.intervening import intervening_contour
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import Window, parallel_map

DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])

Field = dict[tuple[int, int], Floats]
"""For each offset, every pixel's affinity with the pixel at that offset; 0 where that lies outside."""


def overlap(shape: tuple[int, ...], offset: Ints | tuple[int, int]) -> tuple[Window, Window]:
    """The pixels that have another at `offset`, and those others."""
    here, there = (
        tuple(
            slice(max(-sign * o, 0), max(n - max(sign * o, 0), 0)) for n, o in zip(shape, offset, strict=True)
        )
        for sign in (1, -1)
    )
    return here, there


def both_ways(forward: list[Floats], stride: int) -> Floats:
    """A symmetric kernel from its first four directions. Nothing intervenes beyond the image."""
    full = np.ones((8, *forward[0].shape), np.float32)
    for index, affinity in enumerate(forward):
        here, there = overlap(affinity.shape, stride * DIRECTIONS[index])
        full[index][here] = full[index + 4][there] = affinity[here]
    return full


def edge_kernel(edges: Floats, fragments: Ints, sigma: float, stride: int) -> Floats:
    """Eq. 3, with the energy (the square of `edges`) counted only between two of its basins."""
    energy, fragments = np.pad(edges**2, stride), np.pad(fragments, stride)
    contours = [
        intervening_contour(energy, fragments, [stride] * 2, stride * offset) for offset in DIRECTIONS[:4]
    ]
    return both_ways([np.exp(np.maximum(-contour / sigma, -30)) for contour in contours], stride)


@kernel
def _lengthen(affinity: Floats, dy: int, dx: int, longer: Floats) -> None:
    height = len(affinity)
    for y in range(height):
        longer[y] = 1
        for k in range(6):
            along, aside = k // 3, k % 3 - 1
            row, shift = y + along * dy + aside * dx, along * dx - aside * dy
            if 0 <= row < height:
                target, source = longer[y, max(-shift, 0) :], affinity[row, max(shift, 0) :]
                for x in range(min(len(target), len(source))):
                    target[x] = min(target[x], source[x])


def elongated_affinities(affinity: Floats, offset: Ints) -> Iterator[Floats]:
    """Eqs. 4 to 6 along one direction: A_EIC(p, p + n × offset) for n = 1, 2, and so on.

    That is the kernel's minimum over a rectangle n long and 2n - 1 wide, which grows a step at a time.
    """
    while True:
        yield affinity
        shorter, affinity = affinity, np.empty_like(affinity)
        _lengthen(shorter, int(offset[0]), int(offset[1]), affinity)


def log_polar_field(affinities: Floats, stride: int, radius: int) -> Field:
    """A_EIC for the neighbours 1, 2, 4, ... and `radius` strides away in each direction (figure 8)."""

    def ray(index: int) -> Field:
        field, offset = {}, stride * DIRECTIONS[index]
        for n, affinity in enumerate(islice(elongated_affinities(affinities[index], offset), radius), 1):
            inside = overlap(affinity.shape, n * offset)[0]
            if not affinity[inside].size:
                break
            if n == radius or n.bit_count() == 1:
                field[int(n * offset[0]), int(n * offset[1])] = weights = np.zeros_like(affinity)
                weights[inside] = affinity[inside]
        return field

    return {offset: weights for part in parallel_map(ray, range(8)) for offset, weights in part.items()}


def total_affinity(field: Field, shape: tuple[int, ...]) -> Floats:
    """Each pixel's degree. It has affinity 1 with itself."""
    total = np.ones(shape, np.float32)
    for weights in field.values():
        total += weights
    return total


def external_scale(affinities: Floats, stride: int, radius: int, trivial: float) -> Ints:
    """Eq. 7: the number of strides beyond which all of a pixel's affinities are trivial; at least 1."""

    def reach(index: int) -> Ints:
        count, offset = np.zeros(affinities.shape[1:], np.uint8), stride * DIRECTIONS[index]
        for n, affinity in enumerate(islice(elongated_affinities(affinities[index], offset), radius), 1):
            inside = overlap(affinity.shape, n * offset)[0]
            count[inside] += (affinity[inside] >= trivial).view(np.uint8)
        return count

    return np.asarray(np.max(parallel_map(reach, range(8)), 0, initial=1))


def affinity_at(affinity: Floats, offset: Ints, starts: Ints, lengths: Ints) -> Floats:
    """A_EIC from each of the flat indices `starts`, over its own number of offsets; 1 for none."""
    found, order = np.ones(len(starts), np.float32), np.argsort(lengths, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(lengths))[:-1])
    for group, longer in zip(groups[1:], elongated_affinities(affinity, offset), strict=False):
        found[group] = longer.take(starts[group])
    return found


def pullback_kernel(affinities: Floats, stride: int, scale: Ints) -> Floats:
    """Eq. 8: each pixel's affinities at its external scale, in place of those with its neighbours."""
    pixels = np.arange(scale.size)

    def pull(index: int) -> Floats:
        return affinity_at(affinities[index], stride * DIRECTIONS[index], pixels, scale.ravel())

    return np.reshape(parallel_map(pull, range(8)), affinities.shape)
