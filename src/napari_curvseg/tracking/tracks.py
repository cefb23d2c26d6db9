"""A movie's tracks, as users see and edit them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd

from napari_curvseg.engine.arrays import Array, Floats, Ints, Spacing
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.tracking import events
from napari_curvseg.tracking.cells import Seen, describe, relabelled
from napari_curvseg.tracking.chain import Chain
from napari_curvseg.tracking.lineage import Cell, Lineage, trace

Point = tuple[int, ...]


class TrackEdit(NamedTuple):
    """The cell at the first point becomes those at the others. A single point begins a track of its own."""

    points: tuple[Point, ...]


class Tracks:
    """What `track` returns. Points are (frame, (z,) y, x) in pixels of the labels.

    `source` is the label movie, NumPy or lazy, and `spacing` the pixel size along its axes after the first.
    `brightness` gives a frame's image by its number. Positions and sizes in the tables are in the `unit` of
    the spacing. An axis of length 1 between the frames and the last two is passed over.
    """

    def __init__(
        self,
        source: Any,
        spacing: Spacing,
        brightness: Callable[[int], Array] | None = None,
        unit: str = "pixel",
    ) -> None:
        self.source, self._brightness, self.unit = source, brightness, unit
        self._flat = len(source.shape) == 4 and source.shape[1] == 1
        self.spacing = tuple(spacing[self._flat :])
        self.edits: list[TrackEdit] = []
        self.on_edit: Callable[[TrackEdit], object] = self._keep  # an owner with an undo takes them instead
        self._chain = Chain(self._see, source.shape[0])
        self._found: dict[Point, int] = {}
        self.update()

    def frame(self, frame: int) -> Array:
        """One plane or volume of the source."""
        labels = np.asarray(self.source[frame])
        return np.asarray(labels[0] if self._flat else labels)

    def _see(self, frame: int) -> Seen:
        labels = self.frame(frame)
        image = None if self._brightness is None else self._brightness(frame).reshape(labels.shape)
        return describe(labels, self.spacing, image)

    def update(self, frames: Iterable[int] = ()) -> None:
        """Follow a change of `edits`, or of the `source` in these frames."""
        changed = set(frames)
        self._chain.forget(changed)
        self._found = {point: label for point, label in self._found.items() if point[0] not in changed}
        with step(0, 1, "Tracking"):
            self._chain.update()
        self.graph: Lineage = trace(self._chain, map(self._resolved, self.edits))
        for name in ("labels", "cells", "lineage", "events", "junctions", "doubts"):
            vars(self).pop(name, None)

    def _cell(self, point: Point) -> Cell:
        if point not in self._found:
            self._found[point] = int(np.asarray(self.source[point]))
        return point[0], self._found[point]

    def _resolved(self, edit: TrackEdit) -> tuple[Cell | None, list[Cell]]:
        first, *later = map(self._cell, edit.points)
        return (first, later) if later else (None, [first])

    def checked(self, *places: Sequence[float]) -> TrackEdit:
        """The edit for some points, if each lies on a cell and their frames allow it."""
        shape, points = self.source.shape, [tuple(np.rint(place).astype(int).tolist()) for place in places]
        for point in points:
            if len(point) != len(shape) or not all(0 <= i < n for i, n in zip(point, shape, strict=True)):
                raise CurvsegError(f"The point {point} is not in the movie, whose shape is {tuple(shape)}.")
            if not self._cell(point)[1]:
                raise CurvsegError(f"There is no cell at {point}.")
        first, *later = sorted(points)
        if later and first[0] == later[0][0]:
            raise CurvsegError("The cells are in the same frame; choose one, then the rest in a later frame.")
        if len(later) == 2 and (later[0][0] != later[1][0] or self._cell(later[0]) == self._cell(later[1])):
            raise CurvsegError("The daughters must be two different cells of one frame.")
        return TrackEdit((first, *later))

    def _add(self, *places: Sequence[float]) -> None:
        self.on_edit(self.checked(*places))

    def _keep(self, edit: TrackEdit) -> None:
        self.edits.append(edit)
        self.update()

    def link(self, earlier: Sequence[float], later: Sequence[float]) -> None:
        """Make the cells at two points, in different frames, one track."""
        self._add(earlier, later)

    def unlink(self, point: Sequence[float]) -> None:
        """Cut the cell at a point off from its past. A daughter's sister then continues the mother."""
        self._add(point)

    def divide(self, mother: Sequence[float], first: Sequence[float], second: Sequence[float]) -> None:
        """Mark the division of one cell into two of a later frame."""
        self._add(mother, first, second)

    @property
    def skipped(self) -> list[int]:
        """The blank or spoilt frames that the tracks pass over."""
        return sorted(set(range(self._chain.length)) - set(self._chain.frames))

    def moved(self, points: Floats, frame: int) -> tuple[Floats, int] | None:
        """Where the tissue takes pixels of a `frame` by the next usable frame, and that frame, if any."""
        frames = self._chain.frames
        if frame not in frames[:-1]:
            return None
        index = frames.index(frame)
        return self._chain.carried(points * self.spacing, index) / self.spacing, frames[index + 1]

    def ids_of(self, frame: int, labels: Ints) -> Ints:
        """The tracks' ids for some of the source's labels in a frame, and 0 for any that is not there."""
        graph = self.graph
        return np.append(graph.track[graph.of_frame(frame)], np.int32(0))[
            graph.chain.cells[frame].rows(labels)
        ]

    def label_of(self, frame: int, track: int) -> int:
        """The source's label for a track in a frame, or 0 if it is not there."""
        return int(self._chain.cells[frame].ids[self.graph.track[self.graph.of_frame(frame)] == track].sum())

    @cached_property
    def labels(self) -> Any:
        """The movie with one id a track. It is a Dask array unless the source is a NumPy array."""
        graph, cells = self.graph, self.graph.chain.cells

        def draw(block: Array, start: int) -> Ints:
            out = np.empty(block.shape, graph.track.dtype)
            for frame, labels in enumerate(block, start):
                out[frame - start] = relabelled(labels, cells[frame], graph.track[graph.of_frame(frame)])
            return out

        if isinstance(self.source, np.ndarray):
            return draw(self.source, 0)
        import dask.array as da  # slow to import

        source = self.source
        if not isinstance(source, da.Array):
            source = da.from_array(source, (1, *["auto"] * (len(source.shape) - 1)), name=False)
        starts = np.cumsum([0, *source.chunks[0]])
        return source.map_blocks(
            lambda block, block_id: draw(block, starts[block_id[0]]),
            name=f"tracks-{uuid4().hex}",
            meta=np.empty((0,) * source.ndim, graph.track.dtype),
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell of each frame: its track's `id` and `parent`, its `label` and its centre."""
        graph = self.graph
        centres = dict(zip("zyx"[-len(self.spacing) :], graph.column("centres").T, strict=True))
        columns = {
            "id": graph.track,
            "parent": graph.parent,
            "frame": graph.frame,
            "label": graph.column("ids"),
        }
        return pd.DataFrame(columns | centres)

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """A row for each track: its `id`, its `first` and `last` frame, and its `parent`, or 0."""
        tracks = self.cells.groupby("id", as_index=False)
        return tracks.agg(first=("frame", "min"), last=("frame", "max"), parent=("parent", "first"))

    @cached_property
    def events(self) -> pd.DataFrame:
        """Divisions (`id_a` becomes `new_a` and `new_b`), extrusions (of `id_a`) and exchanges of neighbours
        (the junction of `id_a` and `id_b` gives way to that of `new_a` and `new_b`)."""
        return events.events(self.graph)

    @cached_property
    def junctions(self) -> pd.DataFrame:
        """The end-to-end `length` of each junction in each frame, or in 3D its `area`."""
        return events.junctions(self.graph)

    @cached_property
    def doubts(self) -> pd.DataFrame:
        """The tracks that start, end or jump without cause, and the unsure links, the most doubtful first."""
        return events.doubts(self.graph)
