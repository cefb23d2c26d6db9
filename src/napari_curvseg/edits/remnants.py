"""What is left of the automatic segments once the pinned cells are taken out."""

import numpy as np

from napari_curvseg.edits.pieces import Pieces
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.cut.hierarchy import find_root, look_up, same_seed_pairs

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


def _hosts(pieces: Pieces, slivers: Ints, across: Ints, length: Floats) -> tuple[Ints, Ints]:
    """Each sliver, and the piece across its border in the node with which it shares the most.

    The pins play no part, or an edit to one cell could draw a sliver away from another.
    """
    node = pieces.node[across]
    row = np.unique(slivers.astype(np.int64) << 32 | node, return_inverse=True)[1]
    order = np.lexsort([*pieces.extents.low[across].T, node, -np.bincount(row, length).round(2)[row]])
    found, first = np.unique(slivers[order], return_index=True)
    return found, across[order[first]]


def divide(pieces: Pieces, members: Ints, segment: Ints, shown: Mask, diameter: float) -> tuple[Ints, Ints]:
    """The automatic cell, counted from 1, and the pin of each of the `members`; at most one is not 0.

    `members` are piece 0 and all the pieces of some segments. `segment` gives each one's segment, and
    `shown` whether the filters let that through. A segment falls into the connected remnants that the
    pinned pieces leave of it. A sliver takes the pin of a piece beside it.
    """
    pinned, borders = pieces.pinned[members], pieces.borders_of(members)
    left = np.flatnonzero((segment > 0) & (pinned == 0))
    root, contacts = np.arange(len(members), dtype=np.int32), np.empty(len(borders.pairs), np.int32)
    place = np.zeros(len(pieces.node), np.int32)
    place[members] = root
    pairs, seeds = look_up(place, borders.pairs), pieces.seeds[pieces.node[members[left]]]
    _connect(left[same_seed_pairs(seeds)].astype(np.int32), segment, pinned, root, np.empty_like(root))
    contacts = contacts[: _connect(pairs, segment, pinned, root, contacts)]
    whole = left[~np.isin(segment[left], segment[pinned != 0])]  # such a segment may be in several parts
    _, first, row = np.unique(segment[whole], return_index=True, return_inverse=True)
    root[whole] = whole[first][row]
    number, heads = np.zeros_like(root), left[root[left] == left]
    number[heads] = np.arange(len(heads))
    remnant = number[root[left]]

    a, b = pairs[contacts].T
    beside, across = number[root[np.where(pinned[a], b, a)]], members[np.where(pinned[a], a, b)]
    length = borders.length[contacts].astype(float)
    volume = np.bincount(remnant, pieces.extents.sizes[members[left]]) * np.prod(pieces.spacing)
    sliver = (volume < THINNEST * diameter * np.bincount(beside, length, len(heads))) & shown[heads]
    sliver[remnant[seeds > 0]] = False
    thin, host, cell = sliver[beside], np.zeros(len(heads), np.int32), np.zeros_like(root)
    slivers, chosen = _hosts(pieces, beside[thin], across[thin], length[thin])
    host[slivers] = pieces.pinned[chosen]
    pinned[left], cell[left] = host[remnant], (remnant + 1) * ~sliver[remnant]
    return cell, pinned
