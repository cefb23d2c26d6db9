"""A result under an ordered list of edits, with undo and redo."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, Self

import numpy as np

from napari_curvseg.edits.change import Change
from napari_curvseg.edits.edit import Edit, pins_in, z_reading
from napari_curvseg.edits.positions import Position, by_frame, frame_view, in_labels, in_one_frame
from napari_curvseg.edits.sheet import Sheet
from napari_curvseg.edits.windows import around
from napari_curvseg.engine import stages
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import look_up
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.recipe import use
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Result, running_on
from napari_curvseg.stacks.tiles.plan import FINEST_UP_TO


def extent(layout: Layout) -> dict[str, int]:
    """The image's size along each axis of the labels."""
    return {role: layout.size(role) for role in layout.axes}


def check_extent(layout: Layout, made_on: Mapping[str, int]) -> None:
    if list(made_on.items()) != list(extent(layout).items()):
        old, new = (", ".join(f"{r} {n}" for r, n in sizes.items()) for sizes in (made_on, extent(layout)))
        raise CurvsegError(
            f"The corrections were made on an image of size {old}, and this one has {new};"
            " use them with their own image."
        )


def _checked(result: Result) -> Result:
    if not isinstance(result, Result):
        raise CurvsegError(f"A {type(result).__name__} cannot be corrected; give the result of `segment`.")
    if result.tiled or math.prod(result.layout.shape) > FINEST_UP_TO:
        raise CurvsegError(
            f"A result that is tiled, or has over {FINEST_UP_TO:,} pixels, cannot be corrected;"
            " segment a crop or fewer frames of the image, and correct that."
        )
    return result


