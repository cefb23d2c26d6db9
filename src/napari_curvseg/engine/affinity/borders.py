"""The borders between fragments: where contours lie, between the pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.affinity.pairs import PairSums, sum_over_slabs, sum_pairs
from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.parallel import Window


class Borders(NamedTuple):
    """Each pair of touching nodes, their border's length (its area in 3D), and its mean energy."""

    pairs: Ints
    length: Floats
    strength: Floats


def _sides(window: Window, axis: int, length: int) -> tuple[Window, Window]:
    """The window's pixels that have a next one along `axis`, and those next ones."""
    start, stop = window[axis].start, min(window[axis].stop, length - 1)
    here, there = ((*window[:axis], slice(start + i, stop + i), *window[axis + 1 :]) for i in (0, 1))
    return here, there


def find_borders(nodes: Ints, energy: Floats, spacing: Spacing) -> Borders:
    """Measure the borders. The energy between two pixels is the greater of theirs."""

    def parts(window: Window) -> Iterator[PairSums]:
        for axis, step in enumerate(spacing):
            here, there = _sides(window, axis, nodes.shape[axis])
            crossing = np.flatnonzero(nodes[here] != nodes[there])
            values = np.full((len(crossing), 2), np.prod(spacing) / step, np.float32)
            values[:, 1] *= np.maximum(energy[here], energy[there]).take(crossing)
            yield sum_pairs(nodes[here].take(crossing), nodes[there].take(crossing), values)

    pairs, sums = sum_over_slabs(nodes.shape, parts)
    return Borders(pairs, sums[:, 0], sums[:, 1] / sums[:, 0])


def draw_borders(nodes: Ints, pairs: Ints, values: Floats) -> Floats:
    """An image of one value for each border, on the pixel before it."""
    picture = np.zeros(nodes.shape, np.float32)
    if not len(pairs):
        return picture
    keys = pairs.min(1).astype(np.int64) << 32 | pairs.max(1)
    order = np.argsort(keys)
    keys, values = keys[order], values[order]
    for axis, length in enumerate(nodes.shape):
        here, there = _sides(tuple(slice(0, n) for n in nodes.shape), axis, length)
        crossing = nodes[here] != nodes[there]
        first, second = nodes[here][crossing], nodes[there][crossing]
        wanted = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
        row = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = np.where(keys[row] == wanted, values[row], 0)
        picture[here][crossing] = np.maximum(picture[here][crossing], found)
    return picture
