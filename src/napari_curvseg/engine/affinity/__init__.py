"""Second stage: how strongly the pieces of an image hold together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from napari_curvseg.engine.affinity.borders import Borders, draw_borders
from napari_curvseg.engine.affinity.intervening import Links
from napari_curvseg.engine.affinity.pairs import PairSums
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Affinity:
    """A weighted graph over an image's nodes.

    `fragments` are the small basins of the edge map, and `nodes` are those or single pixels; both are
    numbered from 1 in the order of their first pixels, with 0 for background. `links` gives the pixel
    weights, and `graph` their sums. A unit of area that no contour touches has degree `open_degree`.
    `seeds` holds each node's seed, or 0.
    """

    edges: Edges
    recipe: Recipe
    fragments: Ints
    nodes: Ints
    borders: Borders
    links: Links
    graph: PairSums
    open_degree: float
    seeds: Ints

    @property
    def n_nodes(self) -> int:
        return len(self.seeds) - 1

    @cached_property
    def degrees(self) -> Floats:
        """Each node's total weight: assoc(A, V)."""
        return np.asarray(
            np.bincount(self.graph.pairs.ravel(), self.graph.sums.repeat(2), self.n_nodes + 1), float
        )

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The symmetric matrix between the nodes. Row 0, the background's, is empty."""
        upper = sparse.csr_array((self.graph.sums[:, 0], tuple(self.graph.pairs.T)), [self.n_nodes + 1] * 2)
        return sparse.csr_array(upper + upper.T, dtype=np.float64)

    def border_strength(self) -> Floats:
        """An image of each border's mean energy."""
        return draw_borders(self.nodes, self.borders.pairs, self.borders.strength)
