"""The hierarchy: a forest of merges, so that another granularity is a table look-up."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask, Node
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import in_background, parallel_map, spans

DEFAULT_LEVEL = 0.5


class Filters(NamedTuple):
    """Which segments become 0: by their size in pixels, or for touching the image's border."""

    smallest: float = 0
    largest: float = np.inf
    drop_border: bool = False


NO_FILTERS = Filters()


@kernel
def find_root(parent: Ints, node: Node) -> Node:
    """The root of a node's tree, halving the path to it."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _grow_forest(pairs: Ints, seeds: Ints, root: Ints, parent: Ints, step: Ints, taken: Ints) -> int:
    count = 0
    for k in range(len(pairs)):
        a, b = find_root(root, np.int64(pairs[k, 0])), find_root(root, np.int64(pairs[k, 1]))
        if a != b and (seeds[a] == seeds[b] or seeds[a] == 0 or seeds[b] == 0):
            low, high = min(a, b), max(a, b)
            root[high], parent[high], step[high], seeds[low] = low, low, count, max(seeds[a], seeds[b])
            taken[count] = k
            count += 1
    return count


@kernel
def _number_segments(parent: Ints, step: Ints, steps: int, table: Ints) -> None:
    count = 0
    for node in range(1, len(table)):
        count += step[node] >= steps
        table[node] = table[parent[node]] if step[node] < steps else count


@kernel
def _look_up(table: Ints, nodes: Ints, out: Ints) -> None:
    for i in range(len(nodes)):
        out[i] = table[np.uint32(nodes[i])]


@kernel
def _last_joins(parent: Ints, step: Ints, pairs: Ints, never: int, joins: Ints) -> None:
    for k in range(len(pairs)):
        a, b, last = pairs[k, 0], pairs[k, 1], 0
        while a != b and last < never:
            a, b = (a, b) if step[a] < step[b] else (b, a)
            last, a = step[a], parent[a]
        joins[k] = min(last, never)


def look_up(table: Ints, nodes: Ints) -> Ints:
    """`table[nodes]` as int32, on all cores."""
    flat, out = np.ascontiguousarray(nodes, np.int32).ravel(), np.empty(nodes.size, np.int32)
    table = np.ascontiguousarray(table, np.int32)
    parallel_map(lambda part: _look_up(table, flat[part], out[part]), spans(nodes.size, 1 << 20))
    return out.reshape(nodes.shape)


def same_seed_pairs(seeds: Ints) -> Ints:
    """Pairs of nodes that chain together all those of each seed."""
    seeded = np.flatnonzero(seeds)
    seeded = seeded[np.argsort(seeds[seeded], kind="stable")]
    pairs = np.stack([seeded[:-1], seeded[1:]], 1, dtype=np.int32)
    return np.asarray(pairs[seeds[pairs[:, 0]] == seeds[pairs[:, 1]]])


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Nested segmentations of an image's `nodes`, from level 0, the finest, to level 1.

    At merge number `step[n]`, the segment whose lowest node is n joins that of the lower node `parent[n]`.
    `levels` gives each merge's level, in rising order.
    """

    nodes: Ints
    parent: Ints
    step: Ints
    levels: Floats
    filters: Filters = NO_FILTERS

    @classmethod
    def from_merges(cls, nodes: Ints, pairs: Ints, levels: Floats, seeds: Ints) -> "Hierarchy":
        """Join the pairs of touching nodes in the order of their levels; ties keep the given order.

        `seeds` has an entry for each node. One seed's nodes are joined at every level, and two seeds' never.
        """
        forced, order = same_seed_pairs(seeds), np.argsort(levels, kind="stable")
        pairs = np.concatenate([forced, pairs[order]]).astype(np.int32, "C")
        levels = np.concatenate([np.zeros(len(forced)), levels[order].clip(1e-9, 1)])
        parent, step = np.arange(len(seeds), dtype=np.int32), np.full(len(seeds), len(seeds), np.int32)
        taken = np.empty(len(seeds), np.int32)
        count = in_background(_grow_forest, pairs, seeds.astype(np.int32), parent.copy(), parent, step, taken)
        return cls(nodes, parent, step, levels[taken[:count]])

    def filtered(self, filters: Filters) -> "Hierarchy":
        """The same merges with other filters. The pixels are counted once for all of them."""
        other = replace(self, filters=filters)
        if filters != NO_FILTERS:
            vars(other).update(sizes=self.sizes, on_border=self.on_border)
        return self if filters == self.filters else other

    @cached_property
    def sizes(self) -> Ints:
        """Each node's count of pixels."""
        flat = self.nodes.ravel()
        parts = (np.bincount(flat[part], minlength=len(self.parent)) for part in spans(flat.size, 1 << 22))
        return np.asarray(sum(parts))

    @cached_property
    def on_border(self) -> Mask:
        """Whether each node touches the border of the image."""
        touching = np.zeros(len(self.parent), bool)
        for axis in range(self.nodes.ndim):
            touching[self.nodes.take([0, -1], axis)] = True
        return touching

    def _steps(self, level: float | None, n_segments: int | None) -> int:
        if n_segments is None:
            level = DEFAULT_LEVEL if level is None else level
            if not (isinstance(level, Real) and 0 <= level <= 1):
                raise CurvsegError(f"The level is {level!r}; give one from 0 (finest) to 1 (coarsest).")
            return int(np.searchsorted(self.levels, level, "right"))
        if level is not None:
            raise CurvsegError("Both a level and n_segments were given; give one of them.")
        if not (isinstance(n_segments, Real) and n_segments >= 1) or n_segments % 1:
            raise CurvsegError(f"n_segments is {n_segments!r}; give a whole number of at least 1.")
        return int(np.clip(len(self.parent) - 1 - n_segments, self._steps(0, None), len(self.levels)))

    def table(self, level: float | None = None, *, n_segments: int | None = None) -> Ints:
        """Each node's label. Segments are numbered from 1 in the order of their lowest nodes."""
        table = np.zeros(len(self.parent), np.int32)
        _number_segments(self.parent, self.step, self._steps(level, n_segments), table)
        return self.sifted(table)

    def sifted(self, table: Ints) -> Ints:
        """A table without the segments that the filters drop."""
        if self.filters == NO_FILTERS:
            return table
        sizes = np.bincount(table, self.sizes)
        keep = (sizes >= self.filters.smallest) & (sizes <= self.filters.largest)
        keep[0] = keep[table[self.on_border & self.filters.drop_border]] = False
        return np.asarray((keep * np.cumsum(keep))[table], np.int32)

    def labels(self, level: float | None = None, *, n_segments: int | None = None) -> Ints:
        """The label image at a level (by default 0.5), or with as near to `n_segments` as exists."""
        return look_up(self.table(level, n_segments=n_segments), self.nodes)

    def joining_levels(self, pairs: Ints) -> Floats:
        """The level at which each pair of nodes comes together; infinite if it never does."""
        joins = np.empty(len(pairs), np.int32)
        _last_joins(self.parent, self.step, np.ascontiguousarray(pairs, np.int32), len(self.levels), joins)
        return np.where(pairs[:, 0] == pairs[:, 1], 0, np.append(self.levels, np.inf)[joins])
