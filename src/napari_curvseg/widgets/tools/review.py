"""A tour of the borders that were the closest decisions."""

import weakref
from collections.abc import Callable
from typing import Any

from napari_curvseg.edits import Doubt
from napari_curvseg.edits.positions import in_one_frame
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.borders import highlight
from napari_curvseg.widgets.tools.camera import look_at
from napari_curvseg.widgets.tools.marker import clear, dots


class Review:
    """`doubt` is the border on show. Each is offered once, until the tour has run out."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: dict[Any, dict[Any, tuple[Doubt, Callable[[], Any]]]] = {}  # each with its result
        self._shown: tuple[Doubt, Any, int] | None = None
        self._dots: list[list[float]] = []

    @property
    def doubt(self) -> Doubt | None:
        """None once the cells have changed or its dots are gone, and while another frame is on view."""
        job = self._session.job
        if not (self._shown and job and job.cells.layer) or self._shown[1:] != (id(job), job.cells.version):
            return None
        if dots(self._session.viewer) != self._dots:
            return None
        doubt, cells = self._shown[0], job.cells
        frame, _ = in_one_frame(cells.result.layout, [doubt.position])
        return doubt if frame == cells.frame_at(self._session.viewer.dims.point) else None

    def next(self, before: str = "") -> None:
        session, cells = self._session, self._session.cells_to_correct()
        seen, here = self._seen.setdefault(cells.layer.unique_id, {}), session.point_on_view
        skip = [doubt for doubt, result in seen.values() if result() is cells.result]
        doubts = cells.editable.doubts(len(seen) - len(skip) + 1, here, skip=skip)
        seen |= {d.position: (d, weakref.ref(cells.result)) for d in doubts if d.position in seen}
        doubt = next((d for d in doubts if d.position not in seen), None)
        self._shown = (doubt, id(session.job), cells.version) if doubt else None
        if doubt is None:
            seen.clear()
            clear(session.viewer)
            session.say(f"{before}No doubtful border is left in this frame; ask again to start over.")
            return
        seen[doubt.position] = doubt, weakref.ref(cells.result)
        left = cells.editable.count_doubts(here, skip=[*skip, doubt])
        look_at(session, doubt.position, doubt.width)
        highlight(session, cells.editable.border_of(doubt))
        self._dots = dots(session.viewer)
        question = "Is there a wall along the red dots?"
        rest = f"{left} more to check in this frame." if left else "The others are probably right."
        state = "They run through one cell now." if doubt.merged else "They part two cells now."
        session.say(f"{before}{question} {state} {rest}")

    def answer(self, *, wall: bool) -> None:
        """Make the border as the user says it is, and go on."""
        if (doubt := self.doubt) is None:
            raise CurvsegError("No doubtful border is on show; go to the next one first.")
        wrong = wall == doubt.merged
        self._session.current.cells.edit(lambda cells: cells.flip(doubt) if wrong else cells.dismiss(doubt))
        self.next(("Split. " if wall else "Merged. ") if wrong else "")
