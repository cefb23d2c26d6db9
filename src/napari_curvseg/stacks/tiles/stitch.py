"""One hierarchy for a frame, from those of its tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut.hierarchy import Filters, Hierarchy
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.progress import report
from napari_curvseg.stacks.tiles.mosaic import Mosaic
from napari_curvseg.stacks.tiles.plan import Tiling
from napari_curvseg.stacks.tiles.tile import Face, Tile


@dataclass(frozen=True, eq=False)
class StitchedHierarchy(Hierarchy):
    """A hierarchy whose `nodes` are a `Mosaic`. What it would count in them was counted in the tiles.

    `direct` is the table of a k-way cut, which no level gives.
    """

    nodes: Any
    _: KW_ONLY
    node_sizes: Ints
    border_nodes: Mask
    direct: Ints | None

    @cached_property
    def sizes(self) -> Ints:
        return self.node_sizes

    @cached_property
    def on_border(self) -> Mask:
        return self.border_nodes

    def labels(self, level: float | None = None, *, n_segments: int | None = None) -> Any:
        return self.nodes.draw(self.table(level, n_segments=n_segments))


def _seam(before: Face, after: Face, starts: Ints) -> tuple[Ints, Floats]:
    """The pairs of nodes that touch across a seam. Two pixels join once both tiles have joined them."""
    pairs = np.stack([before.nodes.unpack(), after.nodes.unpack()], 1)
    levels = np.maximum(before.levels.unpack(), after.levels.unpack())
    order = np.argsort(levels, kind="stable")
    order = order[pairs[order].all(1)]
    lowest = order[np.unique(pairs[order].view(np.int64), return_index=True)[1]]
    return pairs[lowest] + starts, levels[lowest]


def _merges(tiling: Tiling, tiles: Sequence[Tile], starts: Ints) -> Iterator[tuple[Ints, Floats]]:
    for number, place in enumerate(np.ndindex(tiling.counts)):
        report(0)
        yield tiles[number].pairs + starts[number], tiles[number].levels
        for axis in np.flatnonzero(place):
            before = number - int(np.prod(tiling.counts[axis + 1 :]))
            yield _seam(tiles[before].faces[axis][-1], tiles[number].faces[axis][0], starts[[before, number]])


def _on_border(tiling: Tiling, tiles: Sequence[Tile], starts: Ints) -> Mask:
    touching = np.zeros(starts[-1] + 1, bool)
    for tile, start, place in zip(tiles, starts, np.ndindex(tiling.counts), strict=False):
        for faces, at, count in zip(tile.faces, place, tiling.counts, strict=True):
            for face, outermost in zip(faces, (at == 0, at == count - 1), strict=True):
                if outermost:
                    nodes = face.nodes.unpack()
                    touching[nodes[nodes > 0] + start] = True
    return touching


def stitch(tiling: Tiling, tiles: Sequence[Tile], filters: Filters) -> StitchedHierarchy:
    """Number the tiles' nodes on from each other, and grow one forest from their merges and the seams."""
    starts = np.cumsum([0, *(len(tile.sizes) - 1 for tile in tiles)], dtype=np.int32)
    pairs, levels = map(np.concatenate, zip(*_merges(tiling, tiles, starts), strict=True))
    sizes, seeds = (
        np.concatenate([[0], *(values[1:] for values in column)], dtype=np.int32)
        for column in zip(*((tile.sizes, tile.seeds) for tile in tiles), strict=True)
    )
    possible = np.isfinite(levels)
    pairs, levels = pairs[possible], levels[possible]
    # The parts of a node that a seam has cut are one at level 0, which `from_merges` keeps for seeds.
    levels = np.where(levels > tiling.floor, np.maximum(levels, 2e-9), 0)
    forest = in_background(Hierarchy.from_merges, None, pairs, levels, seeds)
    return StitchedHierarchy(
        Mosaic(tiling, [tile.nodes for tile in tiles], [tile.completed for tile in tiles], starts),
        forest.parent,
        forest.step,
        np.where(forest.levels < 2e-9, 0, forest.levels),
        filters,
        node_sizes=sizes,
        border_nodes=_on_border(tiling, tiles, starts),
        direct=tiles[0].direct,
    )
