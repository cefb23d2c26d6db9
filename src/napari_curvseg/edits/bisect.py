"""Cut one cell in two."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve
from skimage.segmentation import watershed

from napari_curvseg.engine.affinity import symmetric_matrix
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS
from napari_curvseg.engine.cut.split import best_split, normalized_cut
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import Point, between, shape_of, widened, within
from napari_curvseg.stacks.layout import Index
from napari_curvseg.stacks.result import Result

MOST_GROUPS = 1000  # a cell of more nodes is first coarsened along the hierarchy
THRESHOLDS = 60
LEAK = 1e-9  # of the largest degree; gives a potential to parts of the cell that touch neither point
REACH = 2  # diameters around two points that share a node, in which a contour between them is sought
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
    held = np.full(laplacian.shape[0], LEAK * laplacian.max() or 1.0)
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


def _along_contours(segmentation: Segmentation, window: Window, cell: Mask, points: Sequence[Point]) -> Mask:
    """The second point's side of the strongest contour between two points, looking only near them."""
    edges = segmentation.affinity.edges
    reach = REACH * segmentation.recipe.diameter_in_pixels(edges.frame.pixel_size)
    near = widened(between(np.min(points, 0), np.max(points, 0) + 1), reach, cell.shape)
    sides = np.zeros(cell.shape, np.int32)
    sides[points[0]], sides[points[1]] = 1, 2
    energy = edges.completed[window][near]
    sides[near] = watershed(energy, sides[near], mask=cell[near], compactness=STRAIGHTNESS)
    return np.asarray(sides == 2)


def _main_part(area: Mask, point: Point | None) -> Mask:
    """The connected part that holds the point, or else the largest."""
    parts, count = ndi.label(area)
    if count == 1:
        return area
    return np.asarray(parts == (parts[point] if point else np.bincount(parts[area]).argmax()))


def _stages(result: Result, index: Index, window: Window, cell: Mask) -> tuple[Segmentation, Window]:
    """Stages that cover a cell, and where its window lies in them."""
    if result.kept:
        return result.kept[result.number(index)], window
    wide = result.context(window)
    labels = np.zeros(shape_of(wide), bool)
    labels[within(window, wide)] = cell
    return result.stages(index, wide, labels), within(window, wide)


def bisect(result: Result, index: Index, window: Window, cell: Mask, points: Sequence[Point] = ()) -> Mask:
    """One side of the cell in a window; with two `points`, the second's. A connected cell's sides are too.

    The cut runs between nodes, unless both points or the whole cell lie in one.
    """
    if cell.sum() < 2:
        raise CurvsegError("This cell is a single pixel and cannot be split; merge or delete it.")
    segmentation, window = _stages(result, index, window, cell)
    nodes = segmentation.affinity.nodes[window] * cell
    apart = [int(nodes[point]) for point in points]
    groups = _groups(segmentation, nodes[cell], apart)
    weights = _weights(segmentation, groups)
    if points and all(apart) and apart[0] != apart[1]:
        side = np.r_[False, _best_cut_between(weights, *groups[apart] - 1)][groups].take(nodes)
    elif not points and (split := best_split(weights, thresholds=THRESHOLDS)):
        side = np.r_[False, split.side][groups].take(nodes)
    else:
        ends = points or _far_ends(cell, segmentation.affinity.edges.frame.spacing)
        side = _along_contours(segmentation, window, cell, ends)
    first, second = points or (None, None)
    return _main_part(cell & ~_main_part(cell & ~side, first), second)
