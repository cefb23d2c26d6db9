"""Arrays as compressed chunks, read by windows. An image of nodes takes a tenth of its memory this way."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import imagecodecs
import numpy as np
from cachetools import LRUCache, cached

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.windows import between, sampled, shape_of, spelt_out, tiled

SIDE = 2048  # a chunk from `pack` holds at most the square of this
CACHED = 200e6  # bytes of chunks that stay unpacked, over all arrays


@dataclass(frozen=True, eq=False)
class Packed:
    """Zstandard `chunks` of one `size`, row by row.

    A chunk's entry in `offsets` is added to its values other than 0, so tiles keep their own numbers.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    size: tuple[int, ...]
    chunks: Sequence[bytes] = field(repr=False)
    offsets: Sequence[int] = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if len(self.chunks) == 1:
            return np.asarray(self._unpack(0, self.shape), dtype)
        array = np.empty(self.shape, dtype or self.dtype)
        for number, box in enumerate(tiled(self.shape, self.size)):
            array[box] = self._unpack(number, shape_of(box))
        return array

    def __getitem__(self, window: Window) -> Array:
        window = spelt_out(window, self.shape)
        array, counts = np.empty(shape_of(window), self.dtype), -(-np.array(self.shape) // self.size)
        along = (range(p.start // n, -(-p.stop // n)) for p, n in zip(window, self.size, strict=True))
        for place in itertools.product(*along):
            start = np.multiply(place, self.size)
            box = between(start, np.minimum(start + self.size, self.shape))
            if found := sampled(window, box):
                in_box, in_window = found
                grid = tuple((part.start % part.step, part.step) for part in in_box)
                samples = self._samples(int(np.ravel_multi_index(place, counts)), shape_of(box), grid)
                array[in_window] = samples[
                    tuple(slice(p.start // p.step, -(-p.stop // p.step)) for p in in_box)
                ]
        return array

    @cached(
        LRUCache(CACHED, lambda array: array.nbytes),
        key=lambda self, number, *rest: (
            self.chunks[number],
            self.dtype,
            *self.offsets[number : number + 1],
            *rest,
        ),
        lock=Lock(),
    )
    def _samples(self, number: int, shape: tuple[int, ...], grid: Sequence[tuple[int, int]]) -> Array:
        """A chunk's pixels on a grid of starts and steps. A zoomed-out view keeps little of each chunk."""
        taken = tuple(slice(start, None, step) for start, step in grid)
        return np.ascontiguousarray(self._unpack(number, shape, taken))

    def _unpack(self, number: int, shape: tuple[int, ...], taken: Window = ()) -> Array:
        array = np.empty(shape, self.dtype)
        try:
            filled = len(
                imagecodecs.zstd_decode(self.chunks[number], out=array.reshape(-1).view(np.uint8).data)
            )
        except imagecodecs.ZstdError:
            filled = -1
        if filled != array.nbytes:
            raise CurvsegError("The stored result is damaged; restore the project from a copy, or run again.")
        array = array[taken]
        if self.offsets:
            np.add(array, self.offsets[number], out=array, where=array != 0)
        return array


def pack(array: Any, size: Sequence[int] | None = None) -> Packed:
    """Compress a NumPy or lazy array, a chunk at a time."""
    if isinstance(array, Packed):
        return array
    shape, dtype = tuple(map(int, array.shape)), np.dtype(array.dtype).newbyteorder("<")
    size = tuple(size or _chunk_size(shape))

    def compress(box: Window) -> bytes:
        part: Any = np.ascontiguousarray(array[box], dtype).reshape(-1).view(np.uint8)
        return bytes(imagecodecs.zstd_encode(part, level=1))

    return Packed(shape, dtype, size, each(compress, tiled(shape, size)))


def _chunk_size(shape: Sequence[int]) -> list[int]:
    size, room = list[int](), SIDE**2
    for length in reversed(shape):
        widest = SIDE if not size and len(shape) > 1 else room
        size.insert(0, max(min(length, widest), 1))
        room //= size[0]
    return size
