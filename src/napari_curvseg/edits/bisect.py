"""Cut one cell in two."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve
from skimage.segmentation import watershed

from napari_curvseg.edits.windows import Point
from napari_curvseg.engine.affinity import symmetric_matrix
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS
from napari_curvseg.engine.cut.split import best_split, normalized_cut
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window

MOST_GROUPS = 1000  # a cell of more nodes is first coarsened along the hierarchy
THRESHOLDS = 60
LEAK = 1e-9  # of the largest degree; gives a potential to parts of the cell that touch neither point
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


def _weights(segmentation: Segmentation, groups: Ints) -> sparse.csr_array:
    graph = segmentation.affinity.graph
    near = np.flatnonzero(groups.take(graph.pairs[:, 0]))
    return symmetric_matrix(groups[graph.pairs[near]], graph.sums[near, 0], groups.max() + 1)[1:, 1:]


def _potential(conductance: sparse.csr_array, first: int, second: int) -> Floats:
    """Each node's voltage with `first` held at 0 and `second` at 1."""
    laplacian = csgraph.laplacian(conductance)
    held = np.full(laplacian.shape[0], LEAK * laplacian.max() or 1)
    held[[first, second]] /= LEAK**2
    source = held * (np.arange(len(held)) == second)
    return np.asarray(spsolve(sparse.csc_array(laplacian + sparse.diags_array(held)), source))


def _best_cut_between(weights: sparse.csr_array, first: int, second: int) -> Mask:
    """The side of `second` in the best normalized cut along a line of equal potential.

    With the weights cubed, the potential falls at a contour even if a point lies close to it.
    """
    potentials = (_potential(weights.power(power), first, second) for power in (1, 3))
    shares = np.linspace(0, 1, THRESHOLDS)
    sides = np.hstack([p[:, None] > np.quantile(p, shares, method="lower") for p in potentials])
    sides[first], sides[second] = False, True
    return np.asarray(sides[:, normalized_cut(weights, sides).argmin()])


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
    weights, upper = _weights(segmentation, groups), None
    if points and all(apart) and apart[0] != apart[1]:
        upper = _best_cut_between(weights, *groups[apart] - 1)
    elif not points and (split := best_split(weights, thresholds=THRESHOLDS)):
        upper = split.side
    if upper is not None:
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
