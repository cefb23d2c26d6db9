"""Affinity from intervening contours (Leung and Malik, eqs. 2 and 6), summed onto nodes."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from napari_curvseg.engine.affinity.pairs import PairSums, shifted, sum_over_slabs, sum_pairs
from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.parallel import Window, padded

Links = Callable[[Window], Iterator[tuple[Ints, Floats]]]
"""For a window, each offset in turn with the weights from the window's pixels to those at that offset.

Each unordered pair of pixels comes once.
"""

LEAST_WEIGHT = 1e-30  # no weight is less, so every node has a volume and every border can be merged


def neighbourhood(radius: float, ndim: int) -> Ints:
    """One of each opposite pair of offsets within `radius` pixels."""
    offsets = np.argwhere(np.ones([2 * int(radius) + 1] * ndim)) - int(radius)
    forward = offsets[len(offsets) // 2 + 1 :]
    return np.asarray(forward[np.linalg.norm(forward, axis=1) <= radius])


def crossings(energy: Floats, fragments: Ints, halo: Sequence[int], offset: Ints) -> Iterator[Floats]:
    """The contour at each step of the line from each pixel of a padded block's core to the one at `offset`.

    A contour counts only where the line passes from one fragment to another. Otherwise a pixel on its
    crest would join both sides.
    """
    count = abs(offset).max()
    line = np.rint(np.outer(np.arange(count + 1), offset) / count).astype(int)
    for here, there in pairwise(line):
        between = np.maximum(shifted(energy, halo, here), shifted(energy, halo, there))
        between *= shifted(fragments, halo, here) != shifted(fragments, halo, there)
        yield between


def intervening_contour(energy: Floats, fragments: Ints, halo: Sequence[int], offset: Ints) -> Floats:
    """The strongest of the `crossings`."""
    return reduce(np.maximum, crossings(energy, fragments, halo, offset), np.zeros((), np.float32))


def open_weights(offsets: Ints, spacing: Spacing) -> Floats:
    """Each link's weight where no contour intervenes, such that a flat cut costs its own length."""
    steps = offsets * spacing
    weights = 1 / np.linalg.norm(steps, axis=1)
    return np.asarray(np.prod(spacing) * weights / (weights @ abs(steps[:, -1])), np.float32)


def contour_links(energy: Floats, fragments: Ints, spacing: Spacing, radius: float, weight: float) -> Links:
    """Links within `radius` that weaken by exp(-weight × intervening contour)."""
    offsets, halo = neighbourhood(radius, energy.ndim), [int(radius)] * energy.ndim

    def links(window: Window) -> Iterator[tuple[Ints, Floats]]:
        block, pieces = padded(energy, window, halo), padded(fragments, window, halo, "constant")
        for offset, unhindered in zip(offsets, open_weights(offsets, spacing), strict=True):
            contour = intervening_contour(block, pieces, halo, offset)
            yield offset, unhindered * np.exp(np.maximum(-weight * contour, np.float32(np.log(LEAST_WEIGHT))))

    return links


def sum_links(nodes: Ints, links: Links, reach: int) -> PairSums:
    """PᵀWP: the pixel weights summed for each pair of nodes, a node with itself included."""
    halo = [reach] * nodes.ndim

    def parts(window: Window) -> Iterator[PairSums]:
        block, first = padded(nodes, window, halo, "constant"), nodes[window].ravel()
        for offset, weights in links(window):
            yield sum_pairs(first, shifted(block, halo, offset), weights[..., None])

    return sum_over_slabs(nodes.shape, parts)
