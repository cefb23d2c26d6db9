"""From edges to the graph of intervening contours."""

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import find_borders
from napari_curvseg.engine.affinity.fragments import find_fragments
from napari_curvseg.engine.affinity.intervening import contour_links, neighbourhood, open_weights, sum_links
from napari_curvseg.engine.affinity.seeds import node_seeds, zones
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.links import ContourLinkParameters
from napari_curvseg.engine.smoothing import blur

SMOOTHING = 0.02  # diameters; evens out the crests that the fragments' borders follow
LEAST_SMOOTHING = 0.6  # pixels (σ)


def fragments_of(
    edges: Edges, diameter: float, parameters: ContourLinkParameters, seeds: Ints | None
) -> Ints:
    """The basins of the completed contours, parted by the background and the seeds."""
    spacing = edges.frame.spacing
    relief = blur(edges.completed, max(SMOOTHING * diameter, LEAST_SMOOTHING), spacing)
    return find_fragments(relief, spacing, parameters.fragment_size * diameter, zones(edges, seeds))


def contour_affinity(
    edges: Edges, diameter: float, parameters: ContourLinkParameters, seeds: Ints | None
) -> Affinity:
    """Sum the affinity of intervening contours onto the fragments."""
    spacing = edges.frame.spacing
    with step(0, 0.4, "Finding fragments"):
        fragments = fragments_of(edges, diameter, parameters, seeds)
    with step(0.4, 0.6, "Measuring borders"):
        borders = find_borders(fragments, edges.completed, spacing)
    links = contour_links(edges.completed, fragments, spacing, parameters.radius, parameters.contour_weight)
    with step(0.6, 1, "Summing affinities"):
        graph = sum_links(fragments, links, int(parameters.radius))
    degree = (
        2 * open_weights(neighbourhood(parameters.radius, len(spacing)), spacing).sum() / np.prod(spacing)
    )
    seeded = node_seeds(fragments, seeds)
    return Affinity(edges, fragments, fragments, borders, links, graph, float(degree), seeded)
