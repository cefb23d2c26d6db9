"""Third stage: from the graph to nested segments."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import draw_borders
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.cut.confidence import node_confidence
from napari_curvseg.engine.cut.hierarchy import Hierarchy, look_up
from napari_curvseg.engine.cut.solver import Spectrum
from napari_curvseg.engine.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One frame's segments: `table` gives each node's label, and `hierarchy` every other granularity.

    `spectrum` holds the eigenvectors, if the cut used any; for recursive cuts, the first few cuts' vectors
    and values. `votes` holds, for each border, the share of the k-way cuts that have it.
    """

    affinity: Affinity
    hierarchy: Hierarchy
    table: Ints
    spectrum: Spectrum | None = None
    votes: Floats | None = None
    recipe: Recipe = field(default_factory=Recipe)  # noted once the method has run

    @cached_property
    def labels(self) -> Ints:
        return look_up(self.table, self.hierarchy.nodes)

    @cached_property
    def confidence(self) -> Floats:
        """For each node, the chance that its segment is a right one."""
        return node_confidence(self.affinity, self.hierarchy)

    def boundary_map(self) -> Floats:
        """An image of the level at which each border disappears."""
        pairs = self.affinity.borders.pairs
        return draw_borders(self.hierarchy.nodes, pairs, np.minimum(self.hierarchy.joining_levels(pairs), 1))
