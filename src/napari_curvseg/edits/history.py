"""A result under an ordered list of edits, with undo and redo."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from napari_curvseg.edits.edit import Edit, pins_in, z_reading
from napari_curvseg.edits.sheet import Sheet
from napari_curvseg.edits.windows import Point, around, frame_order, frame_view, in_labels
from napari_curvseg.engine import stages
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Result, running_on


class Change(NamedTuple):
    """What an action did to the labels. Windows have one slice for each of their axes.

    `ids` changed, appeared or vanished, and `region` holds those cells whole. `neighbours` touch them, and
    `surroundings` holds both whole. The windows are None if no pixel changed.
    """

    region: Window | None = None
    ids: tuple[int, ...] = ()
    neighbours: tuple[int, ...] = ()
    surroundings: Window | None = None

    def then(self, later: "Change") -> "Change":
        """This change and a later one together."""
        if not (self.region and self.surroundings and later.region and later.surroundings):
            return self if self.region else later
        ids = {*self.ids, *later.ids}
        return Change(
            around(self.region, later.region),
            tuple(sorted(ids)),
            tuple(sorted({*self.neighbours, *later.neighbours} - ids)),
            around(self.surroundings, later.surroundings),
        )


def extent(layout: Layout) -> dict[str, int]:
    """The image's size along each axis of the labels."""
    return {role: layout.size(role) for role in layout.axes}


def check_fit(result: Result, made_on: Mapping[str, int] | None = None) -> None:
    """Refuse a result that cannot be corrected, or not by edits `made_on` an image of that extent."""
    if not isinstance(result, Result):
        raise CurvsegError(
            "Only a result held in memory can be corrected, not a tiled one;"
            " segment a crop or a single frame of the image, and correct that."
        )
    if made_on is not None and list(made_on.items()) != list(extent(result.layout).items()):
        old, new = (", ".join(f"{r} {n}" for r, n in e.items()) for e in (made_on, extent(result.layout)))
        raise CurvsegError(
            f"The corrections were made on an image of size {old}, and this one has {new};"
            " use them with their own image."
        )


