"""What a look needs to know about the cells: their walls, their corners, and how deep each pixel lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import label

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.samples.simulator.bodies import Bodies, lobes, paint
from napari_curvseg.samples.simulator.canvas import Canvas, ramp
from napari_curvseg.samples.simulator.shapes import ZOOM

CRUMB = 0.2  # diameters; a smaller piece is no cell
WALLS = 4093  # walls are numbered modulo this prime
FAR = 1e3  # pixels


def greatest(values: Floats, labels: Ints) -> Floats:
    """The greatest value of each label."""
    found = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(found, labels.ravel(), values.ravel().astype(np.float32))
    return found


def _without_crumbs(labels: Ints, least: float) -> Ints:
    """Number the connected pieces, and give the tiny ones to whatever is nearest."""
    pieces = label(labels + 1, connectivity=1)
    crumbs = (np.bincount(pieces.ravel()) < least)[pieces]
    if crumbs.any() and not crumbs.all():
        labels = labels[tuple(ndi.distance_transform_edt(crumbs, None, False, True))]
    return np.asarray(label(labels, connectivity=1), np.int32)


def _pooled(fine: Floats | Mask) -> Floats:
    return np.asarray(
        sum(fine[y::ZOOM, x::ZOOM].astype(np.float32) for y, x in np.ndindex(ZOOM, ZOOM)) / ZOOM**2
    )


@dataclass(frozen=True, eq=False)
class Cells:
    """`to_wall` is each pixel's distance from the nearest wall, in pixels, and `wall` that one's number.

    `contact` says whether that wall parts two cells. `inside` is the share of the pixel that cells cover.
    """

    canvas: Canvas
    labels: Ints
    inside: Floats
    to_wall: Floats
    wall: Ints
    contact: Mask

    @classmethod
    def of(cls, c: Canvas, fine: Ints) -> "Cells":
        fine = _without_crumbs(fine, (CRUMB * c.diameter * ZOOM) ** 2)
        high, low = (
            pick(fine, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]])
            for pick in (ndi.maximum_filter, ndi.minimum_filter)
        )
        distance, nearest = ndi.distance_transform_edt(high == low, None, True, True)
        to_wall = (
            (_pooled(distance) + 0.25) / ZOOM if (high != low).any() else np.full(c.shape, FAR, np.float32)
        )
        high, low = (side[tuple(nearest[:, ::ZOOM, ::ZOOM])] for side in (high, low))
        return cls(c, fine[::ZOOM, ::ZOOM], _pooled(fine > 0), to_wall, (high * 67 + low) % WALLS, low > 0)

    @cached_property
    def radius(self) -> Floats:
        """The radius of the largest disc in each pixel's cell."""
        return np.asarray(greatest(self.to_wall, self.labels)[self.labels] + 1e-3)

    @cached_property
    def depth(self) -> Floats:
        """From 0 at a cell's wall to 1 in its middle."""
        return np.asarray(self.to_wall / self.radius * (self.labels > 0))

    @cached_property
    def dome(self) -> Floats:
        """The height of a round body over each cell's outline."""
        return np.asarray(np.sqrt(1 - (1 - self.depth) ** 2))

    @cached_property
    def roundness(self) -> Floats:
        """The share of each pixel's cell that its largest disc covers."""
        return np.asarray(np.pi * self.radius**2 / np.bincount(self.labels.ravel())[self.labels])

    @cached_property
    def to_corner(self) -> Floats:
        """The distance from where three cells meet, in pixels."""
        a, b, c, d = (np.roll(self.labels, shift, (0, 1)) for shift in ((0, 0), (0, 1), (1, 1), (1, 0)))
        corners = (a != b).astype(np.int8) + (b != c) + (c != d) + (d != a) > 2
        return np.asarray(ndi.distance_transform_edt(~corners), np.float32)

    def each_cell(self, variety: float) -> Floats:
        """A factor near 1 for each cell."""
        return np.asarray(
            np.exp(variety * self.canvas.rng.standard_normal(self.labels.max() + 1, np.float32))[self.labels]
        )

    def some_cells(self, share: float) -> Mask:
        return np.asarray(
            (self.canvas.rng.random(self.labels.max() + 1) < share)[self.labels] & (self.labels > 0)
        )

    def each_wall(self) -> Floats:
        """A uniform random number for each wall."""
        return np.asarray(self.canvas.rng.random(WALLS, np.float32)[self.wall])

    def ellipses(self) -> Bodies:
        """The ellipse that best fits the thick part of each cell."""
        ids, weights = self.labels.ravel(), self.depth.ravel() ** 2
        y, x = np.indices(self.labels.shape).reshape(2, -1)
        total = np.bincount(ids, weights)[1:] + 1e-9
        my, mx, yy, xx, xy = (np.bincount(ids, weights * m)[1:] / total for m in (y, x, y * y, x * x, x * y))
        yy, xx, xy = yy - my**2 + 0.1, xx - mx**2 + 0.1, xy - mx * my
        spread = np.hypot(xx - yy, 2 * xy)
        aspect, radii = (
            ((xx + yy + spread) / (xx + yy - spread)) ** 0.25,
            np.sqrt(np.bincount(ids)[1:] / np.pi) + 0.1,
        )
        return Bodies(np.stack([my, mx], 1), np.arctan2(2 * xy, xx - yy) / 2, radii * aspect, radii / aspect)

    def nuclei(self, size: float, missing: float = 0) -> Floats:
        """A soft mask of a nucleus in each cell, `size` times as wide."""
        c, fit = self.canvas, self.ellipses()
        count = len(fit.centres)
        radii = (
            size
            * (fit.length * fit.width) ** 0.3
            * (c.diameter / 2) ** 0.4
            * np.exp(c.rng.normal(0, 0.1, count))
        )
        aspect = (fit.length / fit.width).clip(1, 4) ** 0.25 * c.rng.uniform(1, 1.15, count)
        centres = fit.centres + c.rng.normal(0, c.between(0.03, 0.25), (count, 2)) * fit.width[:, None]
        radii[c.rng.random(count) < missing] = 1e-3
        bodies = Bodies(centres, fit.angles, radii * aspect, radii / aspect, lobes(c.rng, count, 0.03))
        owner, gauge = paint(bodies, c.shape, 1)
        return np.asarray(
            ramp((1 - gauge) * size * c.diameter / 2) * (owner == self.labels) * ramp(self.to_wall - 0.8)
        )
