"""Read a file's pixels at once or as they are needed, within limits that no real image reaches."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.resources import free_memory
from napari_curvseg.io.messages import Unreadable, plain_errors

MOST_PIXELS = 4 * 10**12
MOST_ALONG_AXIS = MOST_PLANES = MOST_CHUNKS = 10**7


def check_size(shape: Sequence[int], axes: str, piece: int = 0, chunks: int = 1) -> None:
    """Refuse a size past the limits. `piece` is the number of bytes that must be decoded in one go."""
    planes = math.prod(length for length, axis in zip(shape, axes, strict=True) if axis not in "YXS")
    size = "×".join(map(str, shape))
    if math.prod(shape) > MOST_PIXELS or max(shape, default=0) > MOST_ALONG_AXIS or planes > MOST_PLANES:
        raise Unreadable(
            f"claims {size} pixels, past the limits of {MOST_PIXELS:,} in all, {MOST_ALONG_AXIS:,} along an"
            f" axis and {MOST_PLANES:,} planes: if that is true, split it."
        )
    if chunks > MOST_CHUNKS:
        raise Unreadable(f"is cut into more than {MOST_CHUNKS:,} chunks: save it with larger ones.")
    if piece > free_memory():
        raise Unreadable(
            f"stores {piece / 1e9:.1f} GB of its {size} pixels in one piece, which is more than the free"
            " memory: convert it to OME-Zarr or to a tiled TIFF."
        )


def chunks_along(axes: str, **sides: int) -> list[int | str]:
    """The size of a lazy array's chunks along each axis, unless `sides` gives another."""
    usual: dict[str, int | str] = {"Y": 2048, "X": 2048, "S": -1, "Z": "auto"}
    return [(usual | sides).get(axis, 1) for axis in axes]


@dataclass(frozen=True)
class OnDisk:
    """An array whose file is opened for each `read`, so that it travels to workers and holds none open."""

    path: Path
    read: Callable[[Window], Array]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[int | slice, ...]) -> Array:
        """Dask hands on the integers and steps of later slicing, which `read` need not know."""
        picks = [range(length)[part] for part, length in zip(key, self.shape, strict=True)]
        spans = [pick if isinstance(pick, range) else range(pick, pick + 1) for pick in picks]
        if not all(spans):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], self.dtype)
        with plain_errors(self.path):
            values = self.read(
                tuple(slice(min(span[0], span[-1]), max(span[0], span[-1]) + 1) for span in spans)
            )
        return values[tuple(np.s_[:: pick.step] if isinstance(pick, range) else 0 for pick in picks)]

    def pixels(self, axes: str, lazy_bytes: int, chunks: Sequence[int | str] = ()) -> Any:
        """A NumPy array, or a Dask array if it is larger than `lazy_bytes`."""
        check_size(self.shape, axes)
        if math.prod(self.shape) * self.dtype.itemsize <= lazy_bytes:
            return self[(slice(None),) * self.ndim]
        import dask.array as da  # a second's start-up that ordinary files do without

        sides, empty = tuple(chunks or chunks_along(axes)), np.empty((0,) * self.ndim, self.dtype)
        return da.from_array(self, sides, name=False, fancy=False, meta=empty)


def planes_in(window: Window, axes: Sequence[str]) -> Iterator[tuple[tuple[int, ...], dict[str, int]]]:
    """Each plane's index within a window, and its place in the file along the leading `axes`."""
    for index in np.ndindex(*extent(window)[: len(axes)]):
        yield index, {axis: part.start + n for axis, part, n in zip(axes, window, index, strict=False)}


def extent(window: Window) -> list[int]:
    return [part.stop - part.start for part in window]
