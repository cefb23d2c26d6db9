"""Bring a place in the cells on view, and find the area that is."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.widgets.layers.source import canvas_corners
from napari_curvseg.widgets.session import Session

CELLS_IN_VIEW, MOST_CELLS_IN_VIEW = 6, 10  # across the canvas
MARGIN = 1.3  # the view's width over that of what it must show


def look_at(session: Session, position: Sequence[float], width: float | None = None) -> None:
    """Go to a place in the labels. With the `width` in pixels of what is there, also zoom, unless the
    user's own zoom shows it well."""
    viewer, job = session.viewer, session.current
    layer, layout = job.cells.layer, job.cells.result.layout
    world, place = layer.data_to_world(job.cells.in_layer(position)), np.array(viewer.dims.point)
    moving = [axis - layer.ndim for axis, length in enumerate(layer.data.shape) if length > 1]
    place[moving] = np.array(world)[moving]
    for axis in {*viewer.dims.not_displayed} & {viewer.dims.ndim + axis for axis in moving}:
        viewer.dims.set_point(axis, place[axis])
    camera = viewer.scene.camera
    if width is not None:
        diameter = job.cells.result.diameter
        canvas = min(viewer.canvas.size) / abs(job.cells.in_labels(layer.scale)[layout.axes.index("X")])
        if not MARGIN * width <= canvas / camera.zoom <= MOST_CELLS_IN_VIEW * diameter:
            camera.zoom = canvas / max(MARGIN * width, CELLS_IN_VIEW * diameter)
    shown = list(viewer.dims.displayed)
    centre = place[shown]
    if len(shown) == 2:  # fill the canvas with the image, also near its edge
        low, high = layer.extent.world[:, np.subtract(shown, viewer.dims.ndim)]
        half = np.minimum(np.divide(viewer.canvas.size, camera.zoom * MARGIN), high - low) / 2
        centre = np.clip(centre, low + half, high - half)
    camera.center = tuple(centre)
    job.bring_forward(None)
    viewer.layers.selection.active = layer


def box_on_view(session: Session) -> Floats:
    """Two opposite corners of a box in the labels that the 2D view shows whole, also on a turned layer."""
    cells = session.cells_to_correct()
    corners = np.array(
        [cells.in_labels(cells.layer.world_to_data(c)) for c in canvas_corners(session.viewer)]
    )
    centre, last = corners.mean(0), np.subtract(cells.result.layout.shape, 1)
    box = np.clip([corners.min(0), corners.max(0)], 0, last) - centre
    across_canvas = np.linalg.pinv(corners[1:3] - corners[0])  # from pixels to its width and height
    furthest = 2 * abs(np.array(list(product(*box.T))) @ across_canvas).max()
    return np.asarray(np.clip(centre + box / max(furthest, 1), 0, last))
