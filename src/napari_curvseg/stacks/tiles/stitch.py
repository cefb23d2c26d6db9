"""One region graph for a frame, from those of its tiles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints, Spacing
from napari_curvseg.engine.cut.hierarchy import Hierarchy
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.windows import corner, shape_of, tiled
from napari_curvseg.stacks.graph import PER_NODE, PER_PIXEL, RegionGraph, merge_arrays
from napari_curvseg.stacks.packed import Packed, pack
from napari_curvseg.stacks.tiles.plan import Tiling
from napari_curvseg.stacks.tiles.tile import Face, Tile

ABOVE_ZERO = 2e-9  # `Hierarchy.from_merges` raises levels to 1e-9, which here stands for 0

Borders = tuple[Ints, Floats, Floats, Floats]
"""Pairs of nodes, with each border's length, its strength and the level at which it goes."""


def stitch(tiling: Tiling, tiles: Sequence[Tile], spacing: Spacing, limits: Floats) -> RegionGraph:
    """Number the tiles' nodes on from each other, and grow one forest from their borders and the seams."""
    starts = np.cumsum([0, *(len(tile.arrays["sizes"]) - 1 for tile in tiles)], dtype=np.int32)
    names = {name for tile in tiles for name in tile.arrays}
    arrays: dict[str, Array | Packed] = {"limits": limits}
    with step(0, 0):
        arrays |= {name: _mosaic(tiling, tiles, name, starts) for name in PER_PIXEL if name in names}
        arrays |= {name: pack(_per_node(tiling, tiles, name)) for name in PER_NODE if name in names}
        columns = zip(*_borders(tiling, tiles, spacing, starts), strict=True)
        pairs, length, strength, levels = map(np.concatenate, columns)
        arrays |= {"pairs": pack(pairs), "length": pack(length), "strength": pack(strength)}
        possible = np.isfinite(levels)
        pairs, levels = pairs[possible], levels[possible]
        levels = np.where(levels > tiling.floor, np.maximum(levels, ABOVE_ZERO), 0)
        forest = in_background(Hierarchy.from_merges, None, pairs, levels, np.asarray(arrays["seeds"]))
        forest = replace(forest, levels=np.where(forest.levels < ABOVE_ZERO, 0, forest.levels))
        return RegionGraph(RegionGraph(arrays | merge_arrays(forest)).packed)


def _mosaic(tiling: Tiling, tiles: Sequence[Tile], name: str, starts: Ints) -> Packed:
    """An image of the tiles' chunks. A tile outside the mask may lack it."""
    chunks, offsets = {}, {}
    for tile, core, start in zip(tiles, tiling.cores, starts.tolist(), strict=False):
        part = tile.arrays.get(name) or pack(np.zeros(shape_of(core), bool), tiling.chunk)
        for box, chunk in zip(tiled(part.shape, part.size), part.chunks, strict=True):
            place = tuple(corner(core) + corner(box))
            chunks[place], offsets[place] = chunk, start
    places = sorted(chunks)
    added = [offsets[place] for place in places] if name == "nodes" else []
    return Packed(tiling.shape, part.dtype, tiling.chunk, [chunks[place] for place in places], added)


def _per_node(tiling: Tiling, tiles: Sequence[Tile], name: str) -> Array:
    """The tiles' values one after the other, with 0 for the background."""
    parts = [
        np.asarray(tile.arrays[name])[1:] + corner(core).astype(np.int32)
        if name in ("low", "high")
        else np.asarray(tile.arrays[name])[1:]
        for tile, core in zip(tiles, tiling.cores, strict=True)
        if name in tile.arrays
    ]
    return np.concatenate([np.zeros((1, *parts[0].shape[1:]), parts[0].dtype), *parts])


def _borders(tiling: Tiling, tiles: Sequence[Tile], spacing: Spacing, starts: Ints) -> Iterator[Borders]:
    for number, (tile, place) in enumerate(zip(tiles, np.ndindex(tiling.counts), strict=True)):
        report(0)
        pairs, length, strength, joins = (
            np.asarray(tile.arrays[name]) for name in ("pairs", "length", "strength", "joins")
        )
        yield pairs + starts[number], length, strength, joins
        for axis in np.flatnonzero(place):
            before = number - math.prod(tiling.counts[axis + 1 :])
            side = math.prod(spacing) / spacing[axis]
            yield _seam(tiles[before].faces[axis][-1], tile.faces[axis][0], starts[[before, number]], side)


def _seam(before: Face, after: Face, starts: Ints, side: float) -> Borders:
    """The borders across a seam, each pixel of which counts as `side`. Two pixels join once both tiles
    have joined them."""
    pairs = np.stack([before.nodes, after.nodes], 1)
    energy, levels = np.maximum(before.energy, after.energy), np.maximum(before.levels, after.levels)
    order = np.argsort(levels, kind="stable")
    order = order[pairs[order].all(1)]
    _, first, border, counts = np.unique(pairs[order].view(np.int64).ravel(), True, True, True)
    length, strength = np.array([side * counts, np.bincount(border, energy[order]) / counts], np.float32)
    return pairs[order[first]] + starts, length, strength, levels[order[first]]
