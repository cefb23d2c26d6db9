"""A result that keeps compressed hierarchies in place of the stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import Filters
from napari_curvseg.engine.cut.levels import size_filters
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Hierarchies, Result, running_on
from napari_curvseg.stacks.tiles.mosaic import Painter, lazy_array
from napari_curvseg.stacks.tiles.plan import Tiling
from napari_curvseg.stacks.tiles.stitch import StitchedHierarchy


def filters_of(layout: Layout) -> Filters:
    pixel = np.zeros([1] * (1 + len(layout.space)))
    return size_filters(Frame(pixel, pixel, layout.spacing, pixel_size=layout.pixel_size), layout.recipe)


@dataclass(frozen=True, eq=False)
class OnDemand(Sequence[Segmentation]):
    """Frames that are `cut` when they are asked for. There is no `cut` for frames that were tiled."""

    cut: Callable[[Index], Segmentation] | None
    layout: Layout
    n_segments: int | None

    def __len__(self) -> int:
        return len(self.layout.indices)

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, slice):
            return [self[i] for i in range(len(self))[which]]
        if self.cut is None:
            raise CurvsegError("A tiled result keeps no stages; segment a crop to see or correct them.")
        return stages.read_out(self.cut(self.layout.indices[which]), self.layout.recipe, self.n_segments)


@dataclass(frozen=True, eq=False)
class StitchedHierarchies(Hierarchies):
    frames: tuple[StitchedHierarchy, ...]
    tiling: Tiling

    def paint(self, painters: Sequence[Painter], dtype: Any) -> Any:
        """An array with the labels' axes, from a painter for each tile of each frame."""
        layout = self.layout
        if self.tiling.lazy:
            series = [layout.shape[layout.axes.index(role)] for role in layout.series]
            return layout.assemble([lazy_array(painters, series, self.tiling, dtype)])
        stack = np.empty((len(painters), *layout.frame_shape), dtype)
        for frame, painter in zip(stack, painters, strict=True):
            report(0)
            frame[:] = painter()
        return layout.assemble([stack])

    def draw(self, tables: Sequence[Ints]) -> Any:
        parts = zip(running_on(tables), self.frames, strict=True)
        return self.paint([p for table, frame in parts for p in frame.nodes.painters(table)], np.int32)


@dataclass(frozen=True, eq=False)
class StitchedResult(Result):
    frames: OnDemand
    stitched: StitchedHierarchies = field(kw_only=True, repr=False)

    def read_out(self, recipe: Recipe, n_segments: int | None = None) -> "StitchedResult":
        layout = replace(self.layout, recipe=recipe)
        forests = tuple(replace(f, filters=filters_of(layout), direct=None) for f in self.stitched.frames)
        frames, stitched = (
            OnDemand(self.frames.cut, layout, n_segments),
            replace(self.stitched, frames=forests),
        )
        return StitchedResult(layout, recipe, frames, n_segments, self.steering, stitched=stitched)

    @property
    def tiled(self) -> bool:
        return not self.stitched.tiling.whole

    @cached_property
    def hierarchy(self) -> StitchedHierarchies:
        return self.stitched

    @cached_property
    def tables(self) -> list[Ints]:
        level = self.recipe.level if self.n_segments is None else None
        forests = self.stitched.frames
        if self.recipe.cut_method == "k-way":  # another reading of it needs the eigenvectors again
            return [self.frames[i].table if f.direct is None else f.direct for i, f in enumerate(forests)]
        return [forest.table(level, n_segments=self.n_segments) for forest in forests]

    @property
    def completed(self) -> Any:
        tiles = [tile for frame in self.stitched.frames for tile in frame.nodes.completed]
        return self.stitched.paint([tile.unpack for tile in tiles], bool)
