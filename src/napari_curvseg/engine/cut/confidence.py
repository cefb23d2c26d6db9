"""How likely each cell is to be right, from how clearly its contours set it apart."""

import numpy as np
from scipy.special import expit

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS, Hierarchy
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.impression import impression
from napari_curvseg.engine.network.layers import UNKNOWN
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.parallel import flat_strides, parallel_map, spans
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe

DOUBTFUL = 0.5  # below this confidence, most cells are probably wrong
NARROW, GIANT = 0.7, 8  # diameters
FOR_CELLS = "network", "both", "contours", "nuclei"  # edge methods
STRONGEST = 1.5  # energy; a drawn wall counts as no more
FLOOR = 0.01  # energy, below which the log of a cell's least levels off
PART = 1 << 21  # pixels that one core tallies at a time

# For each edge method, a logistic regression on `cell_features`, from `benchmarks/fitting.py confidence`
WEIGHTS = {
    "network": (-5.43, 8.2, -4.36, -5.83, -0.29),
    "both": (-6.05, 7.78, -6.95, -4.79, -0.67),
    "contours": (-0.09, 11.58, -8.07, -12.39, 0.55),
    "nuclei": (-5.75, 4.51, -2.72, -2.7, -1.76),
    "regions": (-7.55, 8.66, -3.51, -1.73, -0.53),
    "propagation": (4.67, -6.76, -5.11, -1.04, 1.01),
    "pyramid": (-5.7, 2.18, -3.67, 7.73, -0.28),
}


@kernel
def _tally(
    nodes: Ints, table: Ints, energy: Floats, strides: Ints, start: int, stop: int, sums: Floats
) -> None:
    """Each segment's sums: its outline's length, energy and its square; its area, energy and least energy."""
    for p in range(start, min(stop, len(nodes) - strides[0])):
        own, value = table[nodes[p]], min(energy[p], STRONGEST)
        sums[own, 3] += 1
        sums[own, 4] += value
        sums[own, 5] = min(sums[own, 5], value)
        for stride in strides:
            other = table[nodes[p + stride]]
            if other != own and (stride > 1 or (p + 1) % strides[-2]):  # not from a row's end to the next
                crest = min(max(value, energy[p + stride]), STRONGEST)
                for side in (own, other):
                    sums[side, 0] += 1
                    sums[side, 1] += crest
                    sums[side, 2] += crest * crest


def cell_features(affinity: Affinity, table: Ints) -> Floats:
    """For each label from 0 on: 1, its outline's mean energy and spread, and its own mean and log least."""
    nodes, energy = affinity.nodes.ravel(), affinity.edges.completed.ravel()

    def tally(part: slice) -> Floats:
        sums = np.tile([0, 0, 0, 0, 0, STRONGEST], (table.max() + 1, 1))
        _tally(nodes, table, energy, flat_strides(affinity.nodes.shape), part.start, part.stop, sums)
        return sums

    with step(0, 0):
        parts = np.array(parallel_map(tally, spans(len(nodes), max(PART, len(nodes) // 8))))
    length, crest, squares, area, total, _ = parts.sum(0).T
    outline = crest / np.maximum(length, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(length, 1) - outline**2, 0))
    least = np.log(parts[..., 5].min(0).clip(0) + FLOOR)
    return np.stack([np.ones(len(area)), outline, spread, total / np.maximum(area, 1), least], 1)


def _chance_of_no_cells(frame: Frame) -> float:
    plane = frame.pixels if len(frame.shape) == 2 else frame.pixels[:, frame.shape[0] // 2]
    middle = Frame(plane, frame.limits, frame.spacing[-2:], frame.rgb)
    return float(impression(Shown.of(middle)).kinds[UNKNOWN])


def node_confidence(affinity: Affinity, hierarchy: Hierarchy) -> Floats:
    """For each node, the chance that its segment at the middle level is a right one.

    Where nothing was found, the background has the chance that there was nothing to find.
    """
    if not affinity.n_nodes:
        return np.full(1, _chance_of_no_cells(affinity.edges.frame), np.float32)
    table, weights = hierarchy.filtered(NO_FILTERS).table(), WEIGHTS[affinity.edges.recipe.edge_method]
    return np.asarray(expit(cell_features(affinity, table) @ weights), np.float32)[table]


def cell_confidence(confidence: Floats, table: Ints, sizes: Ints) -> Floats:
    """Each label's mean over its pixels, from label 0 on."""
    return np.asarray(np.bincount(table, confidence * sizes) / np.maximum(np.bincount(table, sizes), 1))


def overall_confidence(confidence: Floats, table: Ints, sizes: Ints) -> float:
    """The mean over the cells. Without any, it is the confidence that there are none."""
    cells = cell_confidence(confidence, table, sizes)
    return float(cells[1:].mean() if len(cells) > 1 else confidence[0])


def plausibility(table: Ints, sizes: Ints, cell: float, ndim: int) -> float:
    """From 0 to 1: how well the segments' sizes suit a `cell` of so many pixels.

    Where most are far narrower, the network has seen them too coarsely, and merged or missed others.
    Giants are background that was taken for cells, and a mean counts each only once.
    """
    widths = (np.bincount(table, sizes)[1:] / cell) ** (1 / ndim)
    if not len(widths):
        return 1.0
    in_giants = np.average(widths > GIANT, weights=widths**ndim)
    return float(min(np.median(widths) / NARROW, 1) * (1 - in_giants**2))


def advice(confidence: float, count: int, recipe: Recipe) -> str:
    """What to try where a result for cells is probably wrong. Photographs have no one right answer."""
    if confidence >= DOUBTFUL or recipe.edge_method not in FOR_CELLS:
        return ""
    problem = "Many cells are probably wrong" if count else "No cell was found, though there seem to be some"
    return (
        f"{problem} (confidence {confidence:.2f}). Check that the image shows {recipe.preset}, with"
        f" cells about {recipe.diameter:.3g} {recipe.diameter_unit} wide; or correct twenty cells, and tune."
    )
