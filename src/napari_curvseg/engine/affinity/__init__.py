"""Second stage: how strongly the pieces of an image hold together."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from napari_curvseg.engine.affinity.borders import Borders, draw_borders
from napari_curvseg.engine.affinity.intervening import Links
from napari_curvseg.engine.affinity.pairs import PairSums
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.recipe import Recipe


def symmetric_matrix(pairs: Ints, values: Floats, size: int) -> sparse.csr_array:
    """Each pair's value in both of its places; twice over for a node with itself."""
    upper = sparse.csr_array((values, tuple(pairs.T)), (size, size), np.float64)
    return sparse.csr_array(upper + upper.T)


class RegionStatistics(NamedTuple):
    """Each node's volume in diameters, and its sums of features and of their products.

    The features form groups. `moments[node, group, i]` holds the sum of a group's feature i, and then those
    of its products with the features 0 to i.
    """

    volumes: Floats
    moments: Floats


@dataclass(frozen=True, eq=False)
class Affinity:
    """A weighted graph over an image's nodes.

    `fragments` are the small basins of the edge map, and `nodes` are those or single pixels; both are
    numbered from 1 in the order of their first pixels, with 0 for background. `links` gives the pixel
    weights, and `graph` their sums. A unit of area that no contour touches has degree `open_degree`.
    `seeds` holds each node's seed, or 0. Where the links mix cues, `cue_weights` has each one's weight in
    this image. Where they span scales, `by_scale` has named stacks of pictures of how they were made.
    """

    edges: Edges
    fragments: Ints
    nodes: Ints
    borders: Borders
    links: Links
    graph: PairSums
    open_degree: float
    seeds: Ints
    cue_weights: dict[str, float] = field(default_factory=dict)
    by_scale: dict[str, Floats] = field(default_factory=dict)
    statistics: RegionStatistics | None = None
    recipe: Recipe = field(default_factory=Recipe)  # noted once the method has run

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
        return symmetric_matrix(self.graph.pairs, self.graph.sums[:, 0], self.n_nodes + 1)

    @cached_property
    def touching(self) -> sparse.csr_array:
        """The symmetric matrix of the borders' lengths."""
        return symmetric_matrix(self.borders.pairs, self.borders.length, self.n_nodes + 1)

    def border_strength(self) -> Floats:
        """An image of each border's mean energy."""
        return draw_borders(self.nodes, self.borders.pairs, self.borders.strength)
