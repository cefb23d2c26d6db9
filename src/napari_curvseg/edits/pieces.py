"""A frame's nodes, cut further wherever an edit's outline runs through one."""

import math
from typing import NamedTuple

import numpy as np
from skimage.measure import label

from napari_curvseg.engine.affinity.borders import Borders, find_borders
from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import Point, around, between, corner, overlap, shape_of, widened, within
from napari_curvseg.stacks.drawing import Patch
from napari_curvseg.stacks.graph import Extents, RegionGraph, extents_of

LARGEST_EDIT = 2**27  # pixels in the box of one correction
BLOCK = 256  # points are looked up in blocks of this side, so that a long line reads few pixels


class Cuts(NamedTuple):
    """The pieces that were cut from nodes, numbered on from those.

    The `patches` show them. For each: the piece that was its `source`, and its `Extents`. Their `Borders`
    follow.
    """

    patches: tuple[Patch, ...]
    source: Ints
    sizes: Ints
    low: Ints
    high: Ints
    pairs: Ints
    length: Floats
    strength: Floats


@kernel
def _touching(pairs: Ints, chosen: Mask, rows: Ints) -> int:
    count = 0
    for k in range(len(pairs)):
        rows[count] = k
        count += chosen[np.uint32(pairs[k, 0])] | chosen[np.uint32(pairs[k, 1])]
    return count


def check_size(window: Window) -> Window:
    if math.prod(shape_of(window)) > LARGEST_EDIT:
        raise CurvsegError(
            f"This correction spans over {LARGEST_EDIT:,} pixels; correct smaller cells that lie together."
        )
    return window


