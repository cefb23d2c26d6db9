"""A tour of the borders that were the closest decisions."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from napari_curvseg.edits import Doubt
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.stacks.windows import Point
from napari_curvseg.widgets.layers.outputs import set_visible
from napari_curvseg.widgets.layers.source import MARK
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.marker import mark

CELLS_IN_VIEW = 3  # across the canvas


class Review:
    """`doubt` is the border on show. Each is offered once, until the tour has run out."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: dict[Any, dict[Any, tuple[Doubt, Callable[[], Any]]]] = {}  # each with its result
        self._shown: tuple[Doubt, Any, int] | None = None

    @property
    def doubt(self) -> Doubt | None:
        """None once the cells have changed, since it may no longer hold."""
        job = self._session.job
        current = self._shown and job and self._shown[1:] == (id(job), job.cells.version)
        return self._shown[0] if self._shown and current else None

    def next(self) -> None:
        session, cells = self._session, self._session.cells_to_correct()
        seen = self._seen.setdefault(cells.layer.unique_id, {})
        skip = [doubt for doubt, result in seen.values() if result() is cells.result]
        doubts = cells.editable.doubts(len(seen) - len(skip) + 1, session.point_on_view, skip=skip)
        seen |= {d.position: (d, weakref.ref(cells.result)) for d in doubts if d.position in seen}
        doubt = next((d for d in doubts if d.position not in seen), None)
        self._shown = (doubt, id(session.job), cells.version) if doubt else None
        if doubt is None:
            seen.clear()
            mark(session.viewer, cells.layer, [])
            session.say("No doubtful border is left in this frame; ask again to start over.")
            return
        seen[doubt.position] = doubt, weakref.ref(cells.result)
        look_at(self._session, doubt.position, doubt.points, doubt.width)
        question = (
            "The dots are in one cell. Should it be two?"
            if doubt.merged
            else "The dots are in two cells. Should they be one?"
        )
        depth = cells.result.layout.axes.find("Z")
        first, second = (point[depth] for point in doubt.points)
        planes = f" They lie in planes {first} and {second}." if depth >= 0 and first != second else ""
        session.say(f"Doubtful border {len(seen)}. {question}{planes}")

    def flip(self) -> None:
        doubt = self._asked()
        self._session.edit(
            lambda corrections: corrections.flip(doubt), "Parted." if doubt.merged else "Merged."
        )

    def confirm(self) -> None:
        doubt = self._asked()
        self._session.current.cells.edit(lambda corrections: corrections.dismiss(doubt))
        self.next()

    def _asked(self) -> Doubt:
        if self.doubt is None:
            raise CurvsegError("No doubtful border is on show; go to the next one first.")
        return self.doubt


def look_at(session: Session, position: Point, dots: Sequence[Point], width: float) -> None:
    """Go to a place in the labels where something is `width` pixels across, and mark it."""
    viewer, cells = session.viewer, session.current.cells
    layer, axes = cells.layer, cells.layer.metadata[MARK]["axes"]
    middle, *sides = map(cells.in_layer, (position, *dots))
    place = np.array(viewer.dims.point)
    moving = [axis - len(axes) for axis, length in enumerate(layer.data.shape) if length > 1]
    place[moving] = np.array(layer.data_to_world(middle))[moving]
    for axis in {*viewer.dims.not_displayed} & {viewer.dims.ndim + axis for axis in moving}:
        viewer.dims.set_point(axis, layer.data_to_world(sides[0])[axis - viewer.dims.ndim])
    viewer.scene.camera.center = tuple(place[list(viewer.dims.displayed)])
    width *= CELLS_IN_VIEW * abs(layer.scale[axes.index("X")])
    viewer.scene.camera.zoom = min(viewer.canvas.size) / width
    set_visible(layer)
    mark(viewer, layer, sides)
    viewer.layers.selection.active = layer
