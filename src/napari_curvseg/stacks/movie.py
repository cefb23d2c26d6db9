"""A result's frames as a movie: mended by each other, and tracked."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.cut.hierarchy import Filters
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.stacks.axes import ordered
from napari_curvseg.stacks.drawing import FrameLabels
from napari_curvseg.stacks.graph import RegionGraph
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.stacks.tiles.plan import require

if TYPE_CHECKING:
    from napari_curvseg.tracking.tracks import Tracks

BYTES_PER_PIXEL = 24  # of one frame, while it is measured for tracking


def check_trackable(layout: Layout) -> None:
    if layout.size("T") == 1:
        raise CurvsegError("The image has one frame, so there is nothing to track; check its axes.")
    if len(layout.indices) > layout.size("T"):
        raise CurvsegError(
            "Planes that are segmented one by one cannot be tracked; turn track off, or choose another z."
        )
    require(BYTES_PER_PIXEL * math.prod(layout.frame_shape), "Tracking frames this large", "turn track off")


class LabelMovie:
    """The frames' labels as an array that is drawn when indexed. Its axes are T, (Z,) Y and X."""

    dtype = np.dtype(np.int32)

    def __init__(self, layout: Layout, frame: Callable[[Index], FrameLabels]) -> None:
        self._frame, self._indices = frame, layout.indices
        self.shape = layout.lengths(ordered(layout.axes))
        self.ndim, self._space = len(self.shape), len(layout.space)

    def __getitem__(self, key: Any) -> Array:
        key = (*(key if isinstance(key, tuple) else [key]), *[slice(None)] * self.ndim)[: self.ndim]
        parts = [part if isinstance(part, slice) else slice(part, part + 1) for part in key]
        block = np.empty([len(range(n)[part]) for n, part in zip(self.shape, parts, strict=True)], self.dtype)
        for out, index in zip(block, self._indices[parts[0]] if block.size else [], strict=False):
            out[:] = self._frame(index).draw(tuple(parts[-self._space :]))
        return np.asarray(block[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)])


def tracks_of(layout: Layout, frame: Callable[[Index], FrameLabels]) -> "Tracks":
    from napari_curvseg.tracking.tracks import Tracks  # pandas is slow to load

    check_trackable(layout)
    image = layout.image
    unit = "micrometer" if image.spacing else "pixel"
    return Tracks(LabelMovie(layout, frame), image.stated_voxel, unit=unit)


def mended(
    layout: Layout, graphs: Sequence[RegionGraph], level: float | None, filters: Filters, steering: Steering
) -> list[Ints]:
    """The frames' tables at a level, mended by each other and then filtered.

    A frame with seeds or walls stays as those made it.
    """
    from napari_curvseg.tracking.mending import mend

    hierarchies = [graph.hierarchy for graph in graphs]
    tables = [hierarchy.table(level) for hierarchy in hierarchies]
    drawings = [drawing for drawing in (steering.seeds, steering.walls) if drawing is not None]
    with step(0, 1, "Comparing frames"):
        better = mend(hierarchies, tables, layout.spacing)
    for number, (index, graph) in enumerate(zip(layout.indices, graphs, strict=True)):
        if not any(layout.annotation(drawing, "drawing", index).any() for drawing in drawings):
            tables[number] = better[number]
        tables[number] = graph.filtered(filters).sifted(tables[number])
    return tables
