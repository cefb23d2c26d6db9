"""Dots on the image that show what a tool is pointing at."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer, Points

from napari_curvseg.widgets.layers.source import MARK

PLACEMENT = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
DOT, LINE_DOT = 11, 7  # pixels of the screen
LINE_COLOUR = "#ff2d2d"


def mark(viewer: Viewer, on: Layer, points: Any, *, line: bool = False) -> None:
    """Show dots at places in the layer `on`, which stays selected. Those of a `line` are small and red."""
    marker = _find(viewer)
    if marker is None or marker.metadata["on"] != on.unique_id:
        unmark(viewer)
        marker = Points(
            ndim=on.ndim,
            name="CurvSeg pointer",
            metadata={MARK: "pointer", "on": on.unique_id},
            border_width=0,
            affine=on.affine.affine_matrix,
            **{name: getattr(on, name) for name in PLACEMENT},
        )
        viewer.layers.append(marker)
        viewer.layers.selection.active = on
    if len(points) or len(marker.data):
        marker.data = np.reshape(points, (-1, on.ndim))
    size = LINE_DOT if line else DOT
    if len(points):
        marker.face_color = LINE_COLOUR if line else "white"
        marker.border_color = "white" if line else "black"
        marker.canvas_size_limits = size, size


def dots(viewer: Viewer) -> list[list[float]]:
    """The places that are marked now."""
    return [] if (marker := _find(viewer)) is None else list(marker.data.tolist())


def clear(viewer: Viewer) -> None:
    if (marker := _find(viewer)) is not None and len(marker.data):
        marker.data = marker.data[:0]


def unmark(viewer: Viewer) -> None:
    if (marker := _find(viewer)) is not None:
        viewer.layers.remove(marker)


def _find(viewer: Viewer) -> Any:
    return next((layer for layer in viewer.layers if layer.metadata.get(MARK) == "pointer"), None)
