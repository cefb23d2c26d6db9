"""Tell whether a layer's pixels have changed: napari announces neither undo nor a write from the console."""

import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from napari_curvseg.engine.parallel import slabs
from napari_curvseg.engine.progress import report


def in_memory(array: Any) -> bool:
    return isinstance(array, np.ndarray) and not isinstance(array, np.memmap)


def fingerprint(array: Any) -> Hashable:
    """A checksum of an array in memory. A lazy one is known by its identity, and a Dask array's name."""
    if not in_memory(array):
        return id(array), getattr(array, "name", None)
    checksum = 0
    for part in slabs(array.shape):
        report(0)
        checksum = zlib.crc32(np.ascontiguousarray(array[part]).view(np.uint8).data, checksum)
    return array.shape, array.dtype, checksum
