"""Mend each frame's segmentation by the frames around it.

A wall may come into being, when a cell divides, but cells do not fuse. So each wall's presence in the
neighbouring frames is read as a noisy record of a history with at most one change. A cell that another frame
shows as several is first parted along its hierarchy; then every wall, old or new, is judged by its record.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_curvseg.engine.affinity.pairs import sum_pairs
from napari_curvseg.engine.arrays import Floats, Ints, Mask, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut.hierarchy import Hierarchy, look_up
from napari_curvseg.engine.progress import each
from napari_curvseg.tracking.cells import Seen, describe
from napari_curvseg.tracking.flow import Smoother, first_flow

WITNESSES = 3  # frames on either side
MOST_PARTS = 4  # into which one cell is cut
SMALLEST_PART = 0.25  # of the usual size
PURE = 0.85  # a branch of the hierarchy with this share in one part goes to it whole
MAJORITY = 0.55  # the share of a cell that must lie in another for it to count as within that
STRAY = 0.35  # a part that covers less of the cell that it lies in has only strayed into it
LEAST_AGREEMENT = 0.3  # a frame in which a smaller share of the cells is found again is no witness
# Costs of a wall's history, against 1 for each frame that contradicts it.
OWN_WALL, OWN_GAP = 1.7, 1.0  # contradicting this frame: a wall fades more easily than one is made up
DIVISION, FUSION = 1.2, 1.6


class _Witness(NamedTuple):
    """Another frame, `offset` frames later: its cell's row at each sample of this one, and its cells' sizes
    in such samples."""

    offset: int
    rows: Ints
    sizes: Floats


def _largest_share(own: Ints, other: Ints, sizes: Floats) -> tuple[Ints, Floats]:
    """For each of `own`'s values, the value of `other` that has most of its size, or -1, and that share."""
    pairs, sums = sum_pairs(
        (own + 1).clip(0), np.where(other < 0, 0, other + len(sizes) + 1), np.ones((len(own), 1))
    )
    order = np.argsort(sums[:, 0], kind="stable")
    best, amount = np.full(len(sizes), -1), np.zeros(len(sizes))
    best[pairs[order, 0] - 1], amount[pairs[order, 0] - 1] = pairs[order, 1] - len(sizes) - 1, sums[order, 0]
    return best, amount / sizes.clip(1e-9)


def _within(own: Ints, other: Ints, sizes: Floats) -> Ints:
    best, share = _largest_share(own, other, sizes)
    return np.where(share >= MAJORITY, best, -1)


@kernel
def _descend(merged: Ints, parent: Ints, votes: Floats, part: Ints) -> None:
    """Undo the merges of nodes `merged`, the last first, until each branch's votes are for one part."""
    for node in merged:
        votes[parent[node]] += votes[node]
    for node in merged[::-1]:
        rest = np.int64(parent[node])
        if part[rest] >= 0:
            part[node] = part[rest]
            continue
        whole = votes[rest].argmax()
        votes[rest] -= votes[node]
        for branch in (node, rest):
            if votes[branch].max() >= PURE * votes[branch].sum():
                part[branch] = votes[branch].argmax() if votes[branch].max() > 0 else whole
    for node in range(len(part)):
        if part[node] < 0:
            part[node] = votes[node].argmax()


def parted(hierarchy: Hierarchy, table: Ints, nodes: Ints, parts: Ints) -> Ints:
    """Each node's part within its cell, given a part from 0 up, or -1, for some pixels of those `nodes`."""
    votes, part = np.zeros((len(table), max(parts.max(initial=0) + 1, 1))), np.full(len(table), -1)
    np.add.at(votes, (nodes[parts >= 0], parts[parts >= 0]), 1)
    cut = np.isin(table, table[nodes[parts > 0]])
    merged = np.flatnonzero(
        cut & (table == table[hierarchy.parent]) & (hierarchy.step < len(hierarchy.levels))
    )
    _descend(merged[np.argsort(hierarchy.step[merged])], hierarchy.parent, votes, part)
    return part


