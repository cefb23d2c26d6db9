"""What the mouse does on the cells' layer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari import Viewer
from napari.layers import Layer

from napari_curvseg.edits import Change, Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.session import Session
from napari_curvseg.widgets.tools.borders import explain
from napari_curvseg.widgets.tools.marker import clear, mark

CLICK = 4  # pixels of the screen that the mouse may move within a click


class Tool(NamedTuple):
    """`act` takes one point for each of the tool's `clicks`, and `draw` the path of a drag. Without `draw`,
    a drag pans. No key is one that napari gives a Labels layer."""

    key: str
    clicks: int
    act: Callable[..., Change] | None
    advice: str
    done: str
    draw: Callable[[Corrections, Any], Change] | None = None


TOOLS = {
    "Merge": Tool(
        "J",
        2,
        Corrections.merge,
        "Click two cells, or drag across them. Hold Space to pan.",
        "Merged.",
        Corrections.merge_along,
    ),
    "Split": Tool(
        "K",
        1,
        Corrections.split,
        "Draw a rough line along the missing wall, or click a cell to cut it where it is weakest.",
        "Split.",
        Corrections.split_along,
    ),
    "Add": Tool("A", 0, None, "Draw round the missed cell. Hold Space to pan.", "Added.", Corrections.add),
    "Delete": Tool("W", 1, Corrections.delete, "Click a cell to delete it.", "Deleted."),
    "Keep": Tool(
        "G", 1, Corrections.keep, "Click a right cell, to keep it through slides and reruns.", "Kept."
    ),
    "Release": Tool(
        "U", 1, Corrections.release, "Click a corrected cell to hand it back to the slider.", "Released."
    ),
    "Why": Tool(
        "I", 1, None, "Click a border, or where one is missing, to see why it was kept or merged.", ""
    ),
    "Link": Tool("T", 2, Corrections.link, "Click a cell, then the same cell in another frame.", "Linked."),
    "Unlink": Tool("O", 1, Corrections.unlink, "Click a cell to cut it off from its past.", "Unlinked."),
    "Divide": Tool(
        "D",
        3,
        Corrections.divide,
        "Click a mother, then her two daughters in a later frame.",
        "Division marked.",
    ),
}
TRACK_TOOLS = ["Link", "Unlink", "Divide"]


def is_click(event: Any, start: Any) -> bool:
    return bool(np.hypot(*np.subtract(event.pos, start)) <= CLICK)


class Clicks:
    """Hands each click on the canvas to an action, whichever layer is selected."""

    def __init__(self, session: Session, action: Callable[[Any], None]) -> None:
        self._session, self._action = session, action

    def listen(self, on: bool) -> None:
        callbacks = self._session.viewer.mouse_drag_callbacks
        if self._on_press in callbacks:
            callbacks.remove(self._on_press)
        if on:
            callbacks.append(self._on_press)

    def _on_press(self, _viewer: Viewer, event: Any) -> Iterator[None]:
        start = np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        if event.button == 1 and is_click(event, start):
            self._session.attempt(partial(self._action, event))


class Hand:
    """Holds one tool, or none, over the chosen image's cells."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.layer: Any = None
        self.tool: str | None = None
        self._points: list[Any] = []

    def take(self, name: str | None) -> None:
        """Pick up a tool, or with None put it down."""
        session = self._session
        if self.layer is not None:
            clear(session.viewer)
            self.layer.mouse_drag_callbacks.remove(self._on_press)
            self.layer.events.mode.disconnect(self._put_down)
            session.viewer.layers.selection.events.active.disconnect(self._put_down)
            self.layer.mouse_pan = self.layer.mode == "pan_zoom"
        self.layer, self.tool, self._points = None, None, []
        if name is None:
            return
        layer = session.cells_to_correct().layer
        session.current.bring_forward(None)
        layer.mode = "pan_zoom"
        mark(session.viewer, layer, [])
        session.viewer.layers.selection.active = layer
        layer.mouse_pan = TOOLS[name].draw is None
        layer.mouse_drag_callbacks.append(self._on_press)
        layer.events.mode.connect(self._put_down)
        session.viewer.layers.selection.events.active.connect(self._put_down)
        self.layer, self.tool = layer, name
        session.say(TOOLS[name].advice)

    def hold_to_pan(self, layer: Layer) -> Iterator[None]:
        """Space, as napari has it for its own tools."""
        mode, panning = layer.mode, layer.mouse_pan
        layer.mode, layer.mouse_pan = "pan_zoom", True
        yield
        layer.mode = mode
        layer.mouse_pan = panning and not (self.tool and TOOLS[self.tool].draw)

    def _put_down(self) -> None:
        """The user took one of napari's own tools, or another layer."""
        self._session.attempt(partial(self.take, None))

    def _on_press(self, layer: Layer, event: Any) -> Iterator[None]:
        if event.button != 1:
            return
        start, path, dragged = np.array(event.pos), [under_mouse(layer, event)], False
        yield
        while event.type == "mouse_move":
            dragged |= not is_click(event, start)
            if dragged and not layer.mouse_pan:
                path.append(under_mouse(layer, event))
                mark(self._session.viewer, layer, [point for point in path if point is not None], line=True)
            yield
        if self.tool and not (dragged and layer.mouse_pan):
            self._session.attempt(partial(self._use, TOOLS[self.tool], path, dragged))

    def _use(self, tool: Tool, path: list[Any], dragged: bool) -> None:
        session, path = self._session, [point for point in path if point is not None]
        clicked, self._points = self._points + path, []
        if not dragged and 0 < len(clicked) < tool.clicks:
            self._points = clicked
            session.say(f"Now click the {('second', 'third')[len(clicked) - 1]} point.")
        mark(session.viewer, self.layer, self._points)
        if not path:
            raise CurvsegError("There is no cell at this point; choose one inside a cell.")
        points = [session.current.cells.in_labels(point) for point in (path if dragged else clicked)]
        act, draw = tool.act, tool.draw
        if dragged and draw:
            if session.viewer.dims.ndisplay == 3 and tool is not TOOLS["Merge"]:
                raise CurvsegError("A line needs a plane to lie in; draw it in the 2D view.")
            session.edit(lambda corrections: draw(corrections, points), tool.done)
        elif tool is TOOLS["Why"]:
            explain(session, points[0])
        elif act is None:
            session.say(tool.advice)
        elif not self._points:
            session.edit(lambda corrections: act(corrections, *points), tool.done)


def under_mouse(layer: Layer, event: Any) -> Any:
    """The layer's pixel under the mouse. In a 3D view it is the first cell's that the line of sight meets."""
    if len(event.dims_displayed) == 2:
        return layer.world_to_data(event.position)
    ends = layer.get_ray_intersections(event.position, event.view_direction, event.dims_displayed)
    if ends[0] is None:
        return None
    line = np.rint(np.linspace(ends[0], ends[1], 2 * int(np.linalg.norm(ends[1] - ends[0])) + 2)).astype(int)
    line = line.clip(0, np.subtract(layer.data.shape, 1))
    return next(iter(line[layer.data[tuple(line.T)] > 0]), None)
