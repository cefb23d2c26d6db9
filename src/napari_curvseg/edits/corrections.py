"""The user's actions. Each becomes an edit that pins whole cells."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count, pairwise
from typing import Any

import numpy as np
from skimage.draw import line_nd

from napari_curvseg.edits.bisect import bisect
from napari_curvseg.edits.conflicts import Conflict, conflicts_in, dormant
from napari_curvseg.edits.doubts import Doubt, doubts_in
from napari_curvseg.edits.edit import ERASED, RELEASED, Edit, Kind, z_reading
from napari_curvseg.edits.history import Change, History
from napari_curvseg.edits.windows import (
    Point,
    around,
    between,
    corner,
    frame_order,
    in_labels,
    overlap,
    within,
)
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.stacks.layout import Index

Position = Sequence[float]
HIGHEST_ID = 2**30


class Corrections(History):
    """Correct a `Result`, which itself stays as it is.

    An edit pins the cells that it makes: they keep their pixels and ids at any level and after any rerun,
    and only a later edit changes them. A position has one number for each axis of the labels. Each action
    returns a `Change`, or raises `CurvsegError` and changes nothing.
    """

    def merge(self, *points: Position) -> Change:
        """Make one cell of the cells at these points. It takes the largest one's id.

        A piece that is hidden for being too small counts as a cell.
        """
        return self._merge(*self._in_one_frame(points), points)

    def merge_along(self, path: Sequence[Position]) -> Change:
        """Merge every cell under a line through these points. The line may leave the image."""
        layout, corners = self.result.layout, self._rounded(path)
        if np.ptp(corners, axis=0).max() > 100 * max(layout.shape):
            raise CurvsegError("The line lies far outside the image; draw it across the cells to merge.")
        lines = [np.transpose(line_nd(a, b, endpoint=True)) for a, b in pairwise(corners)]
        points = np.concatenate([corners[:1], *lines])
        points = points[((points >= 0) & (points < layout.shape)).all(1)]
        if not len(points):
            raise CurvsegError("The line lies outside the image; draw it across the cells to merge.")
        frames = self._by_frame(points)
        if len(frames) > 1:
            raise CurvsegError("The line runs through several frames; draw it within one.")
        return self._merge(
            frames[0][0], points[:, frame_order(layout)][:, len(layout.series) :], points[[0, -1]]
        )

    def split(self, point: Position) -> Change:
        """Cut the cell at a point in two along its best normalized cut. The larger part keeps the id."""
        return self._bisect("split", [point])

    def part(self, first: Position, second: Position) -> Change:
        """Cut a cell in two along the best cut between two of its points."""
        return self._bisect("part", [first, second])

    def delete(self, point: Position) -> Change:
        """Turn the cell at a point into background."""
        index, _, window, cell = self._cell_at([point])
        return self._pin("delete", [point], index, window, np.where(cell, ERASED, 0))

    def keep(self, point: Position) -> Change:
        """Pin the cell at a point as it is."""
        index, number, window, cell = self._cell_at([point])
        return self._pin("keep", [point], index, window, cell * number, [number])

    def release(self, point: Position) -> Change:
        """Hand a corrected or deleted cell back to the automatic result."""
        index, pixel = self._locate(point)
        sheet = self._sheets[index]
        pin = sheet.pinned[sheet.pieces.image[pixel]]
        window, cell = sheet.cut_out(sheet.pinned == pin) if pin else ((), np.zeros(0, bool))
        if pin == ERASED:  # only what the last erasure here took
            spot, edits = (
                between(pixel, np.add(pixel, 1)),
                self._active(self.result.layout, self._done)[index],
            )
            here = [e for e in edits if overlap(e.window, spot) and e.patch[within(spot, e.window)] == ERASED]
            if here:
                window = here[-1].window
                cell = (here[-1].patch == ERASED) & (sheet.draw(window, sheet.pinned) == ERASED)
            else:
                pin = 0
        if not pin:
            raise CurvsegError("Nothing was corrected at this point; choose a corrected or deleted cell.")
        return self._pin("release", [point], index, window, np.where(cell, RELEASED, 0))

    def paint(self, where: Any, label: Any) -> Change:
        """Give pixels a label, or one label each; 0 erases. `where` is a tuple of index arrays, or a mask.

        The cells that the stroke touches are pinned as it leaves them. A label that belongs to another frame
        is replaced by a new one. A stroke through several frames makes one edit in each.
        """
        layout = self.result.layout
        masks = isinstance(where, np.ndarray) and where.dtype == bool and where.shape == layout.shape
        points, labels = self._rounded(np.argwhere(where) if masks else np.transpose(where)), np.ravel(label)
        if not ((points >= 0) & (points < layout.shape)).all():
            raise CurvsegError("The stroke leaves the image; give only pixels inside it.")
        whole = labels.dtype.kind in "iu" and len(labels) in (1, len(points))
        if not whole or labels.min() < 0 or labels.max() > HIGHEST_ID:
            raise CurvsegError(
                f"Paint with one whole number from 0 to {HIGHEST_ID:,}, or one for each pixel."
            )
        labels = np.broadcast_to(labels, len(points)).astype(np.int32)
        changes = [self._paint(index, points[rows], labels[rows]) for index, rows in self._by_frame(points)]
        return reduce(Change.then, changes)

    def doubts(self, count: int = 20, at: Position | None = None) -> list[Doubt]:
        """The borders most likely to be wrong, the likeliest first; with `at`, those of its frame alone."""
        if not isinstance(count, int | np.integer) or count < 0:
            raise CurvsegError(f"The count of doubts is {count!r}; give a whole number from 0.")
        layout, found = self.result.layout, []
        active = self._active(layout, self._done)
        for index in self._sheets if at is None else [self._locate(at)[0]]:
            pairs = [edit.points for edit in active[index] if edit.kind == "dismiss"]
            settled = [tuple(self._locate(point)[1] for point in pair) for pair in pairs]
            for doubt in doubts_in(self._sheets[index], settled, count):
                position, first, second = (
                    in_labels(layout, index + p) for p in (doubt.position, *doubt.points)
                )
                found.append(replace(doubt, position=position, points=(first, second)))
        return sorted(found, key=lambda doubt: -doubt.score)[:count]

    def flip(self, doubt: Doubt) -> Change:
        """Decide a doubtful border the other way."""
        return self.part(*doubt.points) if doubt.merged else self.merge(*doubt.points)

    def dismiss(self, doubt: Doubt) -> Change:
        """Note that a doubtful border is right, so that it is not offered again. This pins nothing."""
        index, pixels = self._in_one_frame(doubt.points)
        window = between(pixels[0], pixels[0] + 1)
        return self._pin("dismiss", doubt.points, index, window, np.zeros([1] * len(window), np.int32))

    def conflicts(self) -> list[Conflict]:
        """The edits that the labels do not show in full now, and those that overrule a seed or a wall."""
        layout = self.result.layout
        found = [
            dormant(edit) for edit in self._done if edit.z != z_reading(layout) and edit.kind != "dismiss"
        ]
        for index, edits in self._active(layout, self._done).items():
            found += conflicts_in(self._sheets[index], edits)
        return found

    def corrected(self) -> Ints:
        """The labels of the cells that were corrected or kept, and 0 elsewhere: what `tune` learns from."""
        layout = self.result.layout
        active, frames = self._active(layout, self._done), []
        for index, sheet in self._sheets.items():
            meant = np.isin(sheet.pinned, [cell for edit in active[index] for cell in edit.cells])
            frames.append(sheet.draw(table=sheet.pinned * meant))
        return layout.assemble(frames)

    def _by_frame(self, points: Ints) -> list[tuple[Index, Mask]]:
        """Each frame that holds some of the points, and which."""
        layout = self.result.layout
        series = points[:, frame_order(layout)[: len(layout.series)]]
        starts = np.r_[True, np.diff(series, axis=0).any(1)]
        indices = sorted({tuple(index) for index in series[starts].tolist()})
        return [(index, (series == index).all(1)) for index in indices]

    def _in_one_frame(self, points: Iterable[Position]) -> tuple[Index, Ints]:
        indices, pixels = zip(*map(self._locate, self._rounded(points)), strict=True)
        if len(set(indices)) > 1:
            raise CurvsegError("The points lie in different frames; choose them within one.")
        return indices[0], np.array(pixels)

    def _cell_at(self, points: Sequence[Position]) -> tuple[Index, int, Window, Mask]:
        """The frame, id, window and pixels of the one cell that holds the points."""
        index, pixels = self._in_one_frame(points)
        sheet = self._sheets[index]
        ids = sheet.ids[sheet.pieces.image[tuple(pixels.T)]]
        if not ids.all():
            raise CurvsegError("There is no cell at this point; choose one inside a cell.")
        if (ids != ids[0]).any():
            raise CurvsegError("The points are in different cells already; choose two in the cell to cut.")
        return index, int(ids[0]), *sheet.cut_out(sheet.ids == ids[0])

    def _pin(
        self, kind: Kind, points: Any, index: Index, window: Window, patch: Ints, cells: Iterable[int] = ()
    ) -> Change:
        where = tuple(map(tuple, self._rounded(points).tolist()))
        z, start = z_reading(self.result.layout), tuple(corner(window).tolist())
        return self._add(Edit(kind, where, z, index, start, patch.astype(np.int32), tuple(cells)))

    def _merge(self, index: Index, pixels: Ints, points: Any) -> Change:
        sheet = self._sheets[index]
        under, sizes = np.unique(sheet.pieces.image[tuple(pixels.T)]), sheet.pieces.sizes
        ids = np.setdiff1d(sheet.ids[under], 0)
        hidden = np.setdiff1d(sheet.cell[under[sheet.ids[under] == 0]], 0)
        small = hidden[np.bincount(sheet.cell, sizes)[hidden] < sheet.segmentation.hierarchy.filters.smallest]
        if len(ids) + len(small) < 2:
            raise CurvsegError("There are no two cells here to merge; choose points in different cells.")
        chosen = np.isin(sheet.ids, ids) | np.isin(sheet.cell, small)
        members, weights = sheet.ids[chosen], sizes[chosen]
        number = int(max(ids, key=lambda i: weights[members == i].sum())) if len(ids) else next(self._fresh)
        window, cell = sheet.cut_out(chosen)
        return self._pin("merge", points, index, window, cell * number, [number])

    def _bisect(self, kind: Kind, points: Sequence[Position]) -> Change:
        index, number, window, cell = self._cell_at(points)
        apart: list[Point] = []
        if kind == "part":
            apart = [tuple(pixel) for pixel in (self._in_one_frame(points)[1] - corner(window)).tolist()]
            if apart[0] == apart[1]:
                raise CurvsegError("The two points are the same; put one on each side of the missing border.")
        sides = bisect(self._sheets[index].segmentation, window, cell, apart)
        ids = [number, next(self._fresh)][:: 1 if (sides == 1).sum() >= (sides == 2).sum() else -1]
        return self._pin(kind, points, index, window, np.array([0, *ids], np.int32).take(sides), ids)

    def _paint(self, index: Index, points: Ints, labels: Ints) -> Change:
        layout, sheet = self.result.layout, self._sheets[index]
        pixels = points[:, frame_order(layout)[len(layout.series) :]]
        asked, row = np.unique(labels, return_inverse=True)
        self._fresh = count(max(next(self._fresh), int(asked[-1]) + 1))
        brushes = np.array([self._brush(index, label) for label in asked.tolist()])
        under = sheet.ids[sheet.pieces.image[tuple(pixels.T)]]
        touched = np.isin(sheet.ids, np.setdiff1d(np.r_[under, brushes], 0))
        window = between(pixels.min(0), pixels.max(0) + 1)
        window = around(window, sheet.pieces.box(touched)) if touched.any() else window
        patch = sheet.draw(window, sheet.ids * touched)
        patch[tuple((pixels - corner(window)).T)] = np.where(brushes, brushes, ERASED)[row]
        meant = np.setdiff1d(np.where(labels, brushes[row], under), 0).tolist()
        return self._pin("paint", points[:1], index, window, patch, meant)

    def _brush(self, index: Index, label: int) -> int:
        """The id that painting with a label gives in a frame, such that no two frames share one."""
        if label and (index, label) not in self._brushes and label not in self._sheets[index].ids:
            shown = any(sheet.knows(label) for frame, sheet in self._sheets.items() if frame != index)
            if shown or any(label in edit.ids for edit in self._done if edit.frame != index):
                self._brushes[index, label] = next(self._fresh)
        return self._brushes.get((index, label), label)
