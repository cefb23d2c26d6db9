"""The picture that the filters see: no finer than they need, and without holes."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import in_background


def filter_grid(frame: Frame, diameter: float, width: float) -> Grid:
    """The grid on which filters of `width` diameters are under 2 pixels wide."""
    return Grid.of(frame, diameter, 1 / width)


def without_holes(picture: Floats, frame: Frame) -> Floats:
    """Give each masked or NaN pixel its nearest valid one's value, so that a hole's rim is no contour."""
    if frame.valid is None or not frame.valid.any():
        return picture
    holes = ~frame.valid
    nearest = in_background(ndi.distance_transform_edt, holes, None, False, True)
    return np.asarray(picture[tuple(nearest)])
