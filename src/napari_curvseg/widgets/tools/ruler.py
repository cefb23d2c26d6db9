"""Set the diameter by dragging across one cell."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import SMALLEST_DIAMETER
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.marker import mark, unmark

DOTS = 7  # that stand for the line


class Ruler:
    """Takes over the next drag on the chosen image."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def take(self) -> None:
        session, layer = self._session, self._session.current.layer
        source = session.current.full_source(session.viewer, session.recipe)
        if session.recipe.diameter_unit == "um" and source.spacing is None:
            raise CurvsegError("The image has no pixel size; give it under More, or the diameter in pixels.")
        sizes = dict(zip("XYZ", reversed(source.proportions), strict=False))
        self._sizes, self._pixel = [sizes.get(role, 0) for role in source.placement.axes], sizes["X"]
        session.viewer.dims.ndisplay, layer.visible = 2, True
        mark(session.viewer, layer, [])
        session.viewer.layers.selection.active = layer
        layer.mouse_pan = False
        if self._on_press not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.append(self._on_press)
        session.say("Drag across one typical cell, from side to side.")

    def _on_press(self, layer: Layer, event: Any) -> Iterator[None]:
        start = layer.world_to_data(event.position)
        yield
        while event.type == "mouse_move":
            mark(self._session.viewer, layer, np.linspace(start, layer.world_to_data(event.position), DOTS))
            yield
        layer.mouse_drag_callbacks.remove(self._on_press)
        layer.mouse_pan = True
        self._session.attempt(partial(self._read, layer.world_to_data(event.position) - start))

    def _read(self, line: Any) -> None:
        session, length = self._session, np.linalg.norm(line * self._sizes)
        unmark(session.viewer)
        if length < SMALLEST_DIAMETER * self._pixel:
            raise CurvsegError("That line is too short; press Draw again, and drag across a whole cell.")
        length /= self._pixel if session.recipe.diameter_unit == "px" else 1
        session.set_recipe(session.recipe.replace(diameter=float(f"{length:.3g}")))
        session.say("The diameter is set; press Run.")
