"""How merge costs become levels, and levels become labels."""

import numpy as np
from scipy.special import expit

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.affinity.nodes import fragment_floors
from napari_curvseg.engine.affinity.pairs import PairSums
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.adaptation import adapted_costs
from napari_curvseg.engine.cut.hierarchy import Filters, Hierarchy
from napari_curvseg.engine.cut.merge import Criterion, merge
from napari_curvseg.engine.cut.plateau import on_plateau
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.cuts import CostParameters, MergeParameters


def _volumes(affinity: Affinity, diameter: float, unseen: float) -> Floats:
    """Each node's volume. One that the image's border cuts goes on for `unseen` diameters beyond it."""
    nodes, spacing = affinity.nodes, affinity.edges.frame.spacing
    volumes = affinity.degrees / affinity.open_degree
    for axis, pitch in enumerate(spacing):
        touching = np.bincount(nodes.take([0, -1], axis).ravel(), minlength=len(volumes))
        volumes += touching * np.prod(spacing) / pitch * unseen * diameter
    return np.asarray(volumes / diameter**nodes.ndim)


def merge_hierarchy(
    affinity: Affinity, diameter: float, parameters: CostParameters, borders: Borders | None = None
) -> Hierarchy:
    """Merge the nodes, with lengths and volumes in diameters, so that a level means the same in any image.

    `borders` replaces the affinity's own, to give them other strengths.
    """
    borders, frame, nodes = borders or affinity.borders, affinity.edges.frame, affinity.nodes
    face = np.float32(diameter ** (nodes.ndim - 1))
    volumes, moments = affinity.statistics or (_volumes(affinity, diameter, parameters.unseen), None)
    merges = merge(
        PairSums(affinity.graph.pairs, affinity.graph.sums / face),
        borders._replace(length=borders.length / face),
        volumes,
        affinity.seeds,
        Criterion(
            parameters.affinity_weight,
            parameters.length_weight,
            parameters.size_weight,
            parameters.strength_weight,
            parameters.faintness_weight,
            parameters.depth_weight,
            parameters.speck_weight,
            parameters.unlikeness_weight,
            parameters.enclosure_weight,
        ),
        fragment_floors(affinity.edges.completed, nodes) if parameters.depth_weight else 0,
        moments,
    )
    costs = merges.costs - parameters.threshold
    if parameters.adaptation:
        grid = Grid.of(frame, diameter, 3)
        costs = adapted_costs(merges._replace(costs=costs), nodes, grid, parameters.adaptation)
    levels = expit(costs)
    if frame.nuclei is not None and affinity.seeds.any():  # two nuclei never share a cell
        levels = levels / 2 if parameters.nuclei_pull is None else expit(costs - parameters.nuclei_pull)
    return Hierarchy.from_merges(nodes, merges.pairs, levels, affinity.seeds)


def merge_cut(affinity: Affinity, diameter: float, parameters: MergeParameters) -> Segmentation:
    """Merge the fragments, cheapest first."""
    with step(0, 1, "Merging"):
        hierarchy = merge_hierarchy(affinity, diameter, parameters)
        hierarchy = on_plateau(hierarchy, affinity.edges.frame, diameter, parameters)
    return Segmentation(affinity, hierarchy, hierarchy.parent)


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
