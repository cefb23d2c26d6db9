"""Margins that rotation, registration or stitching have filled with one value."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Mask

LEAST_RIM = 0.04  # share of the picture's rim that a margin takes at least
SMALLEST = 16  # pixels; a narrower picture has no margin
SIDE = 0.12  # of the picture's shorter side; a margin's straight sides are at least this long
STRAIGHT = 0.8  # share of a margin's inner outline that lies on such sides
TOLERANCE = 1.5  # pixels by which a straight side may wander
COMMON = 0.2  # a value that this share of the other pixels has is the specimen's own black or white


def _is_straight(area: Mask) -> bool:
    from skimage.measure import approximate_polygon, find_contours  # half a second, and seldom needed

    outlines = find_contours(area, 0.5)
    sides = [
        np.linalg.norm(np.diff(approximate_polygon(line, TOLERANCE), axis=0), axis=1) for line in outlines
    ]
    lengths = np.concatenate([[0], *sides])
    return bool(lengths[lengths >= SIDE * min(area.shape)].sum() > STRAIGHT * lengths.sum())


def find_margin(pixels: Array) -> Mask | None:
    """The margin of a picture with its channels first; None if it has none.

    A margin has the darkest or brightest value, reaches the rim, and ends in long straight sides.
    That tells it from a background that is clipped to black. A volume's margin is that of all its planes.
    """
    planes = pixels.reshape(-1, *pixels.shape[-2:])
    rim = np.concatenate(
        [planes[:, [0, -1]].reshape(len(planes), -1), planes[..., [0, -1]].reshape(len(planes), -1)], 1
    )
    for value in (np.fmin.reduce(rim, None), np.fmax.reduce(rim, None)):
        if min(planes.shape[1:]) < SMALLEST or (rim == value).all(0).mean() < LEAST_RIM:
            continue
        same = (planes == value).all(0)
        solid = ndi.maximum_filter(ndi.minimum_filter(same, 3), 3)  # without pixels that have it by chance
        pieces, count = ndi.label(solid)
        on_rim = np.bincount(np.r_[pieces[[0, -1]].ravel(), pieces[:, [0, -1]].ravel()], minlength=count + 1)
        on_rim[0] = 0
        margin = (on_rim > LEAST_RIM / 4 * rim.shape[1])[pieces]
        if margin.any() and not margin.all() and same[~margin].mean() < COMMON and _is_straight(margin):
            return np.broadcast_to(margin, pixels.shape[1:])
    return None


def imaged_area(pixels: Array, mask: Mask | None) -> Mask | None:
    """The mask less any margin; None if that is every pixel."""
    if (margin := find_margin(pixels)) is None:
        return mask
    return ~margin if mask is None else mask & ~margin
