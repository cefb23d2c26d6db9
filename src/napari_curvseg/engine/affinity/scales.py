"""Yu's stack of graphs, two for each scale, and their sum (sections 2.4 and 2.5)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.elongated import (
    Field,
    edge_kernel,
    external_scale,
    log_polar_field,
    overlap,
    pullback_kernel,
    total_affinity,
)
from napari_curvseg.engine.affinity.friends import backprojected_kernel, best_friends
from napari_curvseg.engine.affinity.nodes import WEAKEST, basins, summed_affinity
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe.links import ScaleParameters

NEGLIGIBLE = 1e-3  # weaker links are left out of the graph, but for those between touching pixels


def add_graph(total: Field, field: Field, valid: Mask) -> None:
    """One term of eq. 16: each pixel's affinities as shares of their sum.

    `total` has one of each two opposite offsets, and takes the shares of both directions.
    """
    if not valid.all():
        for offset, weights in field.items():
            here, there = overlap(valid.shape, offset)
            weights[here] *= valid[there]
    share = 1 / total_affinity(field, valid.shape)
    total[0, 0] = total.get((0, 0), 0) + share
    for (y, x), weights in field.items():
        here, there = overlap(valid.shape, (y, x))
        offset, place = ((y, x), here) if (y, x) > (0, 0) else ((-y, -x), there)
        if offset not in total:
            total[offset] = np.zeros(valid.shape, np.float32)
        total[offset][place] += weights[here] * share[here]
        report(0)


def scale_affinity(
    edges: Edges, diameter: float, parameters: ScaleParameters, seeds: Ints | None
) -> Affinity:
    """Step 2 of the algorithm, and the sum of its graphs."""
    scales, shape, total = edges.scales or (edges.completed,), edges.frame.shape, Field()
    with step(0, 0, "Finding fragments"):
        fragments = basins(scales[0], edges, diameter, parameters, seeds)
    friends: Ints = np.indices(shape, np.int32)
    valid, (external, votes) = fragments > 0, np.zeros((2, len(scales), *shape), np.float32)
    for scale, energy in enumerate(scales):
        done, stride = 0.8 * scale / len(scales), 2**scale
        radius = max(int(parameters.radius / stride), 1)
        with step(done, done, f"Linking at scale {scale + 1}"):
            pieces = basins(energy, edges, diameter, parameters) if scale else fragments
            kernel = edge_kernel(energy, pieces, parameters.sigma_ic, 1)
            kernel = backprojected_kernel(kernel, friends, stride) if scale else kernel
            add_graph(total, log_polar_field(kernel, stride, radius), valid)
            extent = external_scale(kernel, stride, radius, parameters.trivial)
            external[scale] = extent * valid * float(stride)
            if parameters.pullback:
                kernel = pullback_kernel(kernel, stride, extent)
                add_graph(total, log_polar_field(kernel, stride, radius), valid)
            kernel = edge_kernel(energy, pieces, parameters.sigma_ic, stride)
            forward = best_friends(log_polar_field(kernel, stride, radius), shape, parameters.friend_steps)
            friends = forward[:, *friends]
            votes[scale].flat = np.bincount(np.ravel_multi_index(friends[:, valid], shape), None, valid.size)
    for (y, x), weights in total.items():
        touching = abs(y) + abs(x) <= 1
        total[y, x] = np.maximum(weights, WEAKEST) if touching else weights * (weights > NEGLIGIBLE)

    def links(window: Window) -> Iterator[tuple[Ints, Floats]]:
        return ((np.array(offset), weights[window]) for offset, weights in total.items())

    reach, degree = int(np.abs([*total]).max()), 2 * len(scales) * (1 + parameters.pullback)
    with step(0.8, 1, "Summing affinities"):
        affinity = summed_affinity(edges, parameters, seeds, fragments, links, reach, degree)
    return replace(affinity, by_scale={"external scale": external, "interior-friend votes": votes})
