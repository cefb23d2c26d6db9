"""The nodes of the papers' graphs: fragments, or single pixels."""

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import find_borders
from napari_curvseg.engine.affinity.fragments import find_fragments
from napari_curvseg.engine.affinity.intervening import Links, sum_links
from napari_curvseg.engine.affinity.seeds import node_seeds, zones
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.parallel import quietly, spans
from napari_curvseg.engine.recipe.links import NodeParameters
from napari_curvseg.engine.smoothing import blur

SMOOTHING = 0.7  # pixels
WEAKEST = 1e-6  # link between touching pixels; the eigensolver cannot rank cuts that are far cheaper


def basins(
    relief: Floats, edges: Edges, diameter: float, parameters: NodeParameters, seeds: Ints | None = None
) -> Ints:
    """The fragments of a relief, parted by the background and the seeds."""
    frame = edges.frame
    pitch = parameters.fragment_size * diameter
    return find_fragments(blur(relief, SMOOTHING), frame.spacing, pitch, zones(edges, seeds))


@kernel
def _lower(floors: Floats, fragments: Ints, energy: Floats) -> None:
    for p in range(len(fragments)):
        if energy[p] < floors[np.uint32(fragments[p])]:
            floors[np.uint32(fragments[p])] = energy[p]


def fragment_floors(energy: Floats, fragments: Ints) -> Floats:
    """The least energy in each fragment."""
    count, ids, values = fragments.max() + 1, fragments.ravel(), energy.ravel()

    def floors_in(half: slice) -> Floats:
        _lower(floors := np.full(count, np.inf, np.float32), ids[half], values[half])
        return floors

    return np.asarray(np.min(quietly(floors_in, spans(ids.size, ids.size // 2 + 1)), 0))


def summed_affinity(
    edges: Edges,
    parameters: NodeParameters,
    seeds: Ints | None,
    fragments: Ints,
    links: Links,
    reach: int,
    degree: float,
) -> Affinity:
    """Sum the links onto the chosen nodes. A pixel far from any contour has this `degree`."""
    nodes, spacing = fragments, edges.frame.spacing
    if parameters.nodes == "pixels":
        nodes = np.cumsum(fragments > 0, dtype=np.int32).reshape(fragments.shape) * (fragments > 0)
    borders, graph = find_borders(nodes, edges.completed, spacing), sum_links(nodes, links, reach)
    degree /= float(np.prod(spacing))
    return Affinity(edges, fragments, nodes, borders, links, graph, degree, node_seeds(nodes, seeds))
