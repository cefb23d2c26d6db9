"""A history whose cells are tracked: the tracks follow each edit, and the labels show their ids."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from napari_curvseg.edits.change import Change
from napari_curvseg.edits.edit import TRACK_KINDS, Edit, Kind, z_reading
from napari_curvseg.edits.history import History
from napari_curvseg.edits.positions import Position, frame_view, in_labels, in_one_frame, rounded
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.stacks.drawing import FrameLabels
from napari_curvseg.stacks.layout import Index
from napari_curvseg.stacks.movie import tracks_of
from napari_curvseg.stacks.result import Result

if TYPE_CHECKING:
    from napari_curvseg.tracking.tracks import TrackEdit, Tracks


class TrackedHistory(History):
    """The edits pin cells under ids of their own frame. With the recipe's `track`, `labels` shows each cell
    under its track's id instead, so an edit may change the ids in the frames after it."""

    _tracks: "Tracks | None" = None
    _tracked_at = 0  # the version that `_tracks` has seen
    _changes: list[Change] | None = None  # of the action in hand, which the tracks follow once it is whole

    @property
    def tracks(self) -> "Tracks":
        """A movie's lineage and events. Its `link`, `unlink` and `divide` are this object's."""
        fresh = self._tracks is None
        if self._tracks is None:
            self._tracks = tracks_of(self._layout, self.own_labels)
            self._tracks.on_edit = self._add_link
        if fresh or (self._tracked_at != self.version and self._changes is None):
            from napari_curvseg.tracking.tracks import TrackEdit

            z, order = z_reading(self._layout), self._track_order
            edits = [edit for edit in self._done if edit.kind in TRACK_KINDS and edit.z == z]
            self._tracks.edits = [
                TrackEdit(tuple(tuple(p[i] for i in order) for p in e.points)) for e in edits
            ]
            changed = [index[0] for index, at in self.versions.items() if at > self._tracked_at and not fresh]
            if edits or not fresh:
                self._tracks.update(changed)
            self._tracked_at = self.version
        return self._tracks

    @property
    def labels(self) -> Any:
        """This object's own array. Edits, undo and redo show in it; a new level or result replaces it."""
        self.prepare_tracks()
        return super().labels

    def prepare_tracks(self) -> None:
        """Track the cells now, if the recipe asks for that, so that the labels are quick to draw."""
        if self._layout.tracked:
            _ = self.tracks

    def frame_labels(self, index: Index) -> FrameLabels:
        labels = self.own_labels(index)
        if self._layout.tracked:
            return labels._replace(ids=self.tracks.ids_of(index[0], labels.ids))
        return labels

    def __copy__(self) -> Self:
        other = super().__copy__()
        other._tracks = None
        return other

    def follow(self, result: Result) -> None:
        super().follow(result)
        self._tracks = None

    def link(self, earlier: Position, later: Position) -> Change:
        """Make the cells at two points, in different frames, one track."""
        return self._add_link(self._track_edit(earlier, later))

    def unlink(self, point: Position) -> Change:
        """Cut the cell at a point off from its past. A daughter's sister then continues the mother."""
        return self._add_link(self._track_edit(point))

    def divide(self, mother: Position, first: Position, second: Position) -> Change:
        """Mark the division of one cell into two of a later frame."""
        return self._add_link(self._track_edit(mother, first, second))

    @property
    def _track_order(self) -> list[int]:
        """Where the labels have the tracks' axes, which are in the order T, Z, Y, X."""
        return [self._layout.axes.index(role) for role in "TZYX" if role in self._layout.axes]

    def _track_edit(self, *points: Position) -> "TrackEdit":
        return self.tracks.checked(*rounded(self._layout, points)[:, self._track_order])

    def _add_link(self, edit: "TrackEdit") -> Change:
        points = tuple(map(tuple, np.array(edit.points)[:, np.argsort(self._track_order)].tolist()))
        index, (pixel,) = in_one_frame(self._layout, points[:1])
        kind, nothing = cast(Kind, TRACK_KINDS[len(points) - 1]), np.zeros([1] * len(pixel), np.int32)
        return self._add(
            Edit(kind, points, z_reading(self._layout), index, tuple(pixel.tolist()), nothing, ())
        )

    def _add(self, edit: Edit) -> Change:
        return self._following(lambda: History._add(self, edit))

    def _move(self, source: list[Edit], target: list[Edit]) -> Change | None:
        return self._following(lambda: History._move(self, source, target) or Change()) if source else None

    def _together(self, actions: Callable[[], object]) -> Change:
        """Run actions as one step of undo. If they fail or are cancelled, none of them stays."""
        start, undone = len(self._done), list(self._undone)

        def run() -> Change:
            try:
                actions()
            except BaseException:
                while len(self._done) > start:
                    History._move(self, self._done, self._undone)
                self._undone[:] = undone
                raise
            self._done[start + 1 :] = [replace(edit, joined=True) for edit in self._done[start + 1 :]]
            return Change()

        return self._following(run)

    def _following(self, action: Callable[[], Change]) -> Change:
        """Run an action, then bring the tracks and the ids that the labels show up to date."""
        if self._changes is not None:
            self._changes.append(action())
            return self._changes[-1]
        before, version = self._track_ids(), self.version
        self._changes = []
        try:
            change = reduce(Change.then, self._changes, action())
        finally:
            self._changes = None
            shown = self._show_tracks(before, version)
        return shown if self._layout.tracked else change

    def _track_ids(self) -> list[Ints]:
        """For each frame, its cells' tracks; none unless the labels show those."""
        if not self._layout.tracked:
            return []
        graph = self.tracks.graph
        return [graph.track[start:stop] for start, stop in pairwise(graph.starts)]

    def _show_tracks(self, before: list[Ints], version: int) -> Change:
        """Redraw the frames that were edited since a version, or whose cells had other ids `before`."""
        layout, times, ids = self._layout, [], set[int]()
        for index, old, new in zip(layout.indices, before, self._track_ids(), strict=False):
            if self.versions[index] > version or not np.array_equal(old, new):
                self.versions[index] = self.version
                times.append(index[0])
                ids.update(np.union1d(old, new).tolist())
                if isinstance(self._labels, np.ndarray):
                    frame_view(layout, self._labels, index)[:] = self.frame_labels(index).draw()
        if not times:
            return Change()
        frames = [slice(times[0], times[-1] + 1), slice(0, 1)][: len(layout.series)]
        region = in_labels(layout, [*frames, *(slice(0, length) for length in layout.frame_shape)])
        return Change(region, tuple(sorted(ids)), (), region)
