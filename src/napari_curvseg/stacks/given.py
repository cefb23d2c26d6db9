"""Labels from elsewhere as a hierarchy: level 0.5 gives them back, and the image's contours give the rest."""

import numpy as np

from napari_curvseg.engine.affinity.pairs import sum_pairs
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut.hierarchy import DEFAULT_LEVEL, Hierarchy, same_seed_pairs
from napari_curvseg.stacks.graph import RegionGraph, merge_arrays

APART = 1e-4  # keeps two labels apart at level 0.5 even where no contour lies between them


def around_labels(graph: RegionGraph) -> RegionGraph:
    """Squeeze the merges within each label below level 0.5, and merge labels above it, the weakest
    border first. A graph without `given` labels stays as it is."""
    if "given" not in graph.arrays:
        return graph
    given, (pairs, length, strength) = graph["given"], graph.borders
    _, first, cell = np.unique(given, return_index=True, return_inverse=True)
    a, b = first[cell][pairs].T
    inner, loose = pairs[a == b], same_seed_pairs(given)  # a label may be in several parts
    outer, sums = sum_pairs(a[a != b], b[a != b], np.stack([length, length * strength], 1)[a != b])
    walls = sums[:, 1] / sums[:, 0]
    typical = np.median(walls) if walls.any() else 1
    levels = [
        DEFAULT_LEVEL * np.minimum(graph.hierarchy.joining_levels(inner), 1),
        np.full(len(loose), DEFAULT_LEVEL),
        DEFAULT_LEVEL + (1 - DEFAULT_LEVEL) * np.maximum(walls / (walls + typical + APART), APART),
    ]
    merges = np.concatenate([inner, loose, outer])
    hierarchy = Hierarchy.from_merges(graph.hierarchy.nodes, merges, np.concatenate(levels), graph["seeds"])
    return RegionGraph({**graph.arrays, **merge_arrays(hierarchy)})


def given_ids(table: Ints, given: Ints, start: int) -> Ints:
    """The id of each label in a table: the given one if it is still that very cell, or else start + label."""
    label, old = np.divmod(np.unique(table.astype(np.int64) << 32 | given), 1 << 32)
    _, row, counts = np.unique(old, return_inverse=True, return_counts=True)
    same = (counts[row] == 1) & (np.bincount(label)[label] == 1)
    ids = np.arange(start, start + table.max() + 1, dtype=np.int32)
    ids[label[same]], ids[0] = old[same], 0
    return ids
