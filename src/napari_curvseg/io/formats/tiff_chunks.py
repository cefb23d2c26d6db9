"""Read part of a compressed TIFF. This needs zarr, which is slow to load."""

from typing import Any

import numpy as np
import zarr
from zarr.storage import WrapperStore

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window


class _WholeChunks(WrapperStore[Any]):
    """Newer releases of zarr ask for a range of a chunk's bytes, which tifffile's store refuses."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]


def read_window(series: Any, window: Window) -> Array:
    with series.aszarr(level=0) as chunks:
        return np.asarray(zarr.open_array(_WholeChunks(chunks), mode="r")[window])
