"""Gather the sums of one frame, a block at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window, blocks, in_background, parallel_map
from napari_curvseg.engine.progress import each
from napari_curvseg.stacks.blocks import grown, windows
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.measure.sums import MARGIN, OUTSIDE, cell_sums, wall_sums

STEP = {2: (1024, 1024), 3: (32, 128, 128)}
Sums = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class LabelledFrame:
    """One plane or volume of an image, its labels and its completed contours."""

    layout: Layout
    index: Index
    labels: Any
    completed: Any

    @property
    def spacing(self) -> list[float]:
        """In micrometres, or in pixels if the image has no calibration."""
        return list(self.layout.image.spacing or (1.0, 1.0, 1.0))[-len(self.layout.space) :]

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

    def sums(self) -> Sums:
        """The whole frame's `cell_sums` and `wall_sums`."""
        layout, chunks = self.layout, None
        if hasattr(self.labels, "dask"):
            chunks = [self.labels.chunks[layout.axes.index(role)] for role in layout.space]
        parts = each(self._window_sums, windows(layout.frame_shape, chunks))
        cells, walls = in_background(_added, parts)
        return cells[cells.index > 0], walls

    def _window_sums(self, window: Window) -> Sums:
        labels, layers = in_background(self._read, window)
        inner = (slice(MARGIN, -MARGIN),) * labels.ndim

        def block_sums(block: Window) -> Sums:
            around = tuple(slice(part.start, part.stop + 2 * MARGIN) for part in block)
            near = {name: np.ascontiguousarray(layer[around]) for name, layer in layers.items()}
            channels = [layer[inner] for name, layer in near.items() if name != "completed"]
            origin = [outer.start + part.start for outer, part in zip(window, block, strict=True)]
            cells = cell_sums(labels[around][inner], channels, origin)
            return cells, wall_sums(np.ascontiguousarray(labels[around]), near, self.spacing)

        return _added(parallel_map(block_sums, blocks(labels[inner].shape, STEP[labels.ndim])))

    def _read(self, window: Window) -> tuple[Array, dict[str, Array]]:
        """The labels, and the layers that are summed along walls, with `MARGIN` pixels on every side."""
        layout, read = self.layout, grown(window, MARGIN, self.layout.frame_shape)
        missing = [
            (MARGIN - w.start + r.start, MARGIN + w.stop - r.stop) for w, r in zip(window, read, strict=True)
        ]
        labels = layout.annotation(self.labels, "label image", self.index, read)
        if labels.min() < 0:
            raise CurvsegError("The labels hold negative numbers: use 0 for background.")
        signed = labels.astype(np.int32 if np.can_cast(labels.dtype, np.int32) else np.int64, copy=False)
        layers = {f"i{n}": c for n, c in enumerate(layout.pixels(self.index, layout.channels, read))}
        if self.completed is not None:
            layers["completed"] = layout.annotation(self.completed, "completion", self.index, read) != 0
        padded = {name: np.pad(layer, missing) for name, layer in layers.items()}
        return np.pad(signed, missing, constant_values=OUTSIDE), padded


def _added(parts: list[Sums]) -> Sums:
    cells, walls = (pd.concat(tables) for tables in zip(*parts, strict=True))
    return (
        cells.groupby(level=0).sum(skipna=False),
        walls.groupby(["a", "b"], as_index=False).sum(skipna=False),
    )