class Pieces:
    """Numbered pieces, each in one node and under one pin, so that labels are a look-up.

    For each piece: its `node`, its pin (`pinned`) and its `extents`. Piece 0 is the background that nothing
    pins. A piece that was cut up stays in the tables, with size 0. Arrays are replaced, never changed.
    """

    def __init__(self, graph: RegionGraph, spacing: Spacing, cuts: Cuts | None = None) -> None:
        self.graph, self.spacing, self._borders = graph, spacing, graph.borders
        self.node: Ints = np.arange(graph.n_nodes + 1, dtype=np.int32)
        self.pinned: Ints = np.zeros_like(self.node)
        self.extents, self.seeds = graph.extents, graph["seeds"]
        empty: list[Array] = [column[:0] for column in (self.node, *self.extents, *self._borders)]
        self.cuts = Cuts((), *empty)
        if cuts:
            self._add(cuts)

    def read(self, window: Window) -> Ints:
        """The pieces in a window."""
        image = self.graph.nodes(check_size(window)).copy()
        for patch in self.cuts.patches:
            if common := overlap(patch.window, window):
                numbers = patch.numbers[within(common, patch.window)]
                np.copyto(image[within(common, window)], numbers, where=numbers > 0)
        return image

    def at(self, pixels: Ints) -> Ints:
        """The piece at each of some pixels."""
        found = np.zeros(len(pixels), np.int32)
        blocks = np.ravel_multi_index(tuple(pixels.T // BLOCK), self.graph.shape)
        for block in np.unique(blocks):
            rows = np.flatnonzero(blocks == block)
            low, high = pixels[rows].min(0), pixels[rows].max(0) + 1
            found[rows] = self.read(between(low, high))[tuple((pixels[rows] - low).T)]
        return found

    def box(self, chosen: Ints) -> Window:
        """The window that holds these pieces."""
        chosen = chosen[self.extents.sizes[chosen] > 0]
        return between(self.extents.low[chosen].min(0), self.extents.high[chosen].max(0))

    def extents_of(self, chosen: Ints) -> Extents:
        return Extents(*(column[chosen] for column in self.extents))

    def pixel_of(self, piece: int) -> Point:
        """The piece's pixel that is nearest to its centre."""
        window = self.box(np.array([piece]))
        pixels = np.argwhere(self.read(window) == piece) + corner(window)
        return tuple(pixels[((pixels - pixels.mean(0)) ** 2).sum(1).argmin()].tolist())

    def borders_of(self, chosen: Ints) -> Borders:
        """The borders that have one of these pieces on either side."""
        marked, parts = np.zeros(len(self.node), bool), []
        marked[chosen] = True
        for borders in self._borders, Borders(*self.cuts[-3:]):
            rows = np.empty(len(borders.pairs) + 1, np.int32)
            rows = rows[: _touching(np.ascontiguousarray(borders.pairs, np.int32), marked, rows)]
            if len(self.cuts.source):
                rows = rows[self.extents.sizes.take(borders.pairs.take(rows, 0)).all(1)]
            parts.append([column.take(rows, 0) for column in borders])
        return Borders(*map(np.concatenate, zip(*parts, strict=True)))

    def pin(self, window: Window, pins: Ints) -> Ints:
        """Set the pins in a window. Returns, for each piece that this adds, the one that it was cut from."""
        here, old = self.read(window), self.pinned
        differs = old[here] != pins
        self.pinned = old.copy()
        self.pinned[here[differs]] = pins[differs]
        agreeing, counts = np.unique(here[self.pinned[here] == pins], return_counts=True)
        changed = self.pinned[agreeing] != old[agreeing]
        broken = agreeing[changed & ((counts != self.extents.sizes[agreeing]) | (agreeing == 0))]
        self.pinned[0] = 0
        if not len(broken):
            return np.zeros(0, np.int32)
        boxes = [self.box(broken[broken > 0])] if broken.any() else []
        wide = widened(around(window, *boxes), 1, self.graph.shape)
        here = self.read(wide)
        wanted = old[here]
        wanted[within(window, wide)] = pins
        return self._cut(wide, here, wanted, broken)

    def _cut(self, window: Window, here: Ints, pins: Ints, broken: Ints) -> Ints:
        """Make a new piece of each connected area of the `broken` pieces that lies under one pin."""
        first, chosen = len(self.node), np.isin(here, broken) & ((here != 0) | (pins != 0))
        keys = np.zeros(here.shape, np.int64)
        keys[chosen] = here[chosen].astype(np.int64) << 32 | pins[chosen].astype(np.uint32)
        parts, count = label(keys, connectivity=1, return_num=True)
        sizes, low, high = (values[1:] for values in extents_of(parts, count + 1))
        source, pinned = np.zeros((2, count), np.int32)
        source[parts[chosen] - 1], pinned[parts[chosen] - 1] = here[chosen], pins[chosen]
        patch = Patch(window, np.where(chosen, parts + first - 1, 0).astype(np.int32))

        no_energy = np.broadcast_to(np.float32(0), here.shape)
        new = find_borders(np.where(chosen, patch.numbers, here), no_energy, self.spacing)
        of_new = new.pairs[:, 1] >= first
        pairs, length = new.pairs[of_new], new.length[of_new]
        old = self.borders_of(broken)
        known = dict(zip(map(tuple, np.sort(old.pairs).tolist()), old.strength.tolist(), strict=True))
        sources = np.sort(np.where(pairs < first, pairs, source.take(pairs - first, mode="clip")))
        strength = np.array([known.get((a, b), 0) for a, b in sources.tolist()], np.float32)
        start = corner(window).astype(np.int32)
        self._add(Cuts((patch,), source, sizes, low + start, high + start, pairs, length, strength))
        self.pinned[first:] = pinned
        return np.asarray(source)

    def _add(self, cuts: Cuts) -> None:
        first = len(self.node)
        columns: list[Array] = [np.concatenate(pair) for pair in zip(self.cuts[1:], cuts[1:], strict=True)]
        self.cuts = Cuts(self.cuts.patches + cuts.patches, *columns)
        self.node, self.pinned = (np.pad(table, (0, len(cuts.source))) for table in (self.node, self.pinned))
        for piece, source in enumerate(cuts.source.tolist(), first):
            self.node[piece] = self.node[source]
        self.extents = Extents(*map(np.concatenate, zip(self.extents, cuts[2:5], strict=True)))
        gone = cuts.source[cuts.source > 0]
        self.node[gone] = self.pinned[gone] = self.extents.sizes[gone] = 0
