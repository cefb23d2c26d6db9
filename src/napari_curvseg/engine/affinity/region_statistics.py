"""Each fragment's statistics of colour and texture, so that merging can ask how unlike two segments are."""

from dataclasses import replace

import numpy as np

from napari_curvseg.engine.affinity import Affinity, RegionStatistics
from napari_curvseg.engine.affinity.graph import contour_affinity
from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import appearance, dot, slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs, parallel_map, spans
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.links import StatisticsParameters

LEAST_SPREAD = 0.012  # added to every feature's standard deviation
LEAST_CHANGE = 0.002  # added to the change nearby, so that all of a flat area is interior
INTERIOR_WIDTH = 2  # filter widths (σ) over which change is measured


def _interior(features: Floats, grid: Grid, width: float) -> Floats:
    """Near 1 where the look changes less than it does nearby, and near 0 on the blur between regions."""
    parts = [part for feature in features for part in slopes(grid.blur(feature, width), grid.spacing)]
    change = np.sqrt(dot(parts, parts)) * (width * grid.diameter)
    return by_slabs(
        lambda own, near: 1 / (1 + (own / (near + LEAST_CHANGE)) ** 2), change, grid.local_mean(change, 1)
    )


def _node_sums(nodes: Ints, values: Floats, count: int) -> Floats:
    def add(part: slice) -> tuple[int, Array]:
        first = nodes.ravel()[part].min()
        return first, np.bincount(nodes.ravel()[part] - first, values.ravel()[part])

    total = np.zeros(count)
    for first, sums in parallel_map(add, spans(nodes.size, 1 << 21)):
        total[first : first + len(sums)] += sums
    return total


def region_statistics(
    affinity: Affinity, diameter: float, parameters: StatisticsParameters
) -> RegionStatistics:
    """Count mainly the nodes' interiors: a sliver along a boundary then has little size and no say."""
    frame = affinity.edges.frame
    features, grid = appearance(frame, diameter, parameters)
    weights = _interior(features, grid, INTERIOR_WIDTH * parameters.width)
    unit = np.prod(frame.spacing) / diameter ** len(frame.shape)

    def total(values: Floats) -> Floats:
        return np.asarray(
            unit * _node_sums(affinity.nodes, np.ascontiguousarray(grid.repeat(values)), len(affinity.seeds))
        )

    moments = [(total(weights * f), total(weights * (f * f + LEAST_SPREAD**2))) for f in features]
    return RegionStatistics(total(weights), np.transpose(moments, (2, 0, 1)))


def affinity_with_statistics(
    edges: Edges, diameter: float, parameters: StatisticsParameters, seeds: Ints | None
) -> Affinity:
    """The affinity of intervening contours, with the nodes' statistics."""
    with step(0, 0.6):
        affinity = contour_affinity(edges, diameter, parameters, seeds)
    with step(0.6, 1, "Measuring colours"):
        return replace(affinity, statistics=region_statistics(affinity, diameter, parameters))
