"""Turn a rough line or loop into a border that follows the contour near it.

A line is drawn in one plane. The functions here take volumes whose first axis runs through the planes,
one plane long for a picture.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from skimage.segmentation import watershed

from napari_curvseg.engine.arrays import Floats, Ints, Mask

REACH = 0.22  # diameters from the line, within which a contour draws the border to itself
PULL = 0.3  # energy by which the line itself outdoes the rim of its reach; a clear contour has 1
CORE = 0.6  # a part's pixels further from the line than this share of its depth keep their side
SMALLEST_PART = 0.12  # of a cell; a line that cuts off less has only grazed it
SLANT = 0.5  # how much the reach grows with the distance from the drawn plane


class Ground(NamedTuple):
    """The contours' `energy`, its `spacing`, the `plane` that was drawn in, and the cells' `diameter`."""

    energy: Floats
    spacing: tuple[float, ...]
    plane: int
    diameter: float

    @property
    def depth(self) -> Floats:
        """Each plane's distance from the drawn one."""
        return np.asarray(abs(np.arange(len(self.energy)) - self.plane)[:, None, None] * self.spacing[0])

    def distance(self, to: Mask) -> Floats:
        return np.asarray(ndi.distance_transform_edt(~to, self.spacing[1:]))

    def flood(self, markers: Ints, distance: Floats, within: Mask | None = None) -> Ints:
        """Grow the markers until they meet: on a contour, or else where the distance is 0."""
        reach = REACH * self.diameter + SLANT * self.depth
        return np.asarray(watershed(self.energy - PULL * distance / reach, markers, mask=within))


def parts_beside(line: Mask, section: Mask) -> Ints | None:
    """Number the sizeable parts that a line leaves of a cell's section; None unless it makes more of them."""

    def sizeable(area: Mask) -> Ints:
        parts = ndi.label(area)[0]
        large = np.bincount(parts.ravel()) >= SMALLEST_PART * area.sum()
        large[0] = False
        return np.asarray((large * np.cumsum(large))[parts])

    parts = sizeable(section & ~line)
    return parts if parts.max() > max(sizeable(section).max(), 1) else None


def snapped_parts(ground: Ground, line: Mask, parts: Ints, cell: Mask) -> Ints:
    """The cell's pixels, numbered as the `parts` beside the line are."""
    distance = ground.distance(line)
    side = parts[tuple(ndi.distance_transform_edt(parts == 0, return_distances=False, return_indices=True))]
    deepest = np.r_[0, ndi.maximum(distance, parts, np.arange(1, parts.max() + 1))]
    free = np.minimum(REACH * ground.diameter, CORE * deepest)[side] + SLANT * ground.depth
    flooded = ground.flood(side * (distance > free) * cell, distance, cell)
    return np.asarray(np.where(flooded, flooded, side) * cell)


def snapped_loop(ground: Ground, inside: Mask) -> Mask:
    """The object in a loop. Where no contour says otherwise, it is as deep as the loop is wide."""
    inward = ground.distance(~inside) - ground.distance(inside)
    radius, reach = inward.max(), REACH * ground.diameter
    inward = radius - np.hypot(radius - inward, ground.depth)
    core, outside = inward > min(reach, CORE * radius), inward < -reach - SLANT * ground.depth
    return np.asarray(ground.flood(core + 2 * outside, abs(inward)) == 1)