def _proposed_parts(rows: Ints, count: int, witnesses: Sequence[_Witness], smallest: float) -> Ints:
    """For each sample, its part of its cell in the nearest frame that shows the cell as most parts."""
    parts, most = np.full(len(rows), -1), np.ones(count + 1)
    for _, seen, sizes in sorted(witnesses, key=lambda witness: abs(witness.offset)):
        host = np.where(sizes >= smallest, _within(seen, rows, sizes), -1)
        order = np.lexsort((-sizes, host))
        rank = np.empty(len(host), int)
        rank[order] = np.arange(len(host)) - np.searchsorted(host[order], host[order])
        guests = np.bincount(host % (count + 1), minlength=count + 1).clip(max=MOST_PARTS)
        better, known = (guests > most)[rows], seen.clip(0)
        parts[better] = np.where(
            (seen >= 0) & (host[known] == rows) & (rank[known] < MOST_PARTS), rank[known], -1
        )[better]
        most = np.maximum(most, guests)
    return parts


def is_wall(record: Floats, own: int) -> Mask:
    """Whether each wall is there at column `own` of its record: 1 for seen, -1 for absent, 0 for unknown."""
    against_wall, against_none = (
        np.pad((sign * record).clip(0).cumsum(1), [(0, 0), (1, 0)]) for sign in (-1, 1)
    )
    # The cost of a change just before each column. One before the first or after the last is no change.
    changes = np.r_[0, np.ones(record.shape[1] - 1), 0]
    appears = against_none + against_wall[:, -1:] - against_wall + DIVISION * changes
    vanishes = against_wall + against_none[:, -1:] - against_none + FUSION * changes
    wall = np.minimum(appears[:, : own + 1].min(1), vanishes[:, own + 1 :].min(1))
    none = np.minimum(appears[:, own + 1 :].min(1), vanishes[:, : own + 1].min(1))
    return np.asarray(wall < none)


def _touching(pieces: Ints) -> Ints:
    """The pairs of different numbers from 0 up that lie side by side."""
    first, second = (
        np.concatenate([np.moveaxis(pieces, axis, 0)[part].ravel() for axis in range(pieces.ndim)])
        for part in (np.s_[1:], np.s_[:-1])
    )
    differ = first != second
    return sum_pairs(first[differ] + 1, second[differ] + 1, np.ones((differ.sum(), 1))).pairs - 1


def _joined(piece: Ints, sampled: Ints, pairs: Ints, own: float, witnesses: Sequence[_Witness]) -> Ints:
    """Each node's piece, once those `pairs` are joined whose record is against a wall.

    `sampled` is the piece at each sample, and `own` this frame's entry in the records.
    """
    count, (first, second) = int(piece.max()) + 1, pairs.T
    sizes, record = (
        np.bincount(sampled, minlength=count).astype(float),
        np.zeros((len(pairs), 2 * WITNESSES + 1)),
    )
    record[:, WITNESSES] = own
    for offset, rows, their_sizes in witnesses:
        host = _within(sampled, rows, sizes)
        known, together = (host[first] >= 0) & (host[second] >= 0), host[first] == host[second]
        apart = ~together
        if own < 0:  # a part that merely strays into a neighbour there is no evidence for an unseen wall
            guest, share = _largest_share(rows, sampled, their_sizes)
            matched = (guest[host] == np.arange(count)) & (share[host] > STRAY)
            apart &= matched[first] & matched[second]
        record[:, WITNESSES + offset] = known * (apart.astype(int) - together)
    gone = ~is_wall(record, WITNESSES)
    joins = sparse.coo_array((np.ones(gone.sum()), (first[gone], second[gone])), (count, count))
    return np.asarray(connected_components(joins, directed=False)[1][piece], np.int32)


