"""Gather the sums of each frame, a block at a time."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks.blocks import Block, blocks, grown
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.measure.sums import MARGIN, OUTSIDE, cell_sums, wall_sums


@dataclass(frozen=True)
class Frame:
    """A window on one plane or volume of the labels, read in Z, Y, X order."""

    labels: Any
    image: Image
    completed: Any
    index: dict[str, int]
    """The position along each axis of the labels that is not measured."""
    window: dict[str, slice]
    """The extent along each axis that is."""

    @property
    def axes(self) -> str:
        return self.image.axes.replace("C", "")

    @property
    def spacing(self) -> list[float]:
        spatial = [axis for axis in "ZYX" if axis in self.axes]
        sizes = dict(zip(spatial, self.image.spacing or [1.0] * len(spatial), strict=True))
        return [sizes[axis] for axis in self.window]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.labels.shape[self.axes.index(axis)] for axis in self.window)

    def sums(self, *, intensity_on_walls: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`cell_sums` and `wall_sums` of the cells that lie wholly in the window."""
        window = tuple(self.window.values())
        cells, walls, cut = [], [], []
        for part in blocks(tuple(span.stop - span.start for span in window), self._chunks()):
            block = tuple(
                slice(whole.start + span.start, whole.start + span.stop)
                for span, whole in zip(part, window, strict=True)
            )
            # Walls on the window's near sides belong to the pixels before it.
            owned = tuple(
                slice(max(span.start - 1, 0), span.stop) if span.start == whole.start else span
                for span, whole in zip(block, window, strict=True)
            )
            read = grown(owned, MARGIN, self.shape)
            pad = [
                (MARGIN - o.start + r.start, MARGIN + o.stop - r.stop)
                for o, r in zip(owned, read, strict=True)
            ]
            labels = self.read(self.labels, read)
            if labels.min() < 0:
                raise CurvsegError("The labels hold negative numbers: use 0 for background.")
            channels = self.channels(read)
            core = _within(block, read)
            cells.append(cell_sums(labels[core], [c[core] for c in channels], [s.start for s in block]))
            cut.append(_ids_beyond(labels, _within(window, read)))

            layers = {f"i{n}": channel for n, channel in enumerate(channels)} if intensity_on_walls else {}
            if self.completed is not None:
                layers["completed"] = self.read(self.completed, read).astype(bool, copy=False)
            signed = labels.astype(np.int32 if np.can_cast(labels.dtype, np.int32) else np.int64, copy=False)
            padded = {name: np.pad(layer, pad) for name, layer in layers.items()}
            walls.append(wall_sums(np.pad(signed, pad, constant_values=OUTSIDE), padded, self.spacing))

        cell = pd.concat(cells).groupby(level=0).sum(skipna=False)
        cell = cell[(cell.index > 0) & ~cell.index.isin(np.concatenate(cut))]
        wall = pd.concat(walls).groupby(["a", "b"], as_index=False).sum(skipna=False)
        return cell, wall[wall["a"].isin(cell.index) | wall["b"].isin(cell.index)]

    def _chunks(self) -> tuple[int, ...] | None:
        sizes = getattr(self.labels, "chunksize", None)
        return sizes and tuple(sizes[self.axes.index(axis)] for axis in self.window)

    def read(self, data: Any, block: Block) -> np.ndarray:
        """A block of the labels, or of an array shaped like them."""
        return self._read(data, self.axes, block)

    def _read(self, data: Any, axes: str, block: Block, **index: int) -> np.ndarray:
        where: dict[str, int | slice] = {**self.index, **index, **dict(zip(self.window, block, strict=True))}
        kept = [axis for axis in axes if axis in self.window]
        pixels = np.asarray(data[tuple(where[axis] for axis in axes)])
        return pixels.transpose([kept.index(axis) for axis in self.window])

    def channels(self, block: Block) -> list[np.ndarray]:
        """Each channel's pixels; their maximum over Z if the labels are those of a projection."""
        data, axes = self.image.data, self.image.axes
        projected = "Z" in axes and self.labels.shape[self.axes.index("Z")] == 1
        depths = [{"Z": z} for z in range(data.shape[axes.index("Z")])] if projected else [{}]
        return [
            reduce(np.fmax, (self._read(data, axes, block, C=channel, **depth) for depth in depths))
            for channel in range(len(channel_names(self.image)))
        ]


def channel_names(image: Image) -> list[str]:
    """A distinct name for each channel, or one empty name if there is only one. Alpha is no channel."""
    count = image.data.shape[image.axes.index("C")] if "C" in image.axes else 1
    if count == 1:
        return [""]
    if image.rgb:
        return ["red", "green", "blue"]
    names = list(image.channel_names)
    return names if all(names) and len(set(names)) == len(names) == count else [f"c{n}" for n in range(count)]


def _within(block: Block, read: Block) -> Block:
    """`block` in the coordinates of the pixels that were read from `read`."""
    return tuple(slice(max(b.start - r.start, 0), b.stop - r.start) for b, r in zip(block, read, strict=True))


def _ids_beyond(labels: np.ndarray, window: Block) -> np.ndarray:
    beyond = np.ones(labels.shape, bool)
    beyond[window] = False
    return np.unique(labels[beyond]).astype(np.int64)
