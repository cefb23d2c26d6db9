"""Let the threshold follow the local size of the cells.

The normalized cut favours segments of the recipe's diameter. Where the cells are larger, the merges near
the threshold remove only weak borders. Where they are smaller, they remove strong ones, and many. So each
cost rises with the strength of those borders nearby.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut.merge import Merges, nest
from napari_curvseg.engine.edges.brightness import NEIGHBOURHOOD
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import in_background

# Fitted to labelled images:
NEAR = 0.27  # how far from the threshold a merge's cost still counts
PRIOR = 0.4  # merges in a square diameter that vote for no rise
CLEAR = 0.78  # where the last borders to go are weaker than this, all count for more
FAINT_GAIN = 1.35  # how much more, for each unit of energy that they lack
CLEAR_PRIOR = 0.08  # merges in a square diameter that vote for clear borders
LATE = 0.85  # merges count among the last from this far below the threshold
STRONGEST = 2.5  # a border's energy counts up to this


@kernel
def _midpoints(pairs: Ints, places: Ints, counts: Ints, middles: Ints) -> None:
    """Each merge's place, midway between its segments' centroids, since a root node is arbitrary."""
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        for axis in range(places.shape[1]):
            middles[k, axis] = (places[a, axis] // counts[a] + places[b, axis] // counts[b]) // 2
            places[a, axis] += places[b, axis]
        counts[a] += counts[b]


def _first_pixels(nodes: Ints) -> Ints:
    highest = np.maximum.accumulate(nodes.ravel())
    return np.searchsorted(highest, np.arange(highest[-1] + 1, dtype=highest.dtype))


def adapted_costs(merges: Merges, nodes: Ints, grid: Grid, gain: float) -> Floats:
    """Raise the costs, which are relative to the threshold, by `gain` times that local strength."""
    firsts = in_background(_first_pixels, nodes)
    places = np.stack(np.unravel_index(firsts, nodes.shape), 1)
    middles = np.empty((len(merges.pairs), nodes.ndim), np.int64)
    in_background(_midpoints, merges.pairs, places, np.ones(len(firsts), np.int64), middles)
    cells = np.ravel_multi_index(tuple((middles // grid.factors).T), grid.counts)

    def density(values: Floats) -> Floats:
        sums = np.bincount(cells, values, np.prod(grid.counts)).reshape(grid.counts).astype(np.float32)
        per_diameter = grid.diameter**nodes.ndim / np.prod(grid.spacing)
        return np.asarray(grid.blur(sums, NEIGHBOURHOOD[nodes.ndim]).ravel()[cells] * per_diameter)

    votes = np.exp(-0.5 * (merges.costs / NEAR) ** 2)
    strengths, late = np.minimum(merges.strengths, STRONGEST), np.clip(merges.costs + LATE, 0, 1)
    typical = (density(late * strengths) + CLEAR_PRIOR * CLEAR) / (density(late) + CLEAR_PRIOR)
    strengths += FAINT_GAIN * np.maximum(CLEAR - typical, 0)
    costs = merges.costs + gain * density(votes * strengths) / (density(votes) + PRIOR)
    in_background(nest, merges.pairs, costs, np.full(len(firsts), -np.inf))
    return np.asarray(costs)
