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
)
from napari_curvseg.engine.affinity.friends import backprojected_kernel, best_friends
from napari_curvseg.engine.affinity.intervening import FAINTEST
from napari_curvseg.engine.affinity.nodes import basins, summed_affinity
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe

NEGLIGIBLE = 1e-3  # longer links that are weaker than this are left out of the graph
SHORT = 0


def add_graph(total: Field, field: Field, valid: Mask) -> None:
    """One term of eq. 16: each pixel's affinities as shares of their sum, its own with itself included.

    `total` has one of each two opposite offsets, and takes both directions' shares.
    """
    if not valid.all():
        for offset, weights in field.items():
            here, there = overlap(valid.shape, offset)
            weights[here] *= valid[there]
    share = 1 / sum(field.values(), np.ones(valid.shape, np.float32))
    total[0, 0] = total.get((0, 0), 0) + share
    for (y, x), weights in field.items():
        here, there = overlap(valid.shape, (y, x))
        offset, place = ((y, x), here) if (y, x) > (0, 0) else ((-y, -x), there)
        if offset not in total:
            total[offset] = np.zeros(valid.shape, np.float32)
        total[offset][place] += weights[here] * share[here]
        report(0)


def scale_affinity(edges: Edges, recipe: Recipe, seeds: Ints | None) -> Affinity:
    """Step 2 of the algorithm, and the sum of its graphs."""
    scales, radius, shape = edges.scales or (edges.completed,), int(recipe.radius), edges.frame.shape
    with step(0, 0.02, "Finding fragments"):
        fragments = basins(scales[0], edges, recipe, seeds)
    friends: Ints = np.indices(shape, np.int32)
    total = Field()
    external, votes = np.zeros((2, len(scales), *shape), np.float32)
    for scale, energy in enumerate(scales):
        start, stride = 0.8 * scale / len(scales), 2**scale
        reach = max(radius // stride**SHORT, 1) if SHORT in (0, 1) else int(radius / stride**SHORT)
        with step(start, start, f"Linking at scale {scale + 1}"):
            own = edge_kernel(energy, basins(energy, edges, recipe) if scale else fragments, recipe.sigma_ic)
            projected = backprojected_kernel(own, friends, stride) if scale else own
            add_graph(total, log_polar_field(projected, stride, reach), fragments > 0)
            external[scale] = extent = external_scale(projected, stride, reach, recipe.trivial)
            if recipe.pullback:
                pulled = pullback_kernel(projected, stride, extent)
                add_graph(total, log_polar_field(pulled, stride, reach), fragments > 0)
            forward = best_friends(log_polar_field(own, 1, radius), shape, recipe.friend_steps)
            friends = forward[:, *friends]
            np.add.at(votes[scale], tuple(friends), fragments > 0)
    for offset, weights in total.items():
        if abs(offset[0]) + abs(offset[1]) <= 1:
            np.maximum(weights, FAINTEST, out=weights)
        else:
            weights *= weights > NEGLIGIBLE

    def links(window: Window) -> Iterator[tuple[Ints, Floats]]:
        return ((np.array(offset), weights[window]) for offset, weights in total.items())

    with step(0.8, 1, "Summing affinities"):
        degree = 2 * len(scales) * (1 + recipe.pullback)
        affinity = summed_affinity(
            edges, recipe, seeds, fragments, links, abs(np.array([*total])).max(), degree
        )
    return replace(affinity, by_scale={"external scale": external, "interior-friend votes": votes})