class History:
    """The labels of a `result` with the `edits` laid over them, in order.

    `labels` is this object's own array. Edits, undo and redo write into it; a new level or result
    replaces it. Only the frames that are worked on get a sheet.
    """

    labels: Ints
    _fresh: Iterator[int]

    def __init__(self, result: Result, edits: Sequence[Edit] = (), undone: Sequence[Edit] = ()) -> None:
        self.result, self._done, self._undone = _checked(result), list(edits), list(undone)
        self._sheets: dict[Index, Sheet] = {}
        self._show(result)

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(self._done)

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def n_cells(self) -> int:
        return sum(len(np.setdiff1d(self._ids_in(index), 0)) for index in self._names)

    def undo(self) -> Change | None:
        """Take back the last edit; None if there is none."""
        return self._move(self._done, self._undone)

    def redo(self) -> Change | None:
        """Make the last undone edit again; None if there is none."""
        return self._move(self._undone, self._done)

    def follow(self, result: Result) -> Ints:
        """Go on with another result of the same image, and return the new labels."""
        check_extent(_checked(result).layout, extent(self._layout))
        self._show(result)
        return self.labels

    def on(self, result: Result) -> Self:
        """The same edits on another result of the same image. This object stays as it is."""
        check_extent(_checked(result).layout, extent(self._layout))
        return type(self)(result, self._done, self._undone)

    def adjust(self, *, n_segments: int | None = None, **parameters: Any) -> Ints:
        """Change `level`, `min_diameter`, `max_diameter` or `drop_border`, and return the new labels."""
        recipe = self.result.recipe.replace(**parameters)
        if early := [name for name in parameters if use(name).stage != "labels"]:
            raise CurvsegError(
                f"A new {early[0]} needs a rerun; segment again, and pass the result to `follow`."
            )
        if n_segments is None and "level" not in parameters:
            n_segments = self.result.n_segments
        return self.follow(self.result.read_out(recipe, n_segments))

    def prepare(self, point: Position) -> None:
        """Get a point's frame ready for edits. A long movie keeps no stages, so this segments it again."""
        self._sheet(in_one_frame(self._layout, [point])[0])

    def numbering(self) -> Ints:
        """A row of a point and an id for each cell, in the frames whose ids are not the result's own."""
        rows = [np.zeros((0, len(self._layout.axes) + 1), int)]
        for index, names in self._names.items():
            if (index in self._sheets and self._sheets[index].edited) or names.max() > self.result.count:
                frame = frame_view(self._layout, self.labels, index)
                starts = np.flatnonzero(np.diff(frame.ravel(), prepend=0))
                ids, first = np.unique(frame.flat[starts], return_index=True)
                place: list[Any] = [*index, *np.unravel_index(starts[first], frame.shape)]
                rows.append(np.stack(np.broadcast_arrays(*in_labels(self._layout, place), ids), 1))
        return np.concatenate(rows)

    def renumber(self, rows: Ints) -> None:
        """Give the automatic cells the ids that `numbering` found for the same result and edits."""
        self._fresh = count(max(next(self._fresh), int(rows[:, -1].max(initial=0)) + 1))
        for index, chosen, pixels in by_frame(self._layout, rows[:, :-1]) if len(rows) else []:
            sheet = self._sheet(index)
            sheet.rename(pixels, rows[chosen, -1])
            sheet.settle(self._fresh)
            frame_view(self._layout, self.labels, index)[:] = sheet.draw()

    @property
    def _layout(self) -> Layout:
        return self.result.layout

    def _ids_in(self, index: Index) -> Ints:
        return self._sheets[index].ids if index in self._sheets else self._names[index]

    def _active(self, edits: Sequence[Edit], layout: Layout | None = None) -> dict[Index, list[Edit]]:
        """The edits that hold under the layout, by frame."""
        z, found = z_reading(layout or self._layout), defaultdict(list)
        for edit in edits:
            if edit.z == z:
                found[edit.frame].append(edit)
        return found

    def _sheet(self, index: Index) -> Sheet:
        if index not in self._sheets:
            segmentation = self.result.frames[self._layout.indices.index(index)]
            sheet = Sheet(segmentation)
            sheet.follow(segmentation, self._names[index], [])
            sheet.settle(self._fresh)
            self._sheets = {i: kept for i, kept in self._sheets.items() if kept.edited} | {index: sheet}
        return self._sheets[index]

    def _carried(self, result: Result, index: Index, edits: Sequence[Edit]) -> tuple[Sheet, Segmentation]:
        """A frame's sheet and cut in a new result. The sheet is the old one if the nodes are."""
        at, old = result.layout.indices.index(index), self._sheets.get(index)
        if old and result.layout.indices == self._layout.indices:
            if result.keeps_stages and result.frames[at].affinity is old.pieces.affinity:
                return old, result.frames[at]
            if result.hierarchy.frames[at].parent is self.result.hierarchy.frames[at].parent:
                return old, stages.read_out(old.segmentation, result.recipe, result.n_segments)
        sheet = Sheet(result.frames[at])
        if edits:
            window = around(*(edit.window for edit in edits))
            sheet.pin(window, pins_in(edits, window))
        return sheet, result.frames[at]

    def _show(self, result: Result) -> None:
        layout, indices = result.layout, result.layout.indices
        history, active = self._active(self._done + self._undone, layout), self._active(self._done, layout)
        opened = indices if len(indices) == 1 else list(history)
        carried = each(lambda index: self._carried(result, index, active[index]), opened)
        labels = (
            None
            if opened == indices
            else np.require(np.asarray(result.hierarchy.draw(result.tables)), None, "W")
        )

        used = {index: [number for edit in edits for number in edit.ids] for index, edits in history.items()}
        highest = max([result.count, *(max(edit.ids, default=0) for edit in self._done + self._undone)])
        self.result, self._fresh, self._sheets = result, count(highest + 1), {}
        self._brushes: dict[tuple[Index, int], int] = {}
        own = running_on([np.arange(table.max() + 1) for table in result.tables])
        self._names = {index: ids.astype(np.int32) for index, ids in zip(indices, own, strict=True)}
        for (index, names), ids in zip(self._names.items(), own, strict=True):
            lost = np.isin(names, [number for other in used.keys() - {index} for number in used[other]])
            names[lost] = list(islice(self._fresh, lost.sum()))
            if labels is not None and lost.any():
                view = frame_view(layout, labels, index)
                view[:] = look_up(names, np.maximum(view - (ids[1] - 1), 0))
        for index, (sheet, segmentation) in zip(opened, carried, strict=True):
            sheet.follow(segmentation, self._names[index], used.get(index, []))
            sheet.settle(self._fresh)
            self._sheets[index] = sheet
            if labels is not None:
                frame_view(layout, labels, index)[:] = sheet.draw()
        self.labels = layout.assemble([s.draw() for s in self._sheets.values()]) if labels is None else labels

    def _add(self, edit: Edit) -> Change:
        self._undone.clear()
        self._done.append(edit)
        return self._refresh(edit)

    def _move(self, source: list[Edit], target: list[Edit]) -> Change | None:
        if not source:
            return None
        target.append(source.pop())
        return self._refresh(target[-1])

    def _refresh(self, edit: Edit) -> Change:
        """Bring the labels up to date after one edit has come or gone."""
        if edit.z != z_reading(self._layout) or edit.kind == "dismiss":
            return Change()
        sheet, view = self._sheet(edit.frame), frame_view(self._layout, self.labels, edit.frame)
        sheet.pin(edit.window, pins_in(self._active(self._done)[edit.frame], edit.window))
        before, exists = sheet.ids, sheet.pieces.sizes > 0
        sheet.settle(self._fresh)
        changed = (before != sheet.ids) & exists
        ids = np.setdiff1d(np.r_[before[changed], sheet.ids[changed]], 0)
        changed |= np.isin(sheet.ids, ids) & exists
        region = around(edit.window, sheet.pieces.box(changed)) if len(ids) else edit.window
        view[region] = sheet.draw(region)  # even without a change: a viewer's brush may have written here
        if not len(ids):
            return Change()
        neighbours = sheet.beside(changed)
        wider = around(region, sheet.pieces.box(changed | np.isin(sheet.ids, neighbours) & exists))
        place = [slice(i, i + 1) for i in edit.frame]
        return Change(
            in_labels(self._layout, [*place, *region]),
            tuple(ids.tolist()),
            tuple(neighbours.tolist()),
            in_labels(self._layout, [*place, *wider]),
        )
