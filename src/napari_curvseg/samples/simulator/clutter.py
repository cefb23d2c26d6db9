"""What lies in and around the cells, and must not be taken for them. Each is drawn with a peak near 1."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.samples.simulator import shapes
from napari_curvseg.samples.simulator.bodies import lobes, paint, settle
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells


def _spots(c: Canvas, points: Floats, size: float) -> Floats:
    """Blur points into spots, which grow fainter once they are smaller than a pixel."""
    sigma = max(size * c.diameter, 0.45)
    return c.blur(points.astype(np.float32), sigma / c.diameter) * (2 * np.pi * sigma * size * c.diameter)


def specks(c: Canvas, number: float | Floats, size: float) -> Floats:
    """So many spots in a square diameter, of unequal brightness."""
    chosen = c.rng.random(c.shape, np.float32) < number / c.diameter**2
    return _spots(c, chosen * np.exp(0.5 * c.rng.standard_normal(c.shape, np.float32)), size)


def globules(
    c: Canvas, cover: float, size: float, where: Floats | None = None, stretch: float = 1.3
) -> Floats:
    """Each pixel's distance from the middle of a round body, in its radii: vesicles, grains or droplets."""
    bodies = shapes.scatter(c, cover, 0.25, stretch, where, max(size, 2.5 / c.diameter))
    if len(bodies.centres) < 300:
        settle(bodies, 2)
    bodies.outline = lobes(c.rng, len(bodies.centres), 0.04)
    return paint(bodies, c.shape, 0.3 * size * c.diameter + 1)[1]


def fibres(c: Canvas, number: float, length: float, width: float) -> Floats:
    """Gently curved threads, loosely aligned: stress fibres, scratches, or processes."""
    count = c.rng.poisson(number * np.prod(c.shape) / c.diameter**2)
    steps = np.linspace(-0.5, 0.5, int(2 * length * c.diameter) + 2)
    angles = (
        c.between(0, np.pi)
        + c.rng.normal(0, c.spread(0.1, 2), (count, 1))
        + c.rng.normal(0, 0.5, (count, 1)) * steps
    )
    starts = c.rng.random((2, count, 1)) * np.reshape(c.shape, (2, 1, 1))
    y, x = np.rint(starts + np.cumsum([np.sin(angles), np.cos(angles)], 2) / 2).astype(int)
    weights = c.rng.uniform(0.3, 1, (count, 1)) * np.cos(np.pi * steps) / 2
    places = (y % c.shape[0]) * c.shape[1] + x % c.shape[1]
    drawn = np.bincount(places.ravel(), weights.ravel(), np.prod(c.shape)).reshape(c.shape).astype(np.float32)
    sigma = max(width * c.diameter, 0.6)
    return c.blur(drawn, sigma / c.diameter) * (2.5 * sigma)


def meshwork(c: Canvas, size: float) -> Floats:
    """Short winding tubes, like mitochondria or reticulum."""
    return np.asarray(bell(c.noise(size), 0.35) * c.patches(size * 1.5, 0.5))


def grain(c: Canvas, cells: Cells, width: float, length: float) -> Floats:
    """Streaks of unit variance along each cell's long axis."""
    ways = 4
    way = np.r_[0, np.rint(cells.ellipses().angles / np.pi * ways).astype(int) % ways][cells.labels]
    return np.asarray(np.choose(way, [c.streaks(width, length, k * np.pi / ways) for k in range(ways)]))


def other_layer(c: Canvas, size: float | None = None) -> Floats:
    """The walls of cells above or below, out of focus."""
    bodies = shapes.scatter(c, 1, 0.2, 1.3, size=size or c.spread(0.8, 2.2))
    settle(bodies, 2)
    labels = paint(bodies, c.shape, c.diameter)[0]
    walls = (labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))
    sigma = c.spread(0.06, 0.2)
    return np.asarray(c.blur(walls.astype(np.float32), sigma) * (2 * sigma * c.diameter) * c.uneven(0.6, 0.6))


def debris(c: Canvas) -> Floats:
    """A few ragged lumps and motes of dust."""
    lumps = specks(c, c.spread(0.01, 0.1), c.spread(0.04, 0.12)) * np.exp(0.6 * c.noise(0.04))
    return np.asarray(ramp(lumps - 0.5, 0.6) + specks(c, c.spread(0.02, 0.6), c.spread(0.015, 0.04)))


def mottle(c: Canvas, finest: float, coarsest: float, most: float) -> Floats:
    """A grainy factor near 1."""
    return np.asarray(np.exp(c.spread(most / 8, most) * c.texture(finest, coarsest)))