def _mended(hierarchy: Hierarchy, table: Ints, frame: Seen, nodes: Ints, witnesses: list[_Witness]) -> Ints:
    """One frame's new table. `nodes` is the node at each of its samples.

    New walls are judged before the old ones, or a part could join the cells on both of its sides.
    """
    cells, samples = frame
    inside = samples.rows >= 0
    smallest = SMALLEST_PART * cells.typical_size / samples.steps.prod()
    parts = _proposed_parts(samples.rows[inside], len(cells), witnesses, smallest)
    keys = table.astype(np.int64) * MOST_PARTS + parted(hierarchy, table, nodes[inside], parts)
    piece: Ints = np.unique(keys * (table > 0), return_inverse=True)[1]
    has_past = any(witness.offset < 0 for witness in witnesses)  # only then may a lost wall be an extrusion
    for own in (-OWN_GAP, OWN_WALL if has_past else OWN_GAP):
        cell = np.zeros(piece.max() + 1, int)
        cell[piece] = table
        pairs = _touching(np.where(inside, piece[nodes], -1))
        pairs = pairs[(cell[pairs[:, 0]] == cell[pairs[:, 1]]) == (own < 0)]
        # Only the samples of the cells that were parted bear on their new walls.
        asked = np.isin(piece[nodes[inside]], pairs) if own < 0 else np.s_[:]
        near = [witness._replace(rows=witness.rows[asked]) for witness in witnesses]
        piece = _joined(piece, piece[nodes[inside]][asked], pairs, own, near)
    return piece


def mend(hierarchies: Sequence[Hierarchy], tables: Sequence[Ints], spacing: Spacing) -> list[Ints]:
    """Each frame's table of its nodes' labels, mended. Only a few frames are in memory at a time."""

    @lru_cache(2 * WITNESSES + 2)
    def seen(frame: int) -> tuple[Seen, Ints]:
        nodes = np.asarray(hierarchies[frame].nodes)
        found = describe(look_up(tables[frame], nodes), spacing)
        strides = np.rint(found.samples.steps / spacing).astype(int)
        return found, nodes[tuple(slice(None, None, stride) for stride in strides)].copy()

    @lru_cache(2 * WITNESSES + 2)
    def flows(frame: int) -> tuple[Floats, Floats]:
        """The step forwards at this frame's cells, and the step back at the next one's."""
        before, after = seen(frame)[0], seen(frame + 1)[0]
        flow = first_flow(before, after, Smoother(before.cells.centres, before.cells.pitch))
        return flow, -flow[KDTree(before.cells.centres + flow).query(after.cells.centres)[1]]

    def witnesses(frame: int, direction: int) -> list[_Witness]:
        cells, samples = seen(frame)[0]
        (points, rows), found = samples.inside(), []
        moved, sizes = cells.centres, cells.sizes / samples.steps.prod()
        for other in range(frame + direction, frame + direction * (WITNESSES + 1), direction):
            if not (0 <= other < len(tables) and len(seen(other)[0].cells)):
                break
            last, there = seen(other - direction)[0], seen(other)[0]
            flow = flows(other - 1)[0] if direction > 0 else flows(other)[1]
            moved = moved + flow[last.cells.nearest(moved, 1)[1][:, 0]]
            at = there.samples.at(points + (moved - cells.centres).take(rows, 0))
            witness = _Witness(other - frame, at, there.cells.sizes / samples.steps.prod())
            guest, host = _within(rows, at, sizes), _within(at, rows, witness.sizes)
            if np.mean((guest >= 0) & (host[guest] == np.arange(len(cells)))) >= LEAST_AGREEMENT:
                found.append(witness)
        return found

    def mended(frame: int) -> Ints:
        found, nodes = seen(frame)
        around = witnesses(frame, -1) + witnesses(frame, 1) if len(found.cells) else []
        return _mended(hierarchies[frame], tables[frame], found, nodes, around) if around else tables[frame]

    return each(mended, range(len(tables)))
