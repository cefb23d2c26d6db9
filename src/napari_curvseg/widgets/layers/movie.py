"""The layers beside a project's cells: its projection and height, and its tracks."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Tracks as TracksLayer
from qtpy.QtCore import QObject

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.stacks.drawing import Read, draw
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.widgets.layers.cells import QUICK, Cells
from napari_curvseg.widgets.layers.outputs import Outputs, pyramid
from napari_curvseg.widgets.layers.source import MARK, LayerSource
from napari_curvseg.widgets.worker import delayed

if TYPE_CHECKING:
    import pandas as pd

    from napari_curvseg.tracking.tracks import Tracks

REST = 200  # milliseconds without an edit before the tracks are drawn anew
MOST_POINTS = 200_000  # napari takes seconds to draw more, so the tracks of later frames are left out
TAIL = 10  # frames
COLOURS = ("green", "magenta", "cyan", "yellow")


def pixels_of(table: "pd.DataFrame", tracks: "Tracks", axes: str) -> Floats:
    """The places in one of the tracks' tables, as pixels along some axes. Others than theirs get 0."""
    names = "zyx"[-len(tracks.spacing) :]
    columns = {name.upper(): table[name] / step for name, step in zip(names, tracks.spacing, strict=True)}
    columns["T"] = table["frame"]
    return np.stack([columns.get(role, np.zeros(len(table))) for role in axes], 1, dtype=float)


class MovieLayers(QObject):
    """Keeps them in step with the `cells`."""

    def __init__(self, cells: Cells, outputs: Outputs) -> None:
        super().__init__()
        self._cells, self._outputs = cells, outputs
        self._projected: object = None
        self._roles: list[str] = []
        self.timer = delayed(REST, self._show_tracks)
        cells.changed.connect(self._on_change)

    def _on_change(self, ids: object) -> None:
        if ids is not None or self._cells.run is None:
            self.timer.start()
            return
        layout = self._cells.result.layout
        reading = layout.image, layout.z, layout.recipe.up_to("input")
        if reading != self._projected:
            self._projected = reading
            self._show_projection(layout, self._cells.run.source)
        self._show_tracks()

    def _show_projection(self, layout: Layout, source: LayerSource) -> None:
        small = len(layout.indices) == 1 and math.prod(layout.shape) * layout.size("Z") <= 4 * QUICK
        chunk = None if small else self._cells.result.tiling.size

        def channel(number: int) -> Read:
            return lambda index, window: layout.pixels(index, [number], window)[0].astype(np.float32)

        shown: dict[str, tuple[Read, dict[str, Any]]] = {}
        if layout.flat:
            count = layout.size("C")
            for number in range(count):
                colour = {"colormap": COLOURS[number % len(COLOURS)]} if count > 1 else {}
                blending = "additive" if number else "translucent"
                role = f"projection {number}" if count > 1 else "projection"
                shown[role] = channel(number), colour | {"blending": blending}
            style = {"colormap": "viridis", "contrast_limits": (0, layout.size("Z") - 1), "visible": False}
            shown["height"] = layout.height, style
        for role in set(self._roles) - shown.keys():
            self._outputs.discard(role)
        for role, (read, look) in shown.items():
            pixels = pyramid(draw(layout, read, np.float32, chunk), layout.axes)
            self._outputs.show(role, pixels, source.placement, **look)
        self._roles = list(shown)

    def _show_tracks(self) -> None:
        """napari's Tracks layer needs time as its first axis."""
        run, project, layer = self._cells.run, self._cells.project, self._outputs.get("tracks")
        if run is None or project is None or self._cells.layer is None:
            return
        placement = run.source.placement
        drawable = project.result.layout.tracked and placement.shown_axes[0] == "T"
        if not (drawable and len(project.tracks.cells)):
            self._outputs.discard("tracks")
            return
        tracks = project.tracks
        cells = tracks.cells[:MOST_POINTS]
        data = np.c_[cells["id"], pixels_of(cells, tracks, placement.shown_axes)]
        daughters = cells[cells["parent"] > 0]
        graph = {
            track: [parent]
            for track, parent in zip(daughters["id"].tolist(), daughters["parent"].tolist(), strict=True)
        }
        if layer is not None and layer.ndim == data.shape[1] - 1:
            layer.data, layer.graph = data, graph
            return
        self._outputs.discard("tracks")
        layer = TracksLayer(
            data,
            graph=graph,
            name=f"{run.source.layer.name} tracks",
            metadata={MARK: {"axes": placement.shown_axes}},
            tail_length=TAIL,
            colormap="hsv",
            blending="translucent",
            **placement.arguments(run.source.layer),
        )
        self._outputs.add("tracks", layer)
