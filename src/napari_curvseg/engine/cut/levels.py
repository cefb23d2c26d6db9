"""How merge costs become levels, and levels become labels."""

import numpy as np
from scipy.special import expit

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.affinity.pairs import PairSums
from napari_curvseg.engine.cut.hierarchy import Filters, Hierarchy
from napari_curvseg.engine.cut.merge import Criterion, merge
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.recipe import Recipe


def merge_hierarchy(affinity: Affinity, recipe: Recipe, borders: Borders | None = None) -> Hierarchy:
    """Merge the nodes, with lengths and volumes in diameters, so that a level means the same in any image.

    `borders` replaces the affinity's own, to give them other strengths.
    """
    borders = borders or affinity.borders
    diameter, ndim = recipe.diameter_in_pixels(affinity.edges.frame.pixel_size), affinity.nodes.ndim
    face = np.float32(diameter ** (ndim - 1))
    pairs, costs = merge(
        PairSums(affinity.graph.pairs, affinity.graph.sums / face),
        borders._replace(length=borders.length / face),
        affinity.degrees / (affinity.open_degree * diameter**ndim),
        affinity.seeds,
        Criterion(1, recipe.length_weight, recipe.size_weight, recipe.strength_weight),
    )
    return Hierarchy.from_merges(affinity.nodes, pairs, expit(costs - recipe.threshold), affinity.seeds)


def size_filters(frame: Frame, recipe: Recipe) -> Filters:
    """The recipe's filters, in the frame's pixels."""
    ndim = len(frame.shape)

    def pixels(diameter: float) -> float:
        ball = np.pi / (2 * ndim) * recipe.pixels(diameter, frame.pixel_size) ** ndim
        return float(ball / np.prod(frame.spacing))

    smallest = pixels(recipe.min_diameter) if recipe.min_diameter else 0
    return Filters(
        smallest, pixels(recipe.max_diameter) if recipe.max_diameter else np.inf, recipe.drop_border
    )
