"""Segment one tile within its halo, and keep only what stitching and drawing need."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from skimage.measure import label

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity.borders import find_borders
from napari_curvseg.engine.affinity.seeds import node_seeds
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS, Hierarchy, look_up
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.seeds import checked_seeds
from napari_curvseg.stacks.tiles.packed import Packed, pack


class Face(NamedTuple):
    """The nodes along one side of a core, and the level at which each pixel joins the one beyond it."""

    nodes: Packed
    levels: Packed


class Tile(NamedTuple):
    """A core's nodes, numbered from 1, with each one's size and seed, and the merges among them.

    `faces` holds the first and the last face along each axis. `direct` is the table of a k-way cut.
    """

    nodes: Packed
    completed: Packed
    sizes: Ints
    seeds: Ints
    pairs: Ints
    levels: Floats
    faces: list[list[Face]]
    direct: Ints | None


def segment_tile(
    frame: Frame,
    seeds: Ints | None,
    core: Window,
    recipe: Recipe,
    n_segments: int | None,
    floor: float,
    progress: Progress,
) -> Tile:
    """Run the stages on a window, and cut out the `core`. Merges up to level `floor` are final."""
    seeds = None if seeds is None else checked_seeds(seeds)
    with watching(progress):
        hierarchy, completed, direct = _stages(frame, seeds, core, recipe, n_segments)
        nodes = hierarchy.nodes[core]
        if nodes.shape == frame.shape and not floor:
            pairs, levels = _merges(hierarchy)
            seeded: Ints = np.zeros(len(hierarchy.parent), np.int32)
        else:
            with step(0.9, 1):
                nodes = label(look_up(hierarchy.table(floor), nodes), connectivity=1).astype(np.int32)
                pairs, levels = _forest(nodes, hierarchy, core)
            seeded = node_seeds(nodes, None if seeds is None else seeds[core])
        sizes = np.bincount(nodes.ravel(), minlength=len(seeded))
        faces = [[_face(nodes, hierarchy, core, axis, end) for end in (0, -1)] for axis in range(nodes.ndim)]
        return Tile(pack(nodes), completed, sizes, seeded, pairs, levels, faces, direct)


def background(shape: tuple[int, ...]) -> Hierarchy:
    """The hierarchy of a frame with nothing in it."""
    no_pairs, no_seeds = np.empty((0, 2), np.int32), np.zeros(1, np.int32)
    return Hierarchy.from_merges(np.zeros(shape, np.int32), no_pairs, np.empty(0), no_seeds)


def _stages(
    frame: Frame, seeds: Ints | None, core: Window, recipe: Recipe, n_segments: int | None
) -> tuple[Hierarchy, Packed, Ints | None]:
    if frame.valid is not None and not frame.valid[core].any():
        return background(frame.shape), pack(frame.valid[core]), None
    with step(0, 0.5):
        edges = stages.detect_edges(frame, recipe)
    with step(0.5, 0.7):
        affinity = stages.build_affinity(edges, recipe, seeds)
    with step(0.7, 0.9):
        cut = stages.cut(affinity, recipe, n_segments)
    direct = cut.table if recipe.cut_method == "k-way" else None
    return cut.hierarchy.filtered(NO_FILTERS), pack(edges.imagined[core]), direct


def _merges(hierarchy: Hierarchy) -> tuple[Ints, Floats]:
    """The pairs and levels from which `from_merges` makes the same hierarchy."""
    merged = np.argsort(hierarchy.step)[: len(hierarchy.levels)]
    return np.stack([merged, hierarchy.parent[merged]], 1, dtype=np.int32), hierarchy.levels


def _forest(pieces: Ints, hierarchy: Hierarchy, core: Window) -> tuple[Ints, Floats]:
    """The fewest pairs of touching pieces that merge as the hierarchy does, and their levels.

    Pieces that meet only in the halo are left to the neighbouring tile, so segments stay connected.
    """
    member = np.zeros(pieces.max() + 1, np.int32)
    member[pieces] = hierarchy.nodes[core]
    touching = find_borders(pieces, np.broadcast_to(np.float32(0), pieces.shape), (1,) * pieces.ndim).pairs
    levels = hierarchy.joining_levels(member[touching])
    graph = sparse.csr_array((levels + 1, tuple(touching.T)), (len(member),) * 2)  # 0 would be no link
    pairs = np.stack(minimum_spanning_tree(graph).nonzero(), 1, dtype=np.int32)
    return pairs, hierarchy.joining_levels(member[pairs])


def _face(pieces: Ints, hierarchy: Hierarchy, core: Window, axis: int, end: int) -> Face:
    inner, outer = (core[axis].stop - 1, core[axis].stop) if end else (core[axis].start, core[axis].start - 1)
    here, beyond = (
        hierarchy.nodes[(*core[:axis], place, *core[axis + 1 :])].ravel()
        for place in np.clip([inner, outer], 0, hierarchy.nodes.shape[axis] - 1)
    )
    levels = hierarchy.joining_levels(np.stack([here, beyond], 1))
    return Face(pack(pieces.take(end, axis).ravel()), pack(levels))
