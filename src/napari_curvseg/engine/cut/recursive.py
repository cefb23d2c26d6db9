"""Leung and Malik's recursive two-way cuts (section 4.1)."""

import heapq

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import Hierarchy
from napari_curvseg.engine.cut.merge import Criterion, merge
from napari_curvseg.engine.cut.solver import Spectrum
from napari_curvseg.engine.cut.split import best_split
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe.cuts import RecursiveParameters

MIDDLE = 0.006  # the cut value at level 0.5
SPREAD = 2.0  # levels 0.25 and 0.75 lie 3 ** SPREAD times above and below that value
SHOWN = 12  # cuts whose eigenvectors are kept


def level_of(value: Floats | float) -> Floats:
    """The level above which a cut of this value is undone. It falls as the value grows."""
    return np.asarray(expit(np.log(MIDDLE / np.maximum(value, 1e-30)) / SPREAD))


def cut_sequence(
    affinity: Affinity, parameters: RecursiveParameters
) -> list[tuple[Ints, Mask, float, Floats]]:
    """Each cut's nodes, side, value and eigenvector. The segment with the lowest value is cut next."""
    waiting: list[tuple[float, int, Ints, Mask, Floats]] = []

    def propose(nodes: Ints) -> None:
        weights, touching = (matrix[nodes][:, nodes] for matrix in (affinity.weights, affinity.touching))
        with step(0, 0):
            split = best_split(weights, touching, thresholds=parameters.thresholds)
        if split and split.value <= parameters.worst_cut:
            heapq.heappush(waiting, (split.value, nodes[0], nodes, split.side, split.vector))

    islands = connected_components(affinity.touching, directed=False)[1]
    sizes = np.bincount(islands)
    for island in np.argsort(-sizes, kind="stable")[: min(parameters.most_cuts, np.count_nonzero(sizes > 1))]:
        propose(np.flatnonzero(islands == island))
    cuts: list[tuple[Ints, Mask, float, Floats]] = []
    while waiting and len(cuts) < parameters.most_cuts:
        value, _, nodes, side, vector = heapq.heappop(waiting)
        cuts.append((nodes, side, value, vector))
        propose(nodes[side])
        propose(nodes[~side])
        report(len(cuts) / parameters.most_cuts)
    return cuts


def recursive_cut(affinity: Affinity, diameter: float, parameters: RecursiveParameters) -> Segmentation:
    """The sequence of cuts as a hierarchy. Below the last, merging by the same criterion completes it."""
    with step(0, 0.9, "Cutting"):
        cuts = cut_sequence(affinity, parameters)
    borders, size = affinity.borders, affinity.n_nodes + 1
    cut_by, vectors = np.full(len(borders.pairs), -1), np.zeros((size, min(len(cuts), SHOWN)))
    for index, (nodes, side, _, vector) in enumerate(cuts):
        signs = np.zeros(size, np.int8)
        signs[nodes] = 2 * side - 1
        cut_by[signs[borders.pairs[:, 0]] * signs[borders.pairs[:, 1]] < 0] = index
        if index < SHOWN and vector.size:
            vectors[nodes, index] = vector[:, 0]
    values = np.array([value for _, _, value, _ in cuts])
    with step(0.9, 1, "Merging"):
        inner = borders._replace(length=borders.length * (cut_by < 0))
        pairs, costs, _ = merge(affinity.graph, inner, affinity.degrees, affinity.seeds, Criterion())
    undone = np.argsort(-cut_by, kind="stable")[: np.count_nonzero(cut_by >= 0)]
    worst = np.r_[
        np.maximum(np.exp(-costs), values.max(initial=0)), np.maximum.accumulate(values)[cut_by[undone]]
    ]
    pairs = np.concatenate([pairs, borders.pairs[undone]])
    hierarchy = Hierarchy.from_merges(affinity.nodes, pairs, level_of(worst), affinity.seeds)
    spectrum = Spectrum(values[:SHOWN], vectors, np.zeros(size, int))
    return Segmentation(affinity, hierarchy, hierarchy.parent, spectrum)
