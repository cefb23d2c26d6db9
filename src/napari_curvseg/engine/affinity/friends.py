"""Yu's correspondence across scales, through each pixel's best interior friend (section 2.3)."""

import numpy as np

from napari_curvseg.engine.affinity.elongated import (
    DIRECTIONS,
    Field,
    affinity_at,
    both_ways,
    overlap,
    total_affinity,
)
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.parallel import parallel_map

FURTHEST = 40  # steps; the contours between two friends further apart are looked for around their midpoint


def best_friends(field: Field, shape: tuple[int, ...], steps: int) -> Ints:
    """Eqs. 9 and 10: each pixel's coordinates after `steps` moves to its field's centre of mass."""
    total = total_affinity(field, shape)
    links = [(weights, *overlap(shape, offset)) for offset, weights in field.items()]

    def centre(coordinate: Floats) -> Floats:
        moment = coordinate.copy()
        for weights, here, there in links:
            moment[here] += weights[here] * coordinate[there]
        return moment / total

    places = list(np.indices(shape, np.float32))
    for _ in range(steps):
        places = parallel_map(centre, places)
    return np.rint(places).astype(np.int32)


def backprojected_kernel(affinities: Floats, friends: Ints, stride: int) -> Floats:
    """Eq. 12: two neighbours have the affinity of their friends under the kernel of a coarser scale.

    Two friends seldom lie on one ray. They take the ray of the nearest direction through their midpoint.
    """
    shape = friends.shape[1:]

    def project(direction: Ints) -> Floats:
        here, there = overlap(shape, stride * direction)
        first, second = friends[:, *here].reshape(2, -1), friends[:, *there].reshape(2, -1)
        apart = (second - first).astype(np.float32)
        nearest = np.rint(np.arctan2(*apart) * (4 / np.pi)).astype(np.int8) & 3
        found, kernel = np.empty(len(nearest), np.float32), np.ones(shape, np.float32)
        for index, ray in enumerate(DIRECTIONS[:4].astype(np.int32)):
            chosen = np.flatnonzero(nearest == index)
            lengths = (
                np.rint(abs(ray @ apart.take(chosen, 1)) / (ray @ ray)).clip(max=FURTHEST).astype(np.uint8)
            )
            starts = (first.take(chosen, 1) + second.take(chosen, 1) - ray[:, None] * lengths) >> 1
            flat = np.ravel_multi_index(tuple(starts), shape, "clip")
            found[chosen] = affinity_at(affinities[index], ray, flat, lengths)
        kernel[here] = found.reshape(kernel[here].shape)
        return kernel

    return both_ways(parallel_map(project, DIRECTIONS[:4]), stride)
