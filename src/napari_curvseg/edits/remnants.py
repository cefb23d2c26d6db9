"""What is left of the automatic segments once the pinned cells are taken out."""

import numpy as np

from napari_curvseg.edits.pieces import Pieces
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut.hierarchy import find_root, same_seed_pairs
from napari_curvseg.engine.parallel import in_background, kernel

THINNEST = 0.15  # diameters; a thinner remnant is a sliver of the pinned cell beside it


@kernel
def _connect(pairs: Ints, segment: Ints, pinned: Ints, root: Ints, contacts: Ints) -> int:
    """Join the free pieces that touch within a segment, and list the borders where they meet pinned ones."""
    count = 0
    for k in range(len(pairs)):
        a, b = np.int64(pairs[k, 0]), np.int64(pairs[k, 1])
        if segment[a] and segment[a] == segment[b]:
            if pinned[a] == 0 and pinned[b] == 0:
                first, second = find_root(root, a), find_root(root, b)
                root[max(first, second)] = min(first, second)
            elif pinned[a] == 0 or pinned[b] == 0:
                contacts[count] = k
                count += 1
    for piece in range(len(root)):
        root[piece] = root[root[piece]]
    return count


def load_kernel() -> None:
    """Compile or load now what the first edit would otherwise wait for."""
    none = np.zeros(0, np.int32)
    in_background(_connect, none.reshape(0, 2), none, none, none, none)


def _hosts(pieces: Pieces, slivers: Ints, across: Ints, length: Floats) -> tuple[Ints, Ints]:
    """Each sliver, and the piece across its border in the node with which it shares the most.

    The pins play no part, or an edit to one cell could draw a sliver away from another.
    """
    node = pieces.node[across]
    row = np.unique(slivers.astype(np.int64) << 32 | node, return_inverse=True)[1]
    order = np.lexsort([*pieces.low[across].T, node, -np.bincount(row, length).round(2)[row]])
    found, first = np.unique(slivers[order], return_index=True)
    return found, across[order[first]]


def divide(pieces: Pieces, segment: Ints, shown: Mask, diameter: float) -> tuple[Ints, Ints]:
    """Each piece's automatic cell and its pin; at most one of the two is not 0.

    `segment` gives each piece's segment, and `shown` whether the filters let that through. A segment
    that holds pinned pieces falls into its connected remnants, which get numbers above all segments'.
    A sliver takes the pin of a piece beside it.
    """
    pinned, count = pieces.pinned.copy(), segment.max() + 1
    entered = np.zeros(count, bool)
    entered[segment[np.flatnonzero(pinned)]] = True
    within = segment * entered.take(segment)
    left = np.flatnonzero((within > 0) & (pinned == 0))
    cell = segment * (pinned == 0)
    if not len(left):
        return cell, pinned

    pairs, seeds = pieces.borders.pairs, pieces.affinity.seeds[pieces.node[left]]
    root, contacts = np.arange(len(segment), dtype=np.int32), np.empty(len(pairs), np.int32)
    if seeds.any():
        _connect(left[same_seed_pairs(seeds)].astype(np.int32), within, pinned, root, contacts)
    contacts = contacts[: _connect(pairs, within, pinned, root, contacts)]
    number = np.zeros(len(root), np.int32)
    heads = left[root[left] == left]
    number[heads] = np.arange(len(heads))
    remnant = number[root[left]]

    a, b = pairs[contacts].T
    beside, across = number[root[np.where(pinned[a], b, a)]], np.where(pinned[a], a, b)
    length = pieces.borders.length[contacts].astype(float)
    volume = np.bincount(remnant, pieces.sizes[left]) * np.prod(pieces.affinity.edges.frame.spacing)
    sliver = (volume < THINNEST * diameter * np.bincount(beside, length, len(heads))) & shown[heads]
    sliver[remnant[seeds > 0]] = False
    thin, host = sliver[beside], np.zeros(len(heads), np.int32)
    slivers, chosen = _hosts(pieces, beside[thin], across[thin], length[thin])
    host[slivers] = pinned[chosen]
    pinned[left] = host[remnant]
    cell[left] = (count + remnant) * ~sliver[remnant]
    return cell, pinned
