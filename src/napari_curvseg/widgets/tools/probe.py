"""The Affinity widget's probe: a click shows how strongly that pixel is linked to the others."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from napari_curvseg.edits.positions import in_one_frame
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.inspection import affinity_field
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.hand import is_click

STYLE: dict[str, Any] = {"colormap": "cyan", "contrast_limits": (0, 1), "blending": "additive"}


class Probe:
    def __init__(self, session: Session) -> None:
        self._session = session

    def switch(self, on: bool) -> None:
        callbacks = self._session.viewer.mouse_drag_callbacks
        if self._on_press in callbacks:
            callbacks.remove(self._on_press)
        if on:
            callbacks.append(self._on_press)
            self._session.say("Click a pixel to see its links.")

    def _on_press(self, _viewer: Any, event: Any) -> Iterator[None]:
        start, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            yield
        if event.button == 1 and is_click(event, start):
            self._session.attempt(partial(self._show, position))

    def _show(self, position: Any) -> None:
        session, job = self._session, self._session.current
        run = job.latest
        if run is None or not run.affinities:
            raise CurvsegError("There is no affinity to probe yet; press Run first.")
        layout, placement = run.layout, run.source.placement
        point = np.rint(placement.indices(job.layer, position)).astype(int)
        if session.viewer.dims.ndisplay == 3 or not ((point >= 0) & (point < layout.shape)).all():
            raise CurvsegError("The probe needs a pixel of the segmented area; click one in the 2D view.")
        index, pixels = in_one_frame(layout, [point.tolist()])
        pixel = pixels[0].tolist()

        def work() -> Any:
            field = affinity_field(run.affinities[layout.indices.index(index)], pixel)
            return layout.assemble([field if other == index else 0 * field for other in layout.indices])

        def done(field: Any) -> None:
            job.outputs.show("affinity field", field, placement, **STYLE).visible = True
            links = np.count_nonzero(field)
            session.say(
                f"The pixel {tuple(pixel)} has {links} links, the strongest brightest. Zoom in to see them."
            )

        session.start(work, done, job)
