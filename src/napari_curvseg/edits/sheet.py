"""One frame's cells: the pinned ones, and the automatic ones around them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from napari_curvseg.edits.pieces import Pieces
from napari_curvseg.edits.remnants import divide, load_kernel
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS, look_up
from napari_curvseg.engine.parallel import Window, in_background


class Sheet:
    """Tables over a frame's `pieces`.

    `ids` is each piece's label. `pinned` is its pin, slivers included, and `cell` otherwise its automatic
    cell, whether the filters show that or not. The cells follow from the segmentation and the pins alone.
    Only their ids depend on the past: each piece remembers the one that it last had while it was free.
    """

    ids: Ints
    pinned: Ints
    cell: Ints
    edited = False

    def __init__(self, segmentation: Segmentation) -> None:
        load_kernel()
        in_background(
            segmentation.hierarchy.joining_levels, np.zeros((0, 2), np.int32)
        )  # likewise, for doubts
        self.pieces = Pieces(segmentation.affinity)
        self._ever_pinned: Mask = np.zeros(len(self.pieces.node), bool)
        self._remembered: Ints = np.zeros_like(self.pieces.node)
        self.ids = np.zeros_like(self.pieces.node)

    def pin(self, window: Window, pins: Ints) -> None:
        """Set the pins in a window, but for masked pixels. The tables stay as they were until `settle`."""
        self.edited, valid = True, self.pieces.affinity.edges.frame.valid
        source = self.pieces.pin(window, pins if valid is None else pins * valid[window])
        self.ids, self._remembered = (np.r_[table, table[source]] for table in (self.ids, self._remembered))
        self._ever_pinned = np.r_[self._ever_pinned, self._ever_pinned[source]] | (self.pieces.pinned != 0)

    def follow(self, segmentation: Segmentation, names: Ints, reserved: list[int]) -> None:
        """Take a cut of the same nodes, with an id in `names` for each of its labels.

        A segment gives up an id that is `reserved` by an edit, unless edits were made in that segment.
        """
        self.segmentation, self._segment = segmentation, segmentation.table
        hierarchy = segmentation.hierarchy
        if hierarchy.filters != NO_FILTERS:
            dropped = hierarchy.filtered(NO_FILTERS).table(segmentation.recipe.level)
            self._segment = np.where(
                self._segment, self._segment, dropped + self._segment.max() * (dropped > 0)
            )
        wanted = names.take(segmentation.table).take(self.pieces.node)
        if reserved:
            wanted[np.isin(wanted, np.setdiff1d(reserved, wanted[self._ever_pinned]))] = 0
        self._remembered, self.ids = wanted, np.zeros_like(wanted)

    def rename(self, pixels: Ints, ids: Ints) -> None:
        """Ask for these ids for the automatic cells at these pixels."""
        wanted = np.zeros(self.cell.max() + 1, np.int32)
        wanted[self.cell[self.pieces.image[tuple(pixels.T)]]], wanted[0] = ids, 0
        self._remembered, self.edited = np.where(self.cell, wanted[self.cell], self._remembered), True

    def settle(self, fresh: Iterator[int]) -> None:
        """Work out the cells, filter them, and give each its id. `fresh` supplies unused ids."""
        pieces, filters = self.pieces, self.segmentation.hierarchy.filters
        diameter = self.segmentation.recipe.diameter_in_pixels(pieces.affinity.edges.frame.pixel_size)
        passed = self.segmentation.table.take(pieces.node) > 0
        self.cell, self.pinned = divide(pieces, self._segment.take(pieces.node), passed, diameter)
        sizes = np.bincount(self.cell, pieces.sizes * passed)
        shown = (sizes >= max(filters.smallest, 1)) & (sizes <= filters.largest)
        shown[0] = False
        pins = np.maximum(self.pinned, 0)
        taken = np.unique(pins[pins > 0])
        if filters.drop_border:
            on_border = pieces.on_border
            shown[self.cell[on_border]] = False
            pins[np.isin(pins, np.unique(pins[on_border]))] = 0
        free = self._name(shown, sizes, taken, fresh).take(self.cell)
        self.ids, self._remembered = free + pins, np.where(free, free, self._remembered)

    def _name(self, shown: Mask, sizes: Ints, taken: Ints, fresh: Iterator[int]) -> Ints:
        """Each cell's remembered id. Of two that want one id, its holder gets it, or else the larger."""
        lowest = np.full(len(shown), -1).astype(np.uint32)
        np.minimum.at(lowest, self.cell, (self._remembered - 1).view(np.uint32))  # 0, for none, comes last
        names = (lowest + 1).view(np.int32) * shown
        names[np.isin(names, taken)] = 0
        ordered = np.sort(names[names > 0])
        if len(twice := ordered[1:][np.diff(ordered) == 0]):
            holding = np.zeros(len(shown), bool)
            holding[self.cell[self.ids == names.take(self.cell)]] = True
            rivals = np.flatnonzero(np.isin(names, twice))
            rivals = rivals[np.lexsort([-sizes[rivals], ~holding[rivals], names[rivals]])]
            names[rivals[1:][np.diff(names[rivals]) == 0]] = 0
        nameless = np.flatnonzero(shown & (names == 0))
        names[nameless] = list(islice(fresh, len(nameless)))
        return names

    def draw(self, window: Window = (), table: Ints | None = None) -> Ints:
        """The labels, or another table over the pieces, as an image."""
        return look_up(self.ids if table is None else table, self.pieces.image[window])

    def cut_out(self, chosen: Mask) -> tuple[Window, Mask]:
        """The window that holds some pieces, and their pixels in it."""
        window = self.pieces.box(chosen & (self.pieces.sizes > 0))
        return window, chosen.take(self.pieces.image[window])

    def beside(self, chosen: Mask) -> Ints:
        """The ids of the cells that touch these pieces."""
        a, b = self.pieces.borders.pairs.T
        crossing = np.flatnonzero(chosen.take(a) != chosen.take(b))
        ids = np.unique(self.ids[np.where(chosen[a[crossing]], b[crossing], a[crossing])])
        return np.asarray(ids[ids > 0])
