"""One frame's cells: the pinned ones, and the automatic ones around them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.edits.edit import RELEASED, Edit
from napari_curvseg.edits.pieces import Cuts, Pieces
from napari_curvseg.edits.remnants import divide
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.cut.hierarchy import look_up
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import Point
from napari_curvseg.stacks.drawing import FrameLabels
from napari_curvseg.stacks.layout import Index
from napari_curvseg.stacks.result import Result


class FrameState(NamedTuple):
    """All that a project stores of an edited frame: each piece's id and pin, and the cuts."""

    ids: Ints
    pins: Ints
    cuts: Cuts


def among(values: Ints, wanted: Any) -> Ints:
    """The places in a long table that hold one of a few values."""
    return np.flatnonzero(np.isin(values, wanted, kind="sort"))


class EditedFrame:
    """Tables over a frame's `pieces`. An edit works only on the segments that edits have entered.

    `ids` is each piece's label. `pinned` is its pin, slivers included, and `cell` otherwise its automatic
    cell, whether the filters show that or not. The cells follow from the result and the pins alone.
    Only their ids depend on the past: each piece remembers the one that it last had while it was free.
    """

    ids: Ints
    pinned: Ints
    cell: Ints
    n_cells: int
    labels: FrameLabels

    def __init__(self, result: Result, index: Index, cuts: Cuts | None = None) -> None:
        self.result, self.index = result, index
        self.pieces = Pieces(result.graph(index), result.layout.spacing, cuts)
        self.entered: Ints = np.zeros(0, np.int32)  # the pieces that were ever pinned or renamed
        self.ids = self._segment = self._remembered = np.zeros_like(self.pieces.node)
        self._valid: dict[Edit, Mask | None] = {}

    @classmethod
    def restored(cls, result: Result, index: Index, names: Ints, state: FrameState) -> "EditedFrame":
        """The frame with exactly the stored ids."""
        frame = cls(result, index, state.cuts)
        frame.pieces.pinned = state.pins
        frame.follow(result, names)
        frame.entered = np.flatnonzero((state.pins != 0) | (state.ids != frame.ids))
        frame.settle(iter(range(2**31 - 1, 0, -1)))  # these ids are replaced below
        frame._remembered = np.where((frame.pinned == 0) & (state.ids > 0), state.ids, frame._own(names))
        frame._show(state.ids, frame._members())
        return frame

    @property
    def state(self) -> FrameState:
        return FrameState(self.ids, self.pieces.pinned, self.pieces.cuts)

    @property
    def table(self) -> Ints:
        return self.result.tables[self.result.number(self.index)]

    def valid(self, edit: Edit) -> Mask | None:
        """The pixels of an edit's window that may hold cells; None if that is all of them."""
        if edit not in self._valid:
            self._valid[edit] = self.result.valid(self.index, edit.window)
        return self._valid[edit]

    def lay(self, edit: Edit) -> None:
        """Pin an edit's patch over the present pins."""
        pins = self.pieces.pinned.take(self.pieces.read(edit.window))
        self.pin(edit, np.where(edit.patch == RELEASED, 0, np.where(edit.patch, edit.patch, pins)))

    def pin(self, edit: Edit, pins: Ints) -> None:
        """Set the pins in an edit's window, but for masked pixels. The ids stay until `settle`."""
        valid, first = self.valid(edit), len(self.pieces.node)
        source = self.pieces.pin(edit.window, pins if valid is None else pins * valid)
        if len(source):
            self.ids, self._segment, self._remembered = (
                np.r_[table, table[source]] for table in (self.ids, self._segment, self._remembered)
            )
            self._segment[source] = 0
        entered = self.entered, np.flatnonzero(self.pieces.pinned != 0), first + np.arange(len(source))
        self.entered = np.unique(np.concatenate(entered))

    def follow(self, result: Result, names: Ints) -> None:
        """Take a result with the same nodes, and an id in `names` for each of its labels."""
        self.result = result
        self._segment = look_up(result.segments(self.index), self.pieces.node)
        self.ids = self._remembered = self._own(names)

    def renamed(self, names: Ints) -> dict[Point, int]:
        """A pixel and the id of each automatic cell that was cut by an edit, or has not its id in `names`."""
        differs = (self.ids != self._own(names)) | (self.cell > self.table.max())
        free = np.flatnonzero(differs & (self.pinned == 0) & (self.ids > 0))
        ids, first = np.unique(self.ids[free], return_index=True)
        return dict(zip(map(self.pieces.pixel_of, free[first]), ids.tolist(), strict=True))

    def rename(self, pixels: Ints, ids: Ints) -> None:
        """Ask for these ids for the automatic cells at these pixels."""
        wanted = np.zeros(self.cell.max() + 1, np.int32)
        wanted[self.cell[self.pieces.at(pixels)]], wanted[0] = ids, 0
        asked = wanted.take(self.cell)
        renamed = np.flatnonzero((asked > 0) & (asked != self.ids))
        self.entered = np.unique(np.r_[self.entered, renamed, among(self.ids, np.unique(asked[renamed]))])
        self._remembered = np.where(asked, asked, self._remembered)

    def settle(self, fresh: Iterator[int]) -> None:
        """Work out the cells, filter them, and give each its id. `fresh` supplies unused ids."""
        pieces, filters, members = self.pieces, self.result.filters, self._members()
        passed, extents = self.table[pieces.node[members]] > 0, pieces.extents_of(members)
        cell, pinned = divide(pieces, members, self._segment[members], passed, self.result.diameter)
        sizes = np.bincount(cell, extents.sizes * passed)
        shown = (sizes >= max(filters.smallest, 1)) & (sizes <= filters.largest)
        shown[0] = False
        pins = np.maximum(pinned, 0)
        taken = np.unique(pins[pins > 0])
        if filters.drop_border:
            on_border = extents.on_border(pieces.graph.shape)
            shown[cell[on_border]] = False
            pins[np.isin(pins, pins[on_border])] = 0
        free = self._name(members, cell, shown, sizes, taken, fresh).take(cell)

        ids, self._remembered = self.ids.copy(), self._remembered.copy()
        self.pinned, self.cell = np.zeros_like(ids), self._segment.copy()
        self.pinned[members], self.cell[members] = pinned, (cell + self._segment.max()) * (cell > 0)
        ids[members], self._remembered[members[free > 0]] = free + pins, free[free > 0]
        self._show(ids, members)

    def beside(self, chosen: Ints) -> Ints:
        """The ids of the other cells that touch these pieces."""
        return np.setdiff1d(self.ids[self.pieces.borders_of(chosen).pairs], np.r_[0, self.ids[chosen]])

    def cut_out(self, chosen: Ints) -> tuple[Window, Mask]:
        """The window that holds some pieces, and their pixels in it."""
        window, marked = self.pieces.box(chosen), np.zeros(len(self.ids), bool)
        marked[chosen] = True
        return window, marked.take(self.pieces.read(window))

    def unfiltered(self) -> FrameLabels:
        """The cells whether the filters show them or not, under other ids."""
        return self.labels._replace(ids=np.where(self.pinned > 0, self.pinned + self.cell.max(), self.cell))

    def _own(self, names: Ints) -> Ints:
        return look_up(names.take(self.table), self.pieces.node)

    def _members(self) -> Ints:
        """Piece 0, and the pieces of the segments that were entered."""
        marked = np.zeros(self._segment.max() + 1, np.int32)
        marked[self._segment[self.entered]], marked[0] = 1, 0
        chosen = look_up(marked, self._segment).astype(bool)
        chosen[self.entered] = chosen[self.pieces.cuts.source] = chosen[0] = True
        return np.flatnonzero(chosen)

    def _show(self, ids: Ints, members: Ints) -> None:
        replaced, shown = (np.unique(v[v > 0]) for v in (self.table[self.pieces.node[members]], ids[members]))
        self.ids, self.n_cells = ids, int(self.table.max()) - len(replaced) + len(shown)
        self.labels = FrameLabels(self.pieces.graph, ids, self.pieces.cuts.patches)

    def _name(
        self, members: Ints, cell: Ints, shown: Mask, sizes: Ints, taken: Ints, fresh: Iterator[int]
    ) -> Ints:
        """Each cell's remembered id. Of two that want one id, its holder gets it, or else the larger."""
        lowest = np.full(len(shown), -1).astype(np.uint32)
        np.minimum.at(lowest, cell, (self._remembered[members] - 1).view(np.uint32))  # 0, none, comes last
        names = (lowest + 1).view(np.int32) * shown
        names[np.isin(names, taken)] = 0
        ordered = np.sort(names[names > 0])
        if len(twice := ordered[1:][np.diff(ordered) == 0]):
            holding = np.zeros(len(shown), bool)
            holding[cell[self.ids[members] == names.take(cell)]] = True
            rivals = np.flatnonzero(np.isin(names, twice))
            rivals = rivals[np.lexsort([-sizes[rivals], ~holding[rivals], names[rivals]])]
            names[rivals[1:][np.diff(names[rivals]) == 0]] = 0
        nameless = np.flatnonzero(shown & (names == 0))
        names[nameless] = list(islice(fresh, len(nameless)))
        return names
