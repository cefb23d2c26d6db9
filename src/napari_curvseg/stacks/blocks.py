"""Read an array that may be larger than memory, in short steps."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window, in_background
from napari_curvseg.engine.progress import report

SIDE = 2048  # of the block that is read at once, unless a chunk is larger


def windows(shape: Sequence[int], chunks: Sequence[Sequence[int]] | None = None) -> list[Window]:
    """Windows that cover an array without cutting any of its Dask `chunks`, so none is computed twice."""
    room, parts = SIDE**2, []
    for axis in reversed(range(len(shape))):
        ends, cuts = np.cumsum(chunks[axis] if chunks else np.ones(shape[axis], int)), [0]
        for start, end in itertools.pairwise([0, *ends.tolist()]):
            if end - cuts[-1] > min(room, SIDE) and start > cuts[-1]:
                cuts.append(start)
        parts.append([slice(*pair) for pair in itertools.pairwise([*cuts, shape[axis]])])
        room //= max(part.stop - part.start for part in parts[-1])
    return list(itertools.product(*reversed(parts)))


def read_blocks(data: Any) -> Iterator[tuple[Window, Array]]:
    """Each window of a NumPy or Dask array, with its values. Reports the progress."""
    parts = windows(data.shape, getattr(data, "chunks", None))
    for done, window in enumerate(parts):
        report(done / len(parts))
        yield window, in_background(np.asarray, data[window])
