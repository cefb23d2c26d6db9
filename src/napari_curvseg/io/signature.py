"""Recognise a picture by a few of its pixels, whatever its dtype, brightness or order of channels."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout

SIDE = 48  # samples along Y and X, at least
ALIKE = 0.95  # the correlation of two copies of one channel, at least


def image_signature(image: Image) -> Floats:
    """For each channel that varies, a grid of the middle plane's pixels, as a row of mean 0 and length 1."""
    layout = Layout(image, Recipe(z="planes"))
    middle = tuple(layout.size(role) // 2 for role in layout.series)
    grid = [slice(0, length, max(length // SIDE, 1)) for length in layout.frame_shape]
    pixels = layout.pixels(middle, range(layout.size("C")), grid).astype(float)
    rows = np.nan_to_num(pixels.reshape(len(pixels), -1), posinf=0, neginf=0)
    rows = rows[np.ptp(rows, axis=1) > 0]
    rows -= rows.mean(1, keepdims=True)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def matches(known: Floats, image: Image) -> bool:
    """Whether an image of the right size shares a channel with a `known` signature. A blank one fits all."""
    return not len(known) or bool(abs(known @ image_signature(image).T).max(initial=0) >= ALIKE)
