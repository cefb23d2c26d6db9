"""Cut one cell in two."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy import ndimage as ndi
from skimage.segmentation import watershed

from napari_curvseg.edits.windows import Point
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window

MOST_GROUPS = 250  # a cell of more nodes is first coarsened along the hierarchy
EIGENVECTORS = 3
GLUE = 1e-9  # of the mean degree; holds a cell in several parts together for the solvers
STRAIGHTNESS = 0.02  # energy for each pixel of distance; makes a cut through a flat area straight


def _groups(segmentation: Segmentation, nodes: Ints, apart: Sequence[int]) -> Ints:
    """Number the cell's nodes from 1, in groups if there are many. The nodes `apart` stay alone."""
    hierarchy = segmentation.hierarchy
    present = np.flatnonzero(np.bincount(nodes)[1:]) + 1
    keys: Ints = present
    if len(present) > MOST_GROUPS:
        steps = min(np.sort(hierarchy.step[present])[-MOST_GROUPS], len(hierarchy.levels))
        keys = hierarchy.filtered(NO_FILTERS).table(n_segments=len(hierarchy.step) - 1 - steps)[present]
        keys = np.where(np.isin(present, apart), -present, keys)
    groups = np.zeros(len(hierarchy.step), np.int32)
    groups[present] = np.unique(keys, return_inverse=True)[1] + 1
    return groups


def _weights(segmentation: Segmentation, groups: Ints) -> Floats:
    graph, count = segmentation.affinity.graph, groups.max()
    near = np.flatnonzero(groups.take(graph.pairs[:, 0]))
    a, b = groups[graph.pairs[near]].T
    weights = np.bincount(a * (count + 1) + b, graph.sums[near, 0], (count + 1) ** 2)
    weights = weights.reshape(count + 1, -1)[1:, 1:]
    return np.asarray(weights + weights.T + GLUE * (weights.sum() or 1) / count**2)


def _sweep(weights: Floats, values: Floats) -> tuple[float, Mask]:
    """The least normalized cut that a threshold on the values gives, and its upper side."""
    order = np.argsort(values, kind="stable")
    ordered = weights[order][:, order]
    volume = np.cumsum(ordered.sum(1))
    cut = np.cumsum(np.triu(ordered, 1).sum(1) - np.tril(ordered, -1).sum(1))[:-1]
    ncut = cut / volume[:-1] + cut / (volume[-1] - volume[:-1])
    return float(ncut.min()), np.argsort(order) > ncut.argmin()


def _best_cut(weights: Floats) -> Mask:
    """Shi and Malik's two-way cut, from whichever of the first eigenvectors gives the best."""
    degrees = np.diag(weights.sum(1))
    vectors = linalg.eigh(
        degrees - weights, degrees, subset_by_index=[1, min(EIGENVECTORS, len(weights) - 1)]
    )[1]
    return min((_sweep(weights, vector) for vector in vectors.T), key=lambda found: found[0])[1]


def _best_cut_between(weights: Floats, first: int, second: int) -> Mask:
    """The best cut along the potential that rises from 0 at one node to 1 at the other."""
    laplacian = np.diag(weights.sum(1)) - weights
    free = np.setdiff1d(np.arange(len(weights)), [first, second])
    potential = np.zeros(len(weights))
    potential[free] = np.linalg.solve(laplacian[free][:, free], weights[free, second])
    potential[first], potential[second] = -1, 2
    return _sweep(weights, potential)[1]


def _far_ends(cell: Mask, spacing: Sequence[float]) -> list[Point]:
    pixels = np.argwhere(cell)
    centred = (pixels - pixels.mean(0)) * spacing
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return [tuple(pixels[along.argmin()]), tuple(pixels[along.argmax()])]


def bisect(segmentation: Segmentation, window: Window, cell: Mask, points: Sequence[Point] = ()) -> Ints:
    """Mark the two sides of the cell in a window with 1 and 2; with `points`, the first's side is 1.

    The cut runs between nodes. Where it must cross one, it follows the strongest contour in it.
    """
    if cell.sum() < 2:
        raise CurvsegError("This cell is a single pixel and cannot be split; merge or delete it.")
    edges, nodes = segmentation.affinity.edges, segmentation.affinity.nodes[window] * cell
    apart = [int(nodes[point]) for point in points]
    groups = _groups(segmentation, nodes[cell], apart)
    sides = np.zeros(cell.shape, np.int32)
    if groups.max() > 1 and (not points or (all(apart) and apart[0] != apart[1])):
        weights = _weights(segmentation, groups)
        upper = _best_cut_between(weights, *groups[apart] - 1) if points else _best_cut(weights)
        sides = np.r_[0, 1 + upper].astype(np.int32)[groups].take(nodes)
        for side in (1, 2):  # only one connected part of each side stands
            parts = ndi.label(sides == side)[0]
            main = parts[points[side - 1]] if points else np.bincount(parts[parts > 0]).argmax()
            sides[(parts > 0) & (parts != main)] = 0
    else:
        for side, point in enumerate(points or _far_ends(cell, edges.frame.spacing), 1):
            sides[point] = side
    if (cell & (sides == 0)).any():
        compactness = STRAIGHTNESS if np.count_nonzero(sides) == 2 else 0
        sides = watershed(edges.completed[window], sides, mask=cell, compactness=compactness)
        sides[cell & (sides == 0)] = 1
    return sides
