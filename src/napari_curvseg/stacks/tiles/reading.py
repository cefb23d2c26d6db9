"""Windows on an image as Dask arrays, so that whoever runs a tile also reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.engine.frame import intensity_limits, sampling_stride
from napari_curvseg.engine.parallel import Window
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.surface import Surface
from napari_curvseg.stacks.tiles.schedule import Task


@dataclass(frozen=True, eq=False)
class LazyLayout(Layout):
    """A layout that reads nothing yet: what it gives of a lazy array is a Dask array."""

    def _take(self, data: Any, key: tuple[int | slice, ...]) -> Any:
        if isinstance(data, np.ndarray):
            return np.asarray(data[key])
        if is_dask_collection(data):
            return da.asarray(data)[key]
        shape = np.broadcast_to(0, data.shape)[key].shape
        return da.from_delayed(delayed(partial(_window_of, data, key))(), shape, data.dtype)

    def surface(self, index: Index) -> Surface:
        """This alone is read at once: which planes a tile needs depends on it."""
        return Layout(self.image, self.recipe).surface(index)

    def sample(self, index: Index, core: Window, mask: Any) -> Task:
        """A task for a core's share of the pixels that `intensity_limits` takes from the whole frame."""
        stride = sampling_stride(self.frame_shape)
        window = [
            slice(min(part.start + -part.start % stride, part.stop), part.stop, stride) for part in core
        ]
        inside = True if mask is None else self.annotation(mask, "mask", index, window) != 0
        return _inside, (self.pixels(index, self.channels, window), inside)

    def limits(self, samples: Sequence[Array]) -> Floats:
        return intensity_limits(np.concatenate(samples, 1), rgb=self.rgb)


def _window_of(data: Any, key: tuple[int | slice, ...]) -> Array:
    return np.asarray(data[key])


def _inside(pixels: Array, inside: Any) -> Array:
    return pixels[:, np.broadcast_to(inside, pixels.shape[1:])]
