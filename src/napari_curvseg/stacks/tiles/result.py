"""A result that keeps compressed hierarchies in place of the stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.stacks.result import Hierarchies, Result, running_on
from napari_curvseg.stacks.tiles.mosaic import Painter, lazy_array
from napari_curvseg.stacks.tiles.plan import Tiling
from napari_curvseg.stacks.tiles.stitch import StitchedHierarchy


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
            frame[:] = painter()
        return layout.assemble([stack])

    def draw(self, tables: Sequence[Ints]) -> Any:
        parts = zip(running_on(tables), self.frames, strict=True)
        return self.paint([p for table, frame in parts for p in frame.nodes.painters(table)], np.int32)


@dataclass(frozen=True, eq=False, kw_only=True)
class StitchedResult(Result):
    """Its `frames` run a frame's stages again when they are asked for; those cut into tiles refuse to."""

    stitched: StitchedHierarchies

    @property
    def tiled(self) -> bool:
        return not self.stitched.tiling.whole

    @cached_property
    def hierarchy(self) -> StitchedHierarchies:
        return self.stitched

    @cached_property
    def tables(self) -> list[Ints]:
        level = self.recipe.level if self.n_segments is None else None
        return [
            frame.table(level, n_segments=self.n_segments) if frame.direct is None else frame.direct
            for frame in self.stitched.frames
        ]

    @property
    def completed(self) -> Any:
        tiles = [tile for frame in self.stitched.frames for tile in frame.nodes.completed]
        return self.stitched.paint([tile.unpack for tile in tiles], bool)
