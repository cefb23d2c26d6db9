"""A whole image's segmentation, over all of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import Hierarchy, look_up
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.layout import Layout


def running_on(tables: Sequence[Ints]) -> list[Ints]:
    """Renumber the frames' tables so that no id comes twice."""
    starts = np.cumsum([0] + [table.max() for table in tables[:-1]])
    return [
        table + start * (table > 0) if start else table for table, start in zip(tables, starts, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Hierarchies:
    """The frames' hierarchies, read together."""

    layout: Layout
    frames: tuple[Hierarchy, ...]

    def draw(self, tables: Sequence[Ints]) -> Ints:
        """The label image for one table a frame."""
        parts = zip(running_on(tables), self.frames, strict=True)
        return self.layout.assemble([look_up(table, frame.nodes) for table, frame in parts])

    def labels(self, level: float | None = None, *, n_segments: int | None = None) -> Ints:
        """The labels at a level from 0 to 1, or with as near to `n_segments` in each frame as exists."""
        return self.draw([frame.table(level, n_segments=n_segments) for frame in self.frames])


@dataclass(frozen=True, eq=False)
class Result:
    """What `segment` returns. `recipe` has the preset and diameter that were used."""

    layout: Layout
    recipe: Recipe
    frames: tuple[Segmentation, ...]

    @cached_property
    def hierarchy(self) -> Hierarchies:
        return Hierarchies(self.layout, tuple(frame.hierarchy for frame in self.frames))

    @cached_property
    def labels(self) -> Ints:
        """int32, in the image's shape less its channel axis; 0 is background."""
        return self.hierarchy.draw([frame.table for frame in self.frames])

    @property
    def completed(self) -> Mask:
        """Where a contour was more completed than seen."""
        return self.layout.assemble([frame.affinity.edges.imagined for frame in self.frames])

    @property
    def affinity(self) -> Affinity:
        if len(self.frames) > 1:
            raise CurvsegError("This result has several frames; take one from its `frames` first.")
        return self.frames[0].affinity

    @property
    def edges(self) -> Edges:
        return self.affinity.edges
