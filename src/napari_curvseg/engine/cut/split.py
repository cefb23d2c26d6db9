"""The best two-way normalized cut of a graph (Leung and Malik, section 4.1)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.cut.solver import eigenvectors


class Split(NamedTuple):
    """The nodes of one side, the cut's value, and the eigenvector that it came from, as a column."""

    side: Mask
    value: float
    vector: Floats


def normalized_cut(weights: sparse.csr_array, sides: Mask) -> Floats:
    """Eq. 7, for one side or for a column each of several. It is infinite where a side is empty."""
    inside, outside = sides.astype(float), (~sides).astype(float)
    reached, degrees = weights @ inside, weights.sum(1)
    volumes = np.maximum([degrees @ inside, degrees @ outside], 1e-300)
    value = np.sum(reached * outside, 0) * np.sum(1 / volumes, 0)
    return np.where(sides.any(0) & ~sides.all(0), value, np.inf)


def _largest_piece(touching: sparse.csr_array, side: Mask, degrees: Floats) -> Mask:
    pieces = connected_components(touching[side][:, side], directed=False)[1]
    largest = np.zeros(len(side), bool)
    largest[side] = pieces == np.bincount(pieces, degrees[side]).argmax()
    return largest


def best_split(
    weights: sparse.csr_array,
    touching: sparse.csr_array | None = None,
    *,
    thresholds: int = 10,
    start: Floats | None = None,
) -> Split | None:
    """Cut the first eigenvector (eq. 8) at the best of evenly spread thresholds. None for a single node.

    With `touching`, which is not 0 for nodes that share a border, stray pieces change sides, so that both
    sides of a connected graph are connected. A graph in several components loses its largest, at value 0.
    """
    if weights.shape[0] < 2:
        return None
    spectrum, degrees = eigenvectors(weights, 1, start), weights.sum(1)
    if spectrum.components.any():
        side = spectrum.components == np.bincount(spectrum.components, degrees).argmax()
    else:
        vector = spectrum.vectors
        sides = vector > np.linspace(vector.min(), vector.max(), thresholds + 2)[1:-1]
        side = sides[:, normalized_cut(weights, sides).argmin()]
    if touching is not None:
        side = ~_largest_piece(touching, ~_largest_piece(touching, side, degrees), degrees)
    return Split(side, float(normalized_cut(weights, side)), spectrum.vectors)
