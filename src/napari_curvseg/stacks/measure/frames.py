"""Read one frame and its labels a block at a time, so that they may be larger than memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window, blocks, core, in_background, padded, parallel_map
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.windows import between, corner, shape_of, widened, within
from napari_curvseg.stacks.blocks import windows
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.measure.block import OUTSIDE, Block

R = TypeVar("R")
STEP = {2: (256, 1024), 3: (48, 64, 256)}  # the largest block that is measured at once


@dataclass(frozen=True)
class LabelledFrame:
    """One plane or volume of an image. The arrays hold all frames, and are those of `measure`."""

    layout: Layout
    index: Index
    labels: Any
    unfiltered: Any = None
    height: Any = None
    completed: Any = None
    nuclei: Any = None

    @property
    def voxel(self) -> Floats:
        """A pixel's sides in the tables' unit."""
        return np.array(self.layout.image.stated_voxel[-len(self.layout.space) :], float)

    @property
    def unit(self) -> str:
        return "um" if self.layout.image.spacing else "px"

    @property
    def channel_names(self) -> list[str]:
        """A distinct name for each channel, or one empty name if there is only one. Alpha is no channel."""
        count, names = len(self.layout.channels), list(self.layout.image.channel_names)
        if count == 1:
            return [""]
        if self.layout.rgb:
            return ["red", "green", "blue"]
        distinct = all(names) and len(set(names)) == len(names) == count
        return names if distinct else [f"c{n}" for n in range(count)]

    def map_blocks(self, work: Callable[[Block], R], margin: Ints) -> list[R]:
        """Do the work on each block, with so many pixels around it. Beyond the image they are `OUTSIDE`."""
        layout, chunks = self.layout, None
        if hasattr(self.labels, "dask"):
            chunks = [self.labels.chunks[layout.axes.index(role)] for role in layout.space]
        parts = each(lambda part: self._map_window(work, part, margin), windows(layout.frame_shape, chunks))
        return [result for results in parts for result in results]

    def _map_window(self, work: Callable[[Block], R], window: Window, margin: Ints) -> list[R]:
        halo = margin.tolist()
        read = widened(window, margin, self.layout.frame_shape)
        labels, channels, completed, nuclei, height = in_background(self._read, read)
        slopes = [] if height is None else _slopes(height, self.voxel)

        def on_block(part: Window) -> R:
            origin = (corner(window) + corner(part)).tolist()
            place = within(between(origin, np.add(origin, shape_of(part))), read)

            def cut(array: Array) -> Array:
                return np.ascontiguousarray(padded(array, place, halo, "edge"))

            own = cut(labels)
            for axis, (start, more) in enumerate(zip(origin, halo, strict=True)):
                along = np.moveaxis(own, axis, 0)
                along[: max(more - start, 0)] = OUTSIDE
                along[self.layout.frame_shape[axis] - start + more :] = OUTSIDE
            return work(
                Block(
                    core(part, halo),
                    origin,
                    self.voxel,
                    own,
                    channels=list(map(cut, channels)),
                    completed=None if completed is None else cut(completed) != 0,
                    nuclei=None if nuclei is None else cut(nuclei),
                    height=None if height is None else cut(height),
                    slopes=list(map(cut, slopes)),
                )
            )

        return parallel_map(on_block, blocks(shape_of(window), STEP[len(window)]))

    def _read(self, window: Window) -> tuple[Array, Array, Array | None, Array | None, Array | None]:
        """The labels with the dropped cells, the channels, the completed contours, nuclei and height."""

        def optional(array: Any, name: str) -> Array | None:
            return None if array is None else self.layout.annotation(array, name, self.index, window)

        labels = self.layout.annotation(self.labels, "label image", self.index, window)
        if labels.min() < 0:
            raise CurvsegError("The labels hold negative numbers: use 0 for background.")
        labels = labels.astype(np.int32 if labels.max() < 2**31 else np.int64, copy=False)
        if (unfiltered := optional(self.unfiltered, "unfiltered label image")) is not None:
            dropped = (labels == 0) & (unfiltered > 0)
            labels = np.where(dropped, OUTSIDE - unfiltered.astype(labels.dtype), labels)
        if (height := optional(self.height, "height map")) is not None:
            height = height * float(self.layout.image.stated_voxel[0])
        channels = self.layout.pixels(self.index, self.layout.channels, window)
        return (
            labels,
            channels,
            optional(self.completed, "completion"),
            optional(self.nuclei, "nuclei"),
            height,
        )


def _slopes(height: Floats, voxel: Floats) -> list[Floats]:
    return [
        np.gradient(height, side, axis=axis) if height.shape[axis] > 1 else np.zeros_like(height)
        for axis, side in enumerate(voxel)
    ]
