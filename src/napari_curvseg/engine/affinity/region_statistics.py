"""Each fragment's statistics of colour and texture, so that merging can ask how unlike two segments are."""

from dataclasses import replace

import numpy as np

from napari_curvseg.engine.affinity import Affinity, RegionStatistics
from napari_curvseg.engine.affinity.graph import contour_affinity
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import appearance, dot, slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs, slabs
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe.links import StatisticsParameters

LEAST_SPREAD = 0.012  # added to every feature's standard deviation
LEAST_CHANGE = 0.002  # added to the change nearby, so that all of a flat area is interior
INTERIOR_WIDTH = 2  # filter widths (σ) over which change is measured


def _interior(features: Floats, grid: Grid, width: float) -> Floats:
    """Near 1 where the look changes less than it does nearby, and near 0 on the blur between regions."""
    steps = (slopes(grid.blur(feature, width), grid.spacing) for feature in features)
    change = np.sqrt(sum(dot(parts, parts) for parts in steps)) * (width * grid.diameter)
    return by_slabs(
        lambda own, near: 1 / (1 + (own / (near + LEAST_CHANGE)) ** 2), change, grid.local_mean(change, 1)
    )


@kernel
def _add_moments(
    nodes: Ints, weights: Floats, groups: Floats, floors: Floats, volumes: Floats, moments: Floats
) -> None:
    """Add the pixels of `groups[pixel, group, feature]`, whose variances are raised by the `floors`."""
    for p in range(len(nodes)):
        node = nodes[p]
        volumes[node] += weights[p]
        for group in range(groups.shape[1]):
            for i in range(groups.shape[2]):
                weighted = np.float64(weights[p]) * groups[p, group, i]
                moments[node, group, i, 0] += weighted
                moments[node, group, i, 1 + i] += weights[p] * floors[group, i]
                for j in range(i + 1):
                    moments[node, group, i, 1 + j] += weighted * groups[p, group, j]


def region_statistics(
    affinity: Affinity, diameter: float, parameters: StatisticsParameters
) -> RegionStatistics:
    """Count mainly the nodes' interiors: a sliver along a boundary then has little size and no say."""
    frame = affinity.edges.frame
    features, grid = appearance(frame, diameter, parameters)
    weights = _interior(features, grid, INTERIOR_WIDTH * parameters.width)
    weights *= np.prod(frame.spacing) / diameter ** len(frame.shape)
    size = len(features) if parameters.joint_statistics else 1
    floors = np.square([parameters.lightness_spread, *[LEAST_SPREAD] * (len(features) - 1)]).reshape(-1, size)
    volumes = np.zeros(len(affinity.seeds))
    moments = np.zeros((len(volumes), *floors.shape, 1 + size))
    places = [np.arange(length) // factor for length, factor in zip(frame.shape, grid.factors, strict=True)]
    for part in slabs(frame.shape):
        report(part.start / frame.shape[0])
        at = np.ravel_multi_index(np.ix_(places[0][part], *places[1:]), grid.counts).ravel()
        groups = np.ascontiguousarray(features.reshape(len(features), -1).T[at]).reshape(-1, *floors.shape)
        _add_moments(affinity.nodes[part].ravel(), weights.take(at), groups, floors, volumes, moments)
    return RegionStatistics(volumes, moments)


def affinity_with_statistics(
    edges: Edges, diameter: float, parameters: StatisticsParameters, seeds: Ints | None
) -> Affinity:
    """The affinity of intervening contours, with the nodes' statistics."""
    with step(0, 0.6):
        affinity = contour_affinity(edges, diameter, parameters, seeds)
    with step(0.6, 1, "Measuring colours"):
        return replace(affinity, statistics=region_statistics(affinity, diameter, parameters))