class History:
    """The labels of a `result` with the `edits` laid over them, in order.

    `labels` is this object's own array. Edits, undo and redo write into it; a new level or result
    replaces it.
    """

    labels: Ints
    result: Result

    def __init__(self, result: Result, edits: Sequence[Edit] = (), undone: Sequence[Edit] = ()) -> None:
        check_fit(result)
        self._done, self._undone = list(edits), list(undone)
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
        return sum(len(np.unique(sheet.ids[sheet.ids > 0])) for sheet in self._sheets.values())

    def undo(self) -> Change | None:
        """Take back the last edit; None if there is none."""
        return self._move(self._done, self._undone)

    def redo(self) -> Change | None:
        """Make the last undone edit again; None if there is none."""
        return self._move(self._undone, self._done)

    def follow(self, result: Result) -> Ints:
        """Go on with another result of the same image, and return the new labels."""
        check_fit(result, extent(self.result.layout))
        self._show(result)
        return self.labels

    def on(self, result: Result) -> Self:
        """The same edits on another result of the same image. This object stays as it is."""
        check_fit(result, extent(self.result.layout))
        return type(self)(result, self._done, self._undone)

    def adjust(self, *, n_segments: int | None = None, **parameters: Any) -> Ints:
        """Change `level`, `min_diameter`, `max_diameter` or `drop_border`, and return the new labels."""
        recipe = self.result.recipe.replace(**parameters)
        if late := [
            name for name in parameters if name in Recipe.model_fields and use(name).stage != "labels"
        ]:
            raise CurvsegError(
                f"A new {late[0]} needs a rerun; segment again, and pass the result to `follow`."
            )
        frames = tuple(stages.read_out(frame, recipe, n_segments) for frame in self.result.frames)
        return self.follow(Result(Layout(self.result.layout.image, recipe), recipe, frames))

    def renamed(self) -> dict[Point, int]:
        """A pixel and the id of each automatic cell whose id is not the result's own."""
        found, layout = {}, self.result.layout
        numbers = running_on([frame.table for frame in self.result.frames])
        for (index, sheet), own in zip(self._sheets.items(), numbers, strict=True):
            odd = np.flatnonzero((sheet.ids > 0) & (sheet.cell > 0) & (sheet.ids != own[sheet.pieces.node]))
            for piece in odd[np.unique(sheet.ids[odd], return_index=True)[1]].tolist():
                found[in_labels(layout, [*index, *sheet.pieces.pixel_of(piece)])] = int(sheet.ids[piece])
        return found

    def rename(self, names: Mapping[Point, int]) -> None:
        """Give automatic cells the ids that `renamed` found."""
        self._show(self.result, names)

    def _active(self, layout: Layout, edits: Sequence[Edit]) -> dict[Index, list[Edit]]:
        """The edits that hold under this layout, by frame."""
        z, by_frame = z_reading(layout), defaultdict(list)
        for edit in edits:
            if edit.z == z:
                by_frame[edit.frame].append(edit)
        return by_frame

    def _show(self, result: Result, names: Mapping[Point, int] | None = None) -> None:
        layout, names = result.layout, names or {}
        active, frames = (
            self._active(layout, self._done),
            dict(zip(layout.indices, result.frames, strict=True)),
        )

        def sheet_for(index: Index) -> Sheet:
            if index in self._sheets and self._sheets[index].pieces.affinity is frames[index].affinity:
                return self._sheets[index]
            sheet = Sheet(frames[index])
            if active[index]:
                window = around(*(edit.window for edit in active[index]))
                sheet.pin(window, pins_in(active[index], window))
            return sheet

        sheets = dict(zip(frames, each(sheet_for, list(frames)), strict=True))
        used: dict[Index, list[int]] = defaultdict(list)
        for edit in self._done + self._undone:
            used[edit.frame] += edit.ids
        numbers = running_on([frame.table for frame in result.frames])
        highest = max(
            *(int(table.max()) for table in numbers), *(max(ids, default=0) for ids in used.values()), 0
        )
        self._fresh = count(max([highest, *names.values()]) + 1)
        for (index, sheet), own in zip(sheets.items(), numbers, strict=True):
            others = [number for frame, ids in used.items() if frame != index for number in ids]
            sheet.follow(frames[index], own, used.get(index, []), others)
            sheet.settle(self._fresh)
        self.result, self._sheets = result, sheets
        self._brushes: dict[tuple[Index, int], int] = {}
        if names:
            for point, number in names.items():
                index, pixel = self._locate(point)
                sheets[index].rename(sheets[index].pieces.image[pixel], number)
            for sheet in sheets.values():
                sheet.settle(self._fresh)
        self.labels = layout.assemble([sheet.draw() for sheet in sheets.values()])

    def _locate(self, point: Any) -> tuple[Index, Point]:
        """The frame that a point of the labels lies in, and its pixel there."""
        layout, at = self.result.layout, self._rounded([point])[0]
        if not ((at >= 0) & (at < layout.shape)).all():
            raise CurvsegError(
                f"The point {tuple(at.tolist())} lies outside the image; choose one inside it."
            )
        ordered = tuple(at[frame_order(layout)].tolist())
        return ordered[: len(layout.series)], ordered[len(layout.series) :]

    def _rounded(self, points: Any) -> Ints:
        axes = self.result.layout.axes
        try:
            array = np.array(points, float)
        except (TypeError, ValueError):
            array = np.zeros(0)
        if array.shape[1:] != (len(axes),) or not len(array) or not (abs(array) < 2**31).all():
            raise CurvsegError(f"A point needs one number for each of the labels' axes: {', '.join(axes)}.")
        return np.asarray(np.rint(array), int)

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
        layout = self.result.layout
        if edit.z != z_reading(layout) or edit.kind == "dismiss":
            return Change()
        sheet, view = self._sheets[edit.frame], frame_view(layout, self.labels, edit.frame)
        sheet.pin(edit.window, pins_in(self._active(layout, self._done)[edit.frame], edit.window))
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
            in_labels(layout, [*place, *region]),
            tuple(ids.tolist()),
            tuple(neighbours.tolist()),
            in_labels(layout, [*place, *wider]),
        )
