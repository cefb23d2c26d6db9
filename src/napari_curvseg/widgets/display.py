"""What the canvas shows of the chosen image: its cells or one stage's picture, with a caption and keys."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from napari.components.overlays import TextOverlay

from napari_curvseg.widgets.layers.outputs import set_visible
from napari_curvseg.widgets.layers.palette import OUTLINE, filled_in_turn, outlined_in
from napari_curvseg.widgets.layers.views import PICTURES, STEPS, VIEWS

if TYPE_CHECKING:
    from napari_curvseg.widgets.session import Session

CAPTION = "curvseg"  # the overlay's name
LETTER_WIDTH = 10  # pixels of the screen, at most
KEYS = {"fill": "Shift-F", "hide": "H", "back": ",", "on": "."}


class Display:
    """Its keys act whichever layer is selected."""

    def __init__(self, session: "Session") -> None:
        self._session, viewer = session, session.viewer
        if CAPTION not in viewer.canvas.overlays:
            viewer.canvas.overlays[CAPTION] = TextOverlay(position="bottom_left", font_size=9, color="white")
        actions: dict[str, Callable[[], None]] = {
            "fill": self.toggle_fill,
            "hide": self.toggle_cells,
            "back": partial(self.step, -1),
            "on": partial(self.step, 1),
        }
        for name, action in actions.items():
            viewer.bind_key(KEYS[name], session.on_key(action), overwrite=True)
        session.changed.connect(self._write_caption)

    @property
    def look(self) -> str:
        """How the cells are shown: outlines, filled or hidden."""
        job = self._session.job
        if job is None or job.labels_layer is None or not job.labels_layer.visible:
            return "hidden"
        return "outlines" if job.labels_layer.contour else "filled"

    def set_look(self, look: str) -> None:
        job = self._session.current
        layer, filled = job.labels_layer, look == "filled"
        if look != "hidden" and layer is job.cells.layer:
            job.appearance.fill(filled)
        elif look != "hidden":  # a preview is neither marked nor measured
            for name, value in (filled_in_turn() if filled else outlined_in(OUTLINE)).items():
                setattr(layer, name, value)
        set_visible(layer, look != "hidden")

    def toggle_fill(self) -> None:
        self.set_look("outlines" if self.look == "filled" else "filled")

    def toggle_cells(self) -> None:
        set_visible(self._session.current.labels_layer, self.look == "hidden")

    def show(self, name: str) -> None:
        """Show one stage's picture, and compute it if need be."""
        session, job = self._session, self._session.current
        if job.outputs.get(name) is None:
            session.run(VIEWS[name].stage, [name])
        else:
            job.bring_forward(name)

    def step(self, direction: int) -> None:
        """Go round from the bare image through the stages to the cells."""
        session, job = self._session, self._session.current
        stops, picture = ["image", *STEPS, "cells"], job.picture
        if picture and picture not in STEPS:
            picture = next(name for name in STEPS if VIEWS[name].stage == PICTURES[picture].stage)
        here = picture if picture in STEPS else "image" if self.look == "hidden" else "cells"
        stop = stops[(stops.index(here) + direction) % len(stops)]
        if stop in STEPS:
            self.show(stop)
        elif stop == "cells" and job.labels_layer is None:
            session.run("cut")
        else:
            job.bring_forward(None)
            set_visible(job.labels_layer, stop == "cells")

    def _write_caption(self) -> None:
        viewer, job = self._session.viewer, self._session.job
        if viewer is None:
            return
        name, caption = job.picture if job else None, viewer.canvas.overlays[CAPTION]
        text = f"{name.capitalize()}. {PICTURES[name].reading}" if name else ""
        caption.text = textwrap.fill(text, max(viewer.canvas.size[1] // LETTER_WIDTH, 1))
        caption.visible = bool(text)
