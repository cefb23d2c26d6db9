"""The points where three cells meet, or four in a volume."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_curvseg.engine.parallel import flat_strides
from napari_curvseg.stacks.measure.block import Block, is_cell

ONE_VERTEX = 2.0  # pixels. The grid splits a meeting of four or more cells into corners this close.


def corners(block: Block) -> pd.DataFrame:
    """A row for each `cell` at each pixel corner that is a vertex, with the corner's place in pixels
    (`m0`, `m1`) and each channel's mean around it (`i0`)."""
    labels, ndim = block.labels, block.labels.ndim
    shifts = list(product((0, 1), repeat=ndim))
    differs = np.zeros(labels.shape, bool)
    for shift in shifts[1:]:
        shifted = tuple(
            slice(part.start + n, part.stop + n) for part, n in zip(block.core, shift, strict=True)
        )
        differs[block.core] |= labels[block.core] != labels[shifted]
    around = np.flatnonzero(differs)[:, None] + np.dot(shifts, flat_strides(labels.shape))
    cells = np.sort(labels.ravel()[around], axis=1)
    counted = is_cell(cells)
    counted[:, 1:] &= cells[:, 1:] != cells[:, :-1]
    corner, member = np.nonzero(counted & (counted.sum(1, keepdims=True) > ndim))
    columns = {"cell": cells[corner, member].astype(np.int64)}
    for axis, index in enumerate(np.unravel_index(around[corner, 0], labels.shape)):
        columns[f"m{axis}"] = index + 0.5 + block.origin[axis] - block.core[axis].start
    for n, channel in enumerate(block.channels):
        columns[f"i{n}"] = channel.ravel()[around[corner]].mean(1, dtype=float)
    return pd.DataFrame(columns)


def merged_corners(rows: pd.DataFrame, ndim: int) -> pd.DataFrame:
    """A row for each vertex of a kept cell: the mean of its `corners`, how many `cells` meet there, and the
    `labels` of the kept ones."""
    place = [f"m{axis}" for axis in range(ndim)]
    rows = rows.sort_values(place, ignore_index=True)
    is_new = ~rows.duplicated(place)
    points = rows[is_new].drop(columns="cell")
    near = KDTree(points[place]).query_pairs(ONE_VERTEX, output_type="ndarray")
    vertex = connected_components(coo_array((np.ones(len(near)), near.T), (len(points),) * 2), False)[1]
    members = pd.DataFrame({"vertex": vertex[is_new.cumsum() - 1], "cell": rows["cell"]}).drop_duplicates()
    kept = members[members["cell"] > 0].sort_values("cell")
    labels = (kept["cell"].astype(str) + " ").groupby(kept["vertex"]).sum().astype(str).str.rstrip()
    table = points.groupby(vertex).mean().assign(cells=members["vertex"].value_counts())
    return table.loc[labels.index].assign(labels=labels)
