"""A frame's nodes as compressed tiles, and the arrays that are drawn from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.stacks.tiles.packed import Packed
from napari_curvseg.stacks.tiles.plan import Tiling

Painter = Callable[[], Array]
"""Draws one tile."""


def _paint(nodes: Packed, table: Ints) -> Ints:
    return np.insert(table.astype(np.int32, copy=False), 0, 0).take(nodes.unpack())


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Each tile numbers its nodes from 1; in the frame they come after the tile's entry in `starts`."""

    tiling: Tiling
    nodes: Sequence[Packed]
    completed: Sequence[Packed]
    starts: Ints

    def painters(self, table: Ints) -> list[Painter]:
        """For each tile, what draws its nodes' entries in the table."""
        parts = zip(self.nodes, pairwise(self.starts + 1), strict=True)
        return [partial(_paint, nodes, table[start:stop]) for nodes, (start, stop) in parts]

    def draw(self, table: Ints) -> Any:
        return lazy_array(self.painters(table), (), self.tiling, np.int32)


def _framed(painter: Painter, count: int) -> Array:
    return painter()[(None,) * count]


def lazy_array(painters: Sequence[Painter], series: Sequence[int], tiling: Tiling, dtype: Any) -> Any:
    """A Dask array with one chunk for each tile of each frame. The frames fill the shape `series`."""
    name = f"curvseg-{uuid4().hex}"
    places = np.ndindex(*series, *tiling.counts)
    graph = {
        (name, *place): (partial(_framed, painter, len(series)),)
        for place, painter in zip(places, painters, strict=True)
    }
    chunks = (1,) * len(series) + tiling.size
    shape = (*series, *tiling.shape)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(shape), dtype), shape=shape)
