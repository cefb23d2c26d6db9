"""A whole image's segmentation, over all of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import Hierarchy, look_up
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.layout import Layout


class Steering(NamedTuple):
    """What the user gave beside the image, shaped like the labels or like one plane of them."""

    mask: Any = None
    seeds: Any = None
    walls: Any = None


def running_on(tables: Sequence[Ints]) -> list[Ints]:
    """Renumber the frames' tables so that no id comes twice."""
    starts = np.cumsum([0] + [table.max() for table in tables[:-1]])
    return [
        table + start * (table > 0) if start else table for table, start in zip(tables, starts, strict=True)
    ]


def _assemble(layout: Layout, frames: Sequence[Array]) -> Any:
    """A lazy image gets lazy results at any size, so that a script need not know which it has."""
    array = layout.assemble(frames)
    if isinstance(layout.image.data, np.ndarray):
        return array
    import dask.array as da

    return da.from_array(array, name=False)


@dataclass(frozen=True, eq=False)
class Hierarchies:
    """The frames' hierarchies, read together."""

    layout: Layout
    frames: tuple[Hierarchy, ...]

    def draw(self, tables: Sequence[Ints]) -> Any:
        """The label image for one table a frame."""
        parts = zip(running_on(tables), self.frames, strict=True)
        return _assemble(self.layout, [look_up(table, frame.nodes) for table, frame in parts])

    def labels(self, level: float | None = None, *, n_segments: int | None = None) -> Any:
        """The labels at a level from 0 to 1, or with as near to `n_segments` in each frame as exists."""
        return self.draw([frame.table(level, n_segments=n_segments) for frame in self.frames])


@dataclass(frozen=True, eq=False)
class Result:
    """What `segment` returns. `recipe` has the preset and diameter that were used.

    The arrays are NumPy arrays, or Dask arrays if the image was lazy or was cut into tiles.
    """

    layout: Layout
    recipe: Recipe
    frames: Sequence[Segmentation]
    n_segments: int | None = None
    steering: Steering = Steering()  # noqa: RUF009

    def read_out(self, recipe: Recipe, n_segments: int | None = None) -> "Result":
        """The same cut at another recipe's level and with its filters, without running the stages again."""
        frames = tuple(stages.read_out(frame, recipe, n_segments) for frame in self.frames)
        layout = replace(self.layout, recipe=recipe)
        return replace(self, layout=layout, recipe=recipe, frames=frames, n_segments=n_segments)

    @property
    def tiled(self) -> bool:
        """Whether the frames were cut into tiles, which keep no stages."""
        return False

    @property
    def keeps_stages(self) -> bool:
        """Whether all of `frames` are in memory. If not, asking for one runs its stages again."""
        return isinstance(self.frames, tuple)

    @cached_property
    def hierarchy(self) -> Hierarchies:
        return Hierarchies(self.layout, tuple(frame.hierarchy for frame in self.frames))

    @cached_property
    def tables(self) -> list[Ints]:
        """For each frame, each node's label within it."""
        return [frame.table for frame in self.frames]

    @property
    def count(self) -> int:
        """How many segments `labels` has, without drawing it."""
        return sum(int(table.max()) for table in self.tables)

    @cached_property
    def labels(self) -> Any:
        """int32, in the image's shape less its channel axis; 0 is background."""
        return self.hierarchy.draw(self.tables)

    @property
    def completed(self) -> Any:
        """Where a contour was more completed than seen."""
        return _assemble(self.layout, [frame.affinity.edges.imagined for frame in self.frames])

    @property
    def affinity(self) -> Affinity:
        if len(self.frames) > 1:
            raise CurvsegError("This result has several frames; take one from its `frames` first.")
        return self.frames[0].affinity

    @property
    def edges(self) -> Edges:
        return self.affinity.edges
