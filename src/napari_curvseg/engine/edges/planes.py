"""The picture that the filters see: no finer than they need, and without holes."""

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.frame import Frame, nearest_within


def filter_grid(frame: Frame, diameter: float, width: float) -> Grid:
    """The grid on which filters of `width` diameters are under 2 pixels wide."""
    return Grid.of(frame, diameter, 1 / width)


def without_holes(picture: Floats, frame: Frame) -> Floats:
    """Give each masked or NaN pixel its nearest valid one's value."""
    return picture if frame.valid is None or not frame.valid.any() else picture[nearest_within(frame.valid)]
