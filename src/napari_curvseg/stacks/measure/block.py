"""One block of a frame, with all that is measured on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask
from napari_curvseg.engine.parallel import Window

Columns = dict[str, Array]
"""A table. For the small ones of each block and frame, pandas takes longer than the measuring."""

OUTSIDE = -1
"""The label beyond the image's border. Lower labels are cells that a filter dropped."""


@dataclass(frozen=True)
class Block:
    """Contiguous arrays of one shape. `core` is the block within its margin, and lies at `origin`.

    `height` is that of a surface, in the unit of `voxel`, and `slopes` are its derivatives along Y and X.
    """

    core: Window
    origin: list[int]
    voxel: Floats
    labels: Ints
    channels: list[Array]
    completed: Mask | None
    nuclei: Ints | None
    height: Floats | None
    slopes: list[Floats]


def rows_of(table: Columns, which: Ints | Mask) -> Columns:
    return {name: column[which] for name, column in table.items()}


def added(parts: list[Columns], key: str) -> Columns:
    """The blocks' sums added up, and sorted by `cell` and another key."""
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    group, cell, other = grouped(table.pop("cell"), table.pop(key))
    sums = {name: np.bincount(group, column).astype(float) for name, column in table.items()}
    return rows_of({"cell": cell, key: other} | sums, np.lexsort((other, cell)))


def is_cell(labels: Ints) -> Mask:
    """Whether each label is a cell, kept or dropped."""
    return (labels > 0) | (labels < OUTSIDE)


def grouped(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the distinct pairs: the number of each pair, and the two members for each number."""
    a, b = (ids if ids.dtype == np.int32 else pd.factorize(ids)[0] for ids in (first, second))
    group, keys = pd.factorize(a * np.int64(2**32 + 40503) + b, size_hint=4096)  # an odd factor hashes evenly
    row = np.empty(len(keys), int)
    row[group] = np.arange(len(group))
    return group, first[row].astype(np.int64), second[row].astype(np.int64)
