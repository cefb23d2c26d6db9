"""Segment one tile within its halo, and keep only what stitching needs."""

from typing import NamedTuple

import numpy as np
from skimage.measure import label

from napari_curvseg.engine.affinity.borders import find_borders
from napari_curvseg.engine.affinity.seeds import node_seeds
from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.cut.hierarchy import Hierarchy, look_up
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.graph import PER_PIXEL, RegionGraph, extents_of, merge_arrays
from napari_curvseg.stacks.packed import Packed, pack
from napari_curvseg.stacks.stages import Stages, checked_ids


class Face(NamedTuple):
    """One side of a core: each pixel's node and energy, and the level at which it joins the one beyond."""

    nodes: Packed
    energy: Packed
    levels: Packed


class Tile(NamedTuple):
    """The arrays of a core's `RegionGraph`, with nodes numbered from 1.

    A whole frame has its `table`. A part of one has, in place of its hierarchy, the level at which each
    border goes (`joins`), and the first and the last of its `faces` along each axis.
    """

    arrays: dict[str, Packed]
    table: Ints | None = None
    faces: tuple[tuple[Face, ...], ...] = ()


def segment_tile(
    frame: Frame,
    seeds: Array | None,
    labels: Array | None,
    *,
    core: Window,
    chunk: tuple[int, ...],
    recipe: Recipe,
    n_segments: int | None,
    floor: float,
    progress: Progress,
) -> Tile:
    """Run the stages on a window, and cut out the `core`. Merges up to level `floor` are final."""
    seeds = None if seeds is None else checked_ids(seeds, "seeds")
    whole = frame.pixels[0][core].shape == frame.shape and not floor
    with watching(progress):
        if not whole and frame.valid is not None and not frame.valid[core].any():
            graph, energy = background(frame.shape), np.broadcast_to(np.float32(0), frame.shape)
        else:
            with step(0, 0.9):
                stages = Stages(frame, seeds, labels)
                cut = stages.cut(recipe, n_segments)
                graph, energy, table = stages.graph(cut), cut.affinity.edges.completed, cut.table
                del stages, cut
            if whole:
                return Tile(graph.packed, table)
        with step(0.9, 1):
            return _cut_out(graph, energy, frame, seeds, core, chunk, floor)


def background(shape: tuple[int, ...]) -> RegionGraph:
    nodes, no_pairs = np.zeros(shape, np.int32), np.empty((0, 2), np.int32)
    hierarchy = Hierarchy.from_merges(nodes, no_pairs, np.empty(0), np.zeros(1, np.int32))
    return RegionGraph({"nodes": nodes, "completed": nodes > 0, **merge_arrays(hierarchy)})


def _cut_out(
    graph: RegionGraph,
    energy: Floats,
    frame: Frame,
    seeds: Ints | None,
    core: Window,
    chunk: tuple[int, ...],
    floor: float,
) -> Tile:
    """Parts that meet only in the halo are left to the neighbouring tile, so segments stay connected."""
    hierarchy, fine = graph.hierarchy, graph.nodes(core)
    nodes = label(look_up(hierarchy.table(floor), fine), connectivity=1).astype(np.int32)
    member = np.zeros(nodes.max() + 1, np.int32)
    member[nodes] = fine
    borders, extents = find_borders(nodes, energy[core], frame.spacing), extents_of(nodes, len(member))
    arrays: dict[str, Array] = {"seeds": node_seeds(nodes, None if seeds is None else seeds[core])}
    arrays |= borders._asdict() | extents._asdict()
    arrays["joins"] = hierarchy.joining_levels(member[borders.pairs])
    if "given" in graph.arrays:
        arrays["given"] = graph["given"][member]
    if "confidence" in graph.arrays:
        sums = np.bincount(nodes.ravel(), graph["confidence"].take(fine).ravel())
        arrays["confidence"] = (sums / np.maximum(extents.sizes, 1)).astype(np.float32)
    images = {name: graph[name][core] for name in PER_PIXEL if name in graph.arrays} | {"nodes": nodes}
    packed = {
        name: pack(array, chunk if name in images else None) for name, array in (arrays | images).items()
    }
    faces = tuple(
        tuple(_face(nodes, energy[core], hierarchy, core, axis, end) for end in (0, -1))
        for axis in range(nodes.ndim)
    )
    return Tile(packed, None, faces)


def _face(nodes: Ints, energy: Floats, hierarchy: Hierarchy, core: Window, axis: int, end: int) -> Face:
    inner, outer = (core[axis].stop - 1, core[axis].stop) if end else (core[axis].start, core[axis].start - 1)
    here, beyond = (
        hierarchy.nodes[(*core[:axis], place, *core[axis + 1 :])].ravel()
        for place in np.clip([inner, outer], 0, hierarchy.nodes.shape[axis] - 1)
    )
    levels = hierarchy.joining_levels(np.stack([here, beyond], 1))
    return Face(pack(nodes.take(end, axis).ravel()), pack(energy.take(end, axis).ravel()), pack(levels))
