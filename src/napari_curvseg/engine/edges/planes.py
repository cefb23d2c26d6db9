"""What the two papers' edge stages share: the filters, and a picture that has no holes."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.filters import Bank
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur

DRAWN = 4  # about the energy of a wall that the user drew


def filter_bank(frame: Frame, recipe: Recipe) -> tuple[Bank, int]:
    """The recipe's filters, for a picture shrunk by the factor that makes them under 2 pixels wide."""
    sigma = recipe.width * recipe.diameter_in_pixels(frame.pixel_size)
    factor = max(int(sigma), 1)
    return Bank(sigma / factor, recipe.elongation, recipe.orientations, frame.spacing), factor


def without_holes(picture: Floats, frame: Frame) -> Floats:
    """Give each masked or NaN pixel its nearest valid one's value, so that a hole's rim is no contour."""
    if frame.valid is None or not frame.valid.any():
        return picture
    holes = ~frame.valid
    nearest = in_background(ndi.distance_transform_edt, holes, None, False, True)
    return np.asarray(picture[tuple(nearest)])


def with_walls(energy: Floats, frame: Frame) -> Floats:
    """Add a crest along each wall that the user drew."""
    return energy if frame.walls is None else energy + DRAWN * blur(frame.walls.astype(np.float32), 1)
