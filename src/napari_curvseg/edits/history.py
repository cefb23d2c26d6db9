"""A result under an ordered list of edits, with undo and redo."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from napari_curvseg.edits.change import Change
from napari_curvseg.edits.edit import Edit, pins_in, z_reading
from napari_curvseg.edits.frame import EditedFrame, FrameState, among
from napari_curvseg.edits.positions import (
    Position,
    by_frame,
    check_extent,
    extent,
    frame_view,
    in_labels,
    in_one_frame,
    window_in_labels,
)
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each
from napari_curvseg.engine.recipe import use
from napari_curvseg.engine.windows import around
from napari_curvseg.stacks.drawing import FrameLabels, draw
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.result import Result

VIEWED_SIDE = 1024  # pixels along Y and X in a chunk of `thinned`
MOST_DRAWN = 2**27  # pixels; larger labels are drawn only by windows


def _checked(result: Result) -> Result:
    if not isinstance(result, Result):
        raise CurvsegError(f"A {type(result).__name__} cannot be corrected; give the result of `segment`.")
    return result


class HistoryState(NamedTuple):
    """A history at one moment. Nothing in it changes later, so another thread may save it.

    `names` gives, for each frame, the id of each label in its table. `frames` holds the edited ones.
    """

    result: Result
    done: Sequence[Edit]
    undone: Sequence[Edit]
    names: Mapping[Index, Ints]
    frames: Mapping[Index, FrameState]


class History:
    """The labels of a `result` with the `edits` laid over them, in order.

    `version` rises with every change, and `versions` gives its value at each frame's last.
    """

    result: Result
    _fresh: Iterator[int]  # supplies unused ids
    _labels: Any

    def __init__(self, result: Result, edits: Sequence[Edit] = ()) -> None:
        self._done, self._undone, self.version = list(edits), list[Edit](), 0
        self._frames: dict[Index, EditedFrame] = {}
        self._show(_checked(result))

    @classmethod
    def restored(cls, state: HistoryState) -> Self:
        """The history with exactly the labels that it had."""
        history = cls(state.result)
        history._done, history._undone, history._names = list(state.done), list(state.undone), {**state.names}
        for index, frame in state.frames.items():
            history._frames[index] = EditedFrame.restored(state.result, index, state.names[index], frame)
        history._start_ids(*state.names.values(), *(frame.ids for frame in state.frames.values()))
        return history

    @property
    def state(self) -> HistoryState:
        frames = {index: frame.state for index, frame in self._frames.items() if len(frame.entered)}
        return HistoryState(self.result, self.edits, tuple(self._undone), {**self._names}, frames)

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
    def has_history(self) -> bool:
        return self.can_undo or self.can_redo

    @property
    def n_cells(self) -> int:
        edited = self._frames
        return sum(edited[i].n_cells if i in edited else len(names) - 1 for i, names in self._names.items())

    @property
    def lazy(self) -> bool:
        """Whether `labels` is a Dask array, as it is for a tiled result or a very long movie."""
        return self.result.tiled or math.prod(self._layout.shape) > MOST_DRAWN

    @property
    def labels(self) -> Any:
        """This object's own array. Edits, undo and redo show in it; a new level or result replaces it."""
        if self._labels is None:
            self._labels = self._draw(self.frame_labels)
        return self._labels

    @property
    def unfiltered(self) -> Any:
        """The cells before the size and border filters, under other ids; None if no filter is on."""
        if self.result.filters == NO_FILTERS:
            return None
        return self._draw({i: self._unfiltered(i) for i in self._names}.__getitem__)

    def frame_labels(self, index: Index) -> FrameLabels:
        """One frame's labels as they are now, to be drawn by windows."""
        return self.own_labels(index)

    def own_labels(self, index: Index) -> FrameLabels:
        """`frame_labels`, under the ids that the edits pin, whether or not the cells are tracked."""
        if frame := self._frames.get(index):
            return frame.labels
        return self.result.frame_labels(index, self._names[index])

    def thinned(self, step: int) -> Any:
        """A Dask array of every `step`-th pixel along Y and X. It shows each edit, as `labels` does."""
        size = *self.result.tiling.size[:-2], VIEWED_SIDE, VIEWED_SIDE
        return draw(self._layout, lambda i, w: self.frame_labels(i).draw(w), np.int32, size, step)

    def undo(self) -> Change | None:
        """Take back the last edit; None if there is none."""
        return self._move(self._done, self._undone)

    def redo(self) -> Change | None:
        """Make the last undone edit again; None if there is none."""
        return self._move(self._undone, self._done)

    def follow(self, result: Result) -> None:
        """Go on with another result of the same image. If only the calibration differs, all ids stay."""
        check_extent(_checked(result).layout, extent(self._layout))
        if result.tables is not self.result.tables:
            return self._show(result)
        self.result, self.version = result, self.version + 1
        for frame in self._frames.values():
            frame.result = result

    def on(self, result: Result) -> Self:
        """The same edits on another result of the same image. This object stays as it is."""
        check_extent(_checked(result).layout, extent(self._layout))
        other = copy(self)
        other._show(result)
        return other

    def __copy__(self) -> Self:
        """A history that goes its own way from here, and so may go on in another thread."""
        other = type(self).__new__(type(self))
        vars(other).update(vars(self), _done=[*self._done], _undone=[*self._undone], _labels=None)
        other._frames = {index: copy(frame) for index, frame in self._frames.items()}
        for frame in other._frames.values():
            frame.pieces = copy(frame.pieces)
        start = next(self._fresh)
        self._fresh, other._fresh = count(start), count(start)
        other._brushes, other.versions = {**self._brushes}, {**self.versions}
        return other

    def adjust(self, *, n_segments: int | None = None, **parameters: Any) -> Any:
        """Change `level`, `min_diameter`, `max_diameter` or `drop_border`, and return the new labels."""
        recipe = self.result.recipe.replace(**parameters)
        if early := [name for name in parameters if use(name).stage != "labels"]:
            raise CurvsegError(
                f"A new {early[0]} needs a rerun; segment again, and pass the result to `follow`."
            )
        if n_segments is None and "level" not in parameters:
            n_segments = self.result.n_segments
        self.follow(self.result.read_out(recipe, n_segments))
        return self.labels

    def frame(self, index: Index) -> EditedFrame:
        """A frame's tables. Of the frames without edits, only the last one asked for keeps them."""
        if index not in self._frames:
            frame = EditedFrame(self.result, index)
            frame.follow(self.result, self._names[index])
            frame.settle(self._fresh)
            self._frames = {i: kept for i, kept in self._frames.items() if len(kept.entered)} | {index: frame}
        return self._frames[index]

    def prepare(self, point: Position) -> None:
        """Get a point's frame ready, so that the first edit in it is as quick as the others."""
        self.frame(in_one_frame(self._layout, [point])[0])

    def numbering(self) -> Ints:
        """A row of a point and an id for each automatic cell that an edit may have given another id."""
        rows = []
        for index, own in zip(self._names, self.result.ids, strict=True):
            if index in self._frames or (own != self._names[index]).any():
                renamed = self.frame(index).renamed(own).items()
                rows += [(*in_labels(self._layout, index + pixel), number) for pixel, number in renamed]
        return np.array(rows, int).reshape(-1, len(self._layout.axes) + 1)

    def renumber(self, rows: Ints) -> None:
        """Give the automatic cells the ids that `numbering` found for the same result and edits."""
        self._start_ids(np.r_[next(self._fresh) - 1, rows[:, -1]])
        for index, chosen, pixels in by_frame(self._layout, rows[:, :-1]) if len(rows) else []:
            frame = self.frame(index)
            frame.rename(pixels, rows[chosen, -1])
            frame.settle(self._fresh)
        self._labels = None

    @property
    def _layout(self) -> Layout:
        return self.result.layout

    def _draw(self, frame: Callable[[Index], FrameLabels]) -> Any:
        chunk = self.result.tiling.size if self.lazy else None
        return draw(self._layout, lambda index, window: frame(index).draw(window), np.int32, chunk)

    def _unfiltered(self, index: Index) -> FrameLabels:
        frame = self._frames.get(index)
        return (
            frame.unfiltered()
            if frame
            else FrameLabels(self.result.graph(index), self.result.segments(index))
        )

    def _ids_in(self, index: Index) -> Ints:
        return self._frames[index].ids if index in self._frames else self._names[index]

    def _active(self, edits: Sequence[Edit], layout: Layout | None = None) -> dict[Index, list[Edit]]:
        """The edits that hold under the layout, by frame."""
        z, found = z_reading(layout or self._layout), defaultdict(list)
        for edit in edits:
            if edit.z == z:
                found[edit.frame].append(edit)
        return found

    def _start_ids(self, *in_use: Ints) -> None:
        pinned = [number for edit in self._done + self._undone for number in edit.ids]
        self._fresh = count(max([*pinned, *(int(ids.max(initial=0)) for ids in in_use)]) + 1)

    def _carried(self, result: Result, index: Index, edits: Sequence[Edit]) -> EditedFrame:
        """A frame with its pins for a new result. It is the old one if the nodes are."""
        old = self._frames.get(index)
        if old and old.pieces.graph is result.graph(index):
            return old
        frame = EditedFrame(result, index)
        for edit in edits:
            frame.lay(edit)
        return frame

    def _show(self, result: Result) -> None:
        indices = result.layout.indices
        history, active = (self._active(e, result.layout) for e in (self._done + self._undone, self._done))
        opened = [i for i in indices if i in history or (i in self._frames and len(indices) == 1)]
        carried = each(lambda index: self._carried(result, index, active[index]), opened)
        frames = dict(zip(opened, carried, strict=True))

        self._start_ids(*result.ids)
        used = {index: {number for edit in edits for number in edit.ids} for index, edits in history.items()}
        everywhere = set[int]().union(*used.values()) if result.steering.labels is None else set()
        names = {index: ids.copy() for index, ids in zip(indices, result.ids, strict=True)}
        for index, ids in names.items():
            # A segment gives up an id that an edit has used, unless that edit lies in the segment.
            lost = np.isin(ids, list(everywhere | used.get(index, set())))
            if frame := frames.get(index):
                entered = result.tables[result.number(index)][frame.pieces.node[frame.entered]]
                lost[entered[np.isin(ids[entered], list(used.get(index, ())))]] = False
            ids[lost] = list(islice(self._fresh, lost.sum()))
        for index, frame in frames.items():
            frame.follow(result, names[index])
            frame.settle(self._fresh)
        self.result, self._names, self._frames = result, names, frames
        self._labels = None
        self._brushes: dict[tuple[Index, int], int] = {}
        self.version += 1
        self.versions = dict.fromkeys(indices, self.version)

    def _add(self, edit: Edit) -> Change:
        self._undone.clear()
        self._done.append(edit)
        return self._refresh(edit)

    def _move(self, source: list[Edit], target: list[Edit]) -> Change | None:
        if not source:
            return None
        change, undoing = Change(), source is self._done
        while True:
            target.append(source.pop())
            change = change.then(self._refresh(target[-1]))
            if not source or not (target if undoing else source)[-1].joined:
                return change

    def _refresh(self, edit: Edit) -> Change:
        """Bring the labels up to date after one edit has come or gone."""
        self.version += 1
        if edit.z != z_reading(self._layout) or not edit.patch.any():
            return Change()
        frame, self.versions[edit.frame] = self.frame(edit.frame), self.version
        frame.pin(edit, pins_in(self._active(self._done)[edit.frame], edit.window))
        before = frame.ids
        frame.settle(self._fresh)
        changed = np.flatnonzero(before != frame.ids)
        changed = changed[frame.pieces.extents.sizes[changed] > 0]
        ids = np.setdiff1d(np.r_[before[changed], frame.ids[changed]], 0)
        changed = np.union1d(changed, among(frame.ids, ids))
        region = around(edit.window, frame.pieces.box(changed)) if len(ids) else edit.window
        if isinstance(self._labels, np.ndarray):  # even without a change: a brush may have written here
            frame_view(self._layout, self._labels, edit.frame)[region] = frame.labels.draw(region)
        if not len(ids):
            return Change()
        neighbours = frame.beside(changed)
        wider = around(region, frame.pieces.box(np.r_[changed, among(frame.ids, neighbours)]))
        region, wider = (window_in_labels(self._layout, edit.frame, window) for window in (region, wider))
        return Change(region, tuple(ids.tolist()), tuple(neighbours.tolist()), wider)
