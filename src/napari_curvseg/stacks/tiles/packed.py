"""Compressed arrays. An image of nodes takes about a tenth of its memory this way."""

from dataclasses import dataclass, field

import imagecodecs
import numpy as np

from napari_curvseg.engine.arrays import Array


@dataclass(frozen=True, eq=False)
class Packed:
    shape: tuple[int, ...]
    dtype: str
    data: bytes = field(repr=False)

    def unpack(self) -> Array:
        array = np.empty(self.shape, self.dtype)
        imagecodecs.zstd_decode(self.data, out=array.reshape(-1).view(np.uint8).data)
        return array


def pack(array: Array) -> Packed:
    return Packed(array.shape, array.dtype.str, bytes(imagecodecs.zstd_encode(array.tobytes(), level=1)))
