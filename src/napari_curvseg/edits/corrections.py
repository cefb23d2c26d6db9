"""The user's actions. Each becomes an edit that pins whole cells."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits import gestures
from napari_curvseg.edits.bisect import bisect
from napari_curvseg.edits.carry import carry
from napari_curvseg.edits.change import Change
from napari_curvseg.edits.doubts import Doubt
from napari_curvseg.edits.edit import ERASED, RELEASED, Edit, Kind, pins_in, z_reading
from napari_curvseg.edits.frame import among
from napari_curvseg.edits.inspection import Inspection
from napari_curvseg.edits.pieces import check_size
from napari_curvseg.edits.positions import (
    Position,
    by_frame,
    in_labels,
    in_one_frame,
    line_through,
    path_in_frame,
    rounded,
    stroke,
    traced,
)
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import around, between, corner, widened, within
from napari_curvseg.stacks.layout import Index
from napari_curvseg.stacks.stages import HIGHEST_ID

CARRIED = ("merge", "split", "part", "delete", "paint", "keep")


class Corrections(Inspection):
    """Correct a `Result`, which itself stays as it is.

    An edit pins the cells that it makes: they keep their pixels and ids at any level and after any rerun,
    and only a later edit changes them. A position has one number for each axis of the labels. Each action
    returns a `Change`, or raises `CurvsegError` and changes nothing.
    """

    def merge(self, *points: Position) -> Change:
        """Make one cell of the cells at these points. It takes the largest one's id.

        A piece that is hidden for being too small counts as a cell.
        """
        return self._merge(*in_one_frame(self._layout, points), points)

    def merge_along(self, path: Sequence[Position]) -> Change:
        """Merge every cell under a line through these points. The line may leave the image."""
        points = line_through(self._layout, path)
        return self._merge(*in_one_frame(self._layout, points), points[[0, -1]])

    def split(self, point: Position) -> Change:
        """Cut the cell at a point in two along its best normalized cut. The larger part keeps the id."""
        return self._bisect("split", [point])

    def part(self, first: Position, second: Position) -> Change:
        """Cut a cell in two along the best cut between two of its points."""
        return self._bisect("part", [first, second])

    def split_along(self, path: Sequence[Position]) -> Change:
        """Cut every cell that a rough line crosses, along the contour near it. The line may stop a little
        short. In a volume it lies in one plane, and the cut goes on through the others."""
        index, corners = path_in_frame(self._layout, path)
        frame, drawn = self.frame(index), traced(corners)
        if not (cut := gestures.cut_cells(frame, drawn, gestures.lengthened(drawn, frame), self._fresh)):
            raise CurvsegError("The line cuts no cell in two; draw it across one, from side to side.")
        return self._pin_cells("split", index, *cut)

    def add(self, outline: Sequence[Position]) -> Change:
        """Make a new cell of what lies in a rough loop, along the contour near it."""
        index, corners = path_in_frame(self._layout, outline)
        window, cell = gestures.enclosed(self.frame(index), corners)
        return self._pin_cells("paint", index, window, cell * next(self._fresh))

    def delete(self, point: Position) -> Change:
        """Turn the cell at a point into background."""
        index, _, window, cell = self._cell_at([point])
        return self._pin("delete", [point], index, window, np.where(cell, ERASED, 0))

    def keep(self, point: Position) -> Change:
        """Pin the cell at a point as it is."""
        index, number, window, cell = self._cell_at([point])
        return self._pin("keep", [point], index, window, cell * number, [number])

    def confirm(self, first: Position, opposite: Position) -> Change:
        """Keep the cells that lie within a box, and pin the background there.

        A box in one plane of a volume takes the cells that lie within it along the other axes.
        """
        index, pixels = in_one_frame(self._layout, [first, opposite])
        frame, low, high = self.frame(index), pixels.min(0), pixels.max(0) + 1
        box, extents = check_size(between(low, high)), frame.pieces.extents
        beyond = ((extents.low < low) | (extents.high > high))[:, high - low > 1].any(1)
        ids = np.setdiff1d(frame.labels.draw(box), np.r_[0, frame.ids[beyond]])
        window = check_size(around(box, frame.pieces.box(among(frame.ids, ids))) if len(ids) else box)
        patch, in_box = frame.labels.draw(window), within(box, window)
        empty = (patch[in_box] == 0) & (frame.cell[frame.pieces.read(box)] == 0)
        patch *= np.isin(patch, ids)
        patch[in_box][empty] = ERASED
        if not patch.any():
            raise CurvsegError("No whole cell lies in this area; choose a wider one.")
        return self._pin("keep", [first, opposite], index, window, patch, ids.tolist())

    def release(self, point: Position) -> Change:
        """Hand a corrected or deleted cell back to the automatic result."""
        index, (pixel,) = in_one_frame(self._layout, [point])
        frame, spot = self.frame(index), between(pixel, pixel + 1)
        pin = frame.pinned[frame.pieces.read(spot)].item()
        erasures = [edit for edit in self._active(self._done)[index] if pins_in([edit], spot) == ERASED]
        if pin > 0:
            window, cell = frame.cut_out(among(frame.pinned, [pin]))
        elif pin and erasures:
            window = erasures[-1].window
            cell = (erasures[-1].patch == ERASED) & (frame.pinned[frame.pieces.read(window)] == ERASED)
        else:
            raise CurvsegError("Nothing was corrected at this point; choose a corrected or deleted cell.")
        return self._pin("release", [point], index, window, np.where(cell, RELEASED, 0))

    def paint(self, where: Any, label: Any) -> Change:
        """Give pixels a label, or one label each; 0 erases. `where` is a tuple of index arrays, or a mask.

        The cells that the stroke touches are pinned as it leaves them. A label that belongs to another frame
        is replaced by a new one. A stroke through several frames makes one edit in each.
        """
        return self._stroke(where, label, self._paint)

    def brush(self, where: Any, label: Any) -> Change:
        """`paint`, as a stroke by hand is meant.

        A stroke that does not touch the cell of its label makes a new cell. A thin stroke of the eraser
        across a cell splits it, as `split_along` does, and erases nothing.
        """
        return self._stroke(where, label, self._paint_by_hand)

    def _stroke(self, where: Any, label: Any, paint: Callable[[Index, Ints, Ints], Change]) -> Change:
        points, labels = stroke(self._layout, where), np.ravel(label)
        whole = labels.dtype.kind in "iu" and len(labels) in (1, len(points))
        if not whole or labels.min() < 0 or labels.max() > HIGHEST_ID:
            raise CurvsegError(
                f"Paint with one whole number from 0 to {HIGHEST_ID:,}, or one for each pixel."
            )
        labels = np.broadcast_to(labels, len(points)).astype(np.int32)
        frames = by_frame(self._layout, points)
        changes = (paint(index, pixels, labels[rows]) for index, rows, pixels in frames)
        return self._following(lambda: reduce(Change.then, changes))

    def carry(self, until: int | None = None) -> Change:
        """Make the last correction again in the following frames, as one step of undo.

        It ends at frame `until`, where the cells are lost, or once a few frames in a row need no correction.
        """
        edit = self._done[-1] if self._done else None
        if edit is None or edit.kind not in CARRIED or edit.z != z_reading(self._layout):
            raise CurvsegError("There is no correction to carry; merge, split, delete or paint a cell first.")
        tracks, last = self.tracks, self._layout.size("T") - 1 if until is None else until
        change = self._together(lambda: carry(self, tracks, edit, last))
        if not change.region:
            raise CurvsegError("The next frames need no such correction, or do not show these cells.")
        return change

    def flip(self, doubt: Doubt) -> Change:
        """Decide a doubtful border the other way."""
        return self.part(*doubt.points) if doubt.merged else self.merge(*doubt.points)

    def dismiss(self, doubt: Doubt) -> Change:
        """Note that a doubtful border is right, so that it is not offered again. This pins nothing."""
        index, pixels = in_one_frame(self._layout, doubt.points)
        window = between(pixels[0], pixels[0] + 1)
        return self._pin("dismiss", doubt.points, index, window, np.zeros([1] * len(window), np.int32))

    def _cell_at(self, points: Sequence[Position]) -> tuple[Index, int, Window, Mask]:
        """The frame, id, window and pixels of the one cell that holds the points."""
        index, pixels = in_one_frame(self._layout, points)
        frame = self.frame(index)
        ids = frame.ids[frame.pieces.at(pixels)]
        if not ids.all():
            raise CurvsegError("There is no cell at this point; choose one inside a cell.")
        if (ids != ids[0]).any():
            raise CurvsegError("The points are in different cells already; choose two in the cell to cut.")
        return index, int(ids[0]), *frame.cut_out(among(frame.ids, ids[:1]))

    def _pin(
        self, kind: Kind, points: Any, index: Index, window: Window, patch: Ints, cells: Iterable[int] = ()
    ) -> Change:
        where = tuple(map(tuple, rounded(self._layout, points).tolist()))
        z, start = z_reading(self._layout), tuple(corner(window).tolist())
        return self._add(Edit(kind, where, z, index, start, patch.astype(np.int32), tuple(cells)))

    def _pin_cells(self, kind: Kind, index: Index, window: Window, patch: Ints) -> Change:
        point = in_labels(self._layout, [*index, *(np.argwhere(patch)[0] + corner(window))])
        return self._pin(kind, [point], index, window, patch, np.setdiff1d(patch, 0).tolist())

    def _merge(self, index: Index, pixels: Ints, points: Any) -> Change:
        frame = self.frame(index)
        under, sizes = np.unique(frame.pieces.at(pixels)), frame.pieces.extents.sizes
        ids = np.setdiff1d(frame.ids[under], 0)
        hidden = np.setdiff1d(frame.cell[under[frame.ids[under] == 0]], 0)
        small = [c for c in hidden if sizes[among(frame.cell, [c])].sum() < self.result.filters.smallest]
        if len(ids) + len(small) < 2:
            raise CurvsegError("There are no two cells here to merge; choose points in different cells.")
        chosen = np.r_[among(frame.ids, ids), among(frame.cell, small)]
        members, weights = frame.ids[chosen], sizes[chosen]
        window, cell = frame.cut_out(chosen)
        number = int(max(ids, key=lambda i: weights[members == i].sum())) if len(ids) else next(self._fresh)
        return self._pin("merge", points, index, window, cell * number, [number])

    def _bisect(self, kind: Kind, points: Sequence[Position]) -> Change:
        index, number, window, cell = self._cell_at(points)
        apart = [tuple(p) for p in (in_one_frame(self._layout, points)[1] - corner(window)).tolist()]
        if len(set(apart)) < len(apart):
            raise CurvsegError("The two points are the same; put one on each side of the missing border.")
        side = bisect(self.result, index, window, cell, apart if kind == "part" else ())
        ids = [number, next(self._fresh)]
        smaller = side if 2 * side.sum() <= cell.sum() else cell & ~side
        return self._pin(kind, points, index, window, np.where(smaller, ids[1], cell * number), ids)

    def _paint_by_hand(self, index: Index, pixels: Ints, labels: Ints) -> Change:
        frame = self.frame(index)
        line = not labels.any() and gestures.is_thin(pixels, frame)
        if line and (cut := gestures.cut_cells(frame, pixels, pixels, self._fresh)):
            return self._pin_cells("split", index, *cut)

        def nearby(label: int) -> int:
            """The label's cell if the stroke touches it, or the last new cell that it painted, or another."""
            number, own = self._brush(index, label), pixels[labels == label]
            window = widened(between(own.min(0), own.max(0) + 1), 1, self._layout.frame_shape)
            ids = frame.labels.draw(check_size(window))
            marked = np.zeros(ids.shape, bool)
            marked[tuple((own - corner(window)).T)] = True
            touched = ids[ndi.maximum_filter(marked, 3)]
            if not number or number in touched or number not in frame.ids:
                return number
            if self._brushes.get((index, -label), -1) not in touched:  # a key of its own for each label
                self._brushes[index, -label] = next(self._fresh)
            return self._brushes[index, -label]

        return self._paint(index, pixels, labels, nearby)

    def _paint(
        self, index: Index, pixels: Ints, labels: Ints, brush: Callable[[int], int] | None = None
    ) -> Change:
        frame = self.frame(index)
        asked, row = np.unique(labels, return_inverse=True)
        self._fresh = count(max(next(self._fresh), int(asked[-1]) + 1))
        brushes = np.array([brush(label) if brush else self._brush(index, label) for label in asked.tolist()])
        under = frame.ids[frame.pieces.at(pixels)]
        touched = np.setdiff1d(np.r_[under, brushes], 0)
        window, pieces = between(pixels.min(0), pixels.max(0) + 1), among(frame.ids, touched)
        window = check_size(around(window, frame.pieces.box(pieces)) if len(pieces) else window)
        patch = frame.labels.draw(window)
        patch *= np.isin(patch, touched)
        patch[tuple((pixels - corner(window)).T)] = np.where(brushes, brushes, ERASED)[row]
        meant = np.setdiff1d(np.where(labels, brushes[row], under), 0).tolist()
        start = in_labels(self._layout, [*index, *pixels[0]])
        return self._pin("paint", [start], index, window, patch, meant)

    def _brush(self, index: Index, label: int) -> int:
        """The id that painting with a label gives in a frame, such that no two frames share one."""
        if label and self._tracks and self._layout.tracked:  # the label is a track's
            if (index, label) not in self._brushes:
                self._brushes[index, label] = next(self._fresh)
            return self._tracks.label_of(index[0], label) or self._brushes[index, label]
        if self.result.steering.labels is not None:  # these may follow a cell from frame to frame
            return label
        if label and (index, label) not in self._brushes and label not in self.frame(index).ids:
            used = any(label in edit.ids for edit in self._done if edit.frame != index)
            if used or any(label in self._ids_in(other) for other in self._names if other != index):
                self._brushes[index, label] = next(self._fresh)
        return self._brushes.get((index, label), label)
