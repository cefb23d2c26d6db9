"""Sums over pairs of nodes, so that no matrix of pixels is ever built."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import Window, in_background, parallel_map, slabs


class PairSums(NamedTuple):
    """Each distinct pair of nodes, the lower first, and one row of sums for each."""

    pairs: Ints
    sums: Floats


@kernel
def _accumulate(first: Ints, second: Ints, values: Floats, latest: Ints, links: Ints, sums: Floats) -> int:
    """A row of `links` holds a pair, and the row of the lower node's previous pair.

    A node's pair with itself, by far the commonest, has a chain of its own in `latest`.
    """
    count, row, base = 0, -1, latest[-1]
    for i in range(len(first)):
        low, high = min(first[i], second[i]), max(first[i], second[i])
        if low == 0:
            continue
        if row < 0 or links[row, 0] != low or links[row, 1] != high:
            chain = 2 * (low - base) + (low == high)
            row = latest[chain]
            while row >= 0 and links[row, 1] != high:
                row = links[row, 2]
            if row < 0:
                row, count = count, count + 1
                links[row, 0], links[row, 1], links[row, 2] = low, high, latest[chain]
                latest[chain] = row
        for k in range(values.shape[1]):
            sums[row, k] += values[i, k]
    return count


def sum_pairs(first: Ints, second: Ints, values: Floats) -> PairSums:
    """Add up the rows of `values` for each unordered pair. Pairs with node 0 are dropped."""
    first, second = (np.ascontiguousarray(nodes, np.int32).ravel() for nodes in (first, second))
    values = np.ascontiguousarray(values, np.float32).reshape(len(first), values.shape[-1])
    top = int(first.max(initial=0))
    lower = np.minimum(first, second)
    base = int(lower.min(initial=top, where=lower > 0))
    latest = np.append(np.full(2 * (top - base + 1), -1, np.int32), np.int32(base))
    links, sums = np.empty((len(first), 3), np.int32), np.zeros(values.shape, np.float32)
    count = _accumulate(first, second, values, latest, links, sums)
    return PairSums(links[:count, :2].copy(), sums[:count].copy())


def combine(parts: Iterable[PairSums]) -> PairSums:
    """Add several sets of sums together."""
    pairs, sums = map(np.concatenate, zip(*parts, strict=True))
    return sum_pairs(pairs[:, 0], pairs[:, 1], sums)


def sum_over_slabs(shape: Sequence[int], parts: Callable[[Window], Iterable[PairSums]]) -> PairSums:
    """Add up what `parts` finds in each slab of an image, on all cores."""
    windows = [(part, *(slice(0, length) for length in shape[1:])) for part in slabs(shape)]
    return in_background(combine, parallel_map(lambda window: combine(parts(window)), windows))


def shifted(block: Array, halo: Sequence[int], offset: Sequence[int] | Ints) -> Array:
    """For each pixel of a padded block's core, the pixel at `offset` from it."""
    return block[tuple(slice(m + o, n - m + o) for m, o, n in zip(halo, offset, block.shape, strict=True))]
