"""What can be asked of corrected labels. Nothing here changes them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.edits.border import Border, border_between, sides_near
from napari_curvseg.edits.conflicts import Conflict, conflicts_in, dormant
from napari_curvseg.edits.doubts import Doubt, Ranking, leaning, rank
from napari_curvseg.edits.edit import ERASED, Edit, z_reading
from napari_curvseg.edits.frame import among
from napari_curvseg.edits.positions import Position, in_labels, in_one_frame, window_in_labels
from napari_curvseg.edits.tracked import TrackedHistory
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.windows import between, widened
from napari_curvseg.stacks.drawing import FrameLabels
from napari_curvseg.stacks.layout import Index

NEARBY = 1024  # pixels around a point of a tiled frame, in which its doubts are sought
ANSWERS = ("merge", "split", "part", "dismiss")  # the edits that say whether two sides are one cell


class Marks(NamedTuple):
    """Ids, as the labels show them: of cells that edits made, that were kept, and that have a doubt."""

    corrected: Ints
    confirmed: Ints
    doubtful: Ints


class Inspection(TrackedHistory):
    """With a point `at`, a question is about its frame, or in a tiled result about the area around it."""

    def doubts(
        self, count: int = 20, at: Position | None = None, *, skip: Sequence[Doubt] = ()
    ) -> list[Doubt]:
        """The borders most likely to be wrong, the likeliest first.

        `skip` leaves out doubts that were found earlier at the same level.
        """
        if not isinstance(count, int | np.integer) or count < 0:
            raise CurvsegError(f"The count of doubts is {count!r}; give a whole number from 0.")

        def placed(place: tuple[Index, Ints | None]) -> list[Doubt]:
            found = []
            for doubt in self._ranking(*place, skip).first(count):
                position, first, second = (
                    in_labels(self._layout, place[0] + p) for p in (doubt.position, *doubt.points)
                )
                found.append(replace(doubt, position=position, points=(first, second)))
            return found

        return sorted(chain(*each(placed, self._places(at))), key=lambda doubt: -doubt.score)[:count]

    def count_doubts(self, at: Position | None = None, *, skip: Sequence[Doubt] = ()) -> int:
        """How many of the `doubts` are worth a look."""
        return sum(len(self._ranking(*place, skip).worth_a_look) for place in self._places(at))

    def marks(self, at: Position) -> Marks:
        """The cells to mark in a viewer."""
        ((index, pixel),) = self._places(at)
        frame, shown = self.frame(index), self.frame_labels(index).ids
        kinds = {cell: edit.kind for edit in self._active(self._done)[index] for cell in edit.cells}
        kept = [cell for cell, kind in kinds.items() if kind == "keep"]
        pins = frame.pieces.pinned[frame.entered]
        corrected, confirmed = (
            frame.entered[np.isin(pins, cells)] for cells in ([*kinds.keys() - kept], kept)
        )
        doubtful = among(frame.ids, np.unique(self._ranking(index, pixel).worth_a_look))
        doubtful = doubtful[frame.pinned[doubtful] == 0]
        return Marks(*(np.setdiff1d(shown[pieces], 0) for pieces in (corrected, confirmed, doubtful)))

    def border_at(self, point: Position) -> Border:
        """The border at or near a point, kept or merged away, with the reason for that."""
        index, (pixel,) = in_one_frame(self._layout, [point])
        return self._border(index, sides_near(self.frame(index), pixel))

    def border_of(self, doubt: Doubt) -> Border:
        index, pixels = in_one_frame(self._layout, doubt.points)
        return self._border(index, self.frame(index).pieces.at(pixels))

    def conflicts(self) -> list[Conflict]:
        """The edits that the labels do not show in full now, and those that overrule a seed or a wall."""
        layout = self._layout
        found = [
            dormant(edit) for edit in self._done if edit.z != z_reading(layout) and edit.kind != "dismiss"
        ]
        for index, edits in self._active(self._done).items():
            found += conflicts_in(self.frame(index), edits)
        return found

    def corrected(self) -> Any:
        """The labels of the cells that were corrected or kept, and 0 elsewhere: what `tune` learns from."""
        active = self._active(self._done)

        def meant(index: Index) -> FrameLabels:
            labels, cells = self.own_labels(index), [cell for edit in active[index] for cell in edit.cells]
            pinned = self.frame(index).pinned if cells else labels.ids
            return labels._replace(ids=pinned * np.isin(pinned, cells))

        return self._draw({index: meant(index) for index in self._layout.indices}.__getitem__)

    def pinned(self, index: Index) -> FrameLabels:
        """A frame's pinned cells, with ERASED for pinned background and 0 for all else."""
        labels = self.own_labels(index)
        edited = self._active(self._done)[index]
        return labels._replace(ids=self.frame(index).pinned if edited else np.zeros_like(labels.ids))

    def erased(self) -> Any:
        """Where cells were deleted or background was confirmed: the `background` for `tune`."""
        return self._draw({index: self.pinned(index) for index in self._layout.indices}.__getitem__) == ERASED

    def _says_one_cell(self, edit: Edit) -> bool:
        if edit.kind != "dismiss":
            return edit.kind == "merge"
        index, pixels = in_one_frame(self._layout, edit.points)
        first, second = (self.own_labels(index).draw(between(pixel, pixel + 1)).item() for pixel in pixels)
        return bool(first == second)

    def _places(self, at: Position | None) -> list[tuple[Index, Ints | None]]:
        if at is None:
            return [(index, None) for index in self._layout.indices]
        index, (pixel,) = in_one_frame(self._layout, [at])
        return [(index, pixel if self.result.tiled else None)]

    def _ranking(self, index: Index, pixel: Ints | None, skip: Sequence[Doubt] = ()) -> Ranking:
        layout, frame, active = self._layout, self.frame(index), self._active(self._done)
        answers = [edit for edits in active.values() for edit in edits if edit.kind in ANSWERS]
        dismissed = [in_one_frame(layout, edit.points)[1] for edit in active[index] if edit.kind == "dismiss"]
        settled = [frame.ids[frame.pieces.at(pixels)].tolist() for pixels in dismissed]
        area = None if pixel is None else widened(between(pixel, pixel + 1), NEARBY, layout.frame_shape)
        lean = leaning(map(self._says_one_cell, answers))
        return rank(frame, area, lean, [*settled, *(doubt.ids for doubt in skip)])

    def _border(self, index: Index, sides: Ints) -> Border:
        layout, border = self._layout, border_between(self.frame(index), sides)
        window = window_in_labels(layout, index, border.window)
        order = in_labels(layout, range(len(layout.axes)))
        return border._replace(window=window, pixels=border.pixels[(None,) * len(index)].transpose(order))
