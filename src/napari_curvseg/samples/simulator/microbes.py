"""How bacteria and yeast lie together, as labels like those of `shapes`."""

import numpy as np
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.samples.simulator.bodies import Bodies, settle
from napari_curvseg.samples.simulator.canvas import Canvas
from napari_curvseg.samples.simulator.shapes import colonies, nothing, painted, scatter, warped


def _pinched(c: Canvas, bodies: Bodies) -> tuple[Bodies, Ints]:
    """Each rod as two halves end to end, and the cell that each half belongs to.

    The longer a rod, the deeper its waist. The longest have become two cells.
    """
    count, usual = len(bodies.length), np.median(bodies.length)
    waist = (bodies.length / usual * c.between(0.8, 1.3) + c.rng.normal(0, 0.12, count) - 0.85).clip(
        0, 0.5
    ) * 2
    half = np.maximum((bodies.length + bodies.width * (1.05 - 0.85 * waist)) / 2, 1.05 * bodies.width)
    shift, turn = (bodies.length - half)[:, None] * bodies.axes, c.rng.normal(0, 0.06, count) * waist
    centres, angles = (
        np.r_[bodies.centres - shift, bodies.centres + shift],
        bodies.angles + np.outer([1, -1], turn),
    )
    halves = Bodies(centres, angles.ravel(), np.tile(half, 2), np.tile(bodies.width, 2), straight=1)
    numbers = np.arange(1, count + 1)
    return halves, np.r_[0, numbers, numbers + count * (waist > 0.8)]


def rods(c: Canvas) -> Ints:
    """Bacteria of one width, alone or packed side by side, and some of them dividing."""
    stretch, packed = c.spread(2.2, 7), c.maybe(0.75)
    where = c.territory(c.spread(1, 3), c.between(0.25, 0.98)) if packed else None
    bodies = scatter(c, c.between(0.65, 1.05) if packed else c.spread(0.06, 0.5), 0, stretch, where)
    if not (count := len(bodies.centres)):
        return nothing(c)
    bodies.width = 0.46 * c.diameter / np.sqrt(stretch) * np.exp(c.rng.normal(0, 0.05, count))
    lengths = stretch * np.exp(c.rng.normal(0, c.between(0.15, 0.45), count))
    bodies.length = bodies.width * np.maximum(lengths, 1.2)
    settle(bodies, 50, c.between(1, 1.35))
    if c.maybe(0.35):
        bodies.straight, bodies.bend = c.between(0.8, 1), c.rng.normal(0, c.spread(0.01, 0.12), count)
        return painted(c, bodies, 0)
    halves, cells = _pinched(c, bodies)
    return warped(c, cells[painted(c, halves, 0)], (0.8, c.between(0, 0.2)))


def slender_microbes(c: Canvas) -> Ints:
    """Crescents, spirals and filaments, mostly apart."""
    stretch = c.spread(5, 16)
    bodies = scatter(c, c.spread(0.04, 0.35), 0, stretch)
    count = len(bodies.centres)
    bodies.width = 0.46 * c.diameter / np.sqrt(stretch) * np.exp(c.rng.normal(0, 0.06, count))
    bodies.length = bodies.width * stretch * np.exp(c.rng.normal(0, c.between(0.15, 0.4), count))
    settle(bodies, 30, c.between(1.1, 2.5))
    bodies.straight, bodies.bend = c.between(0.5, 1), c.rng.normal(0, c.spread(0.05, 0.35), count)
    return warped(c, painted(c, bodies, 0), (c.spread(0.4, 1.2), c.between(0.1, 0.45)))


def _grown(c: Canvas, rods: Bodies, longest: float) -> Bodies:
    """A little later: all are longer, have drawn together and jostled, and the longest have divided."""
    rods.length = rods.length * c.rng.uniform(1.15, 1.35, len(rods.length))
    near = KDTree(rods.centres).query(rods.centres, min(len(rods.length), 7))[1].reshape(len(rods.length), -1)
    rods.centres += 0.2 * (rods.centres[near].mean(1) - rods.centres)
    parents = np.repeat(np.arange(len(near)), 1 + (divides := rods.length > longest))
    side = np.where(np.diff(parents, prepend=-1), -1, 1) * divides[parents]
    length = rods.length[parents] / (1 + divides[parents])
    centres = rods.centres[parents] + (side * length)[:, None] * rods.axes[parents]
    angles = rods.angles[parents] + c.rng.normal(0, 0.12, len(parents))
    settle(rods := Bodies(centres, angles, length, rods.width[parents]), 8, 1.05)
    return rods


def microcolonies(c: Canvas) -> Ints:
    """Rafts of rods, each grown from one cell beneath a pad of agar."""
    stretch, steps = c.spread(2.5, 6), int(c.between(8, 17))
    founders = max(int(c.between(0.2, 0.8) * np.prod(c.shape) / c.diameter**2 / 1.25**steps), 1)
    width = 0.46 * c.diameter / np.sqrt(stretch) * np.exp(c.rng.normal(0, 0.03, founders))
    lengths = width * stretch * c.rng.uniform(0.7, 1.3, founders)
    rods = Bodies(c.rng.random((founders, 2)) * c.shape, c.rng.uniform(0, np.pi, founders), lengths, width)
    for _ in range(steps):
        rods = _grown(c, rods, 1.4 * stretch * width.mean())
    settle(rods, 20, c.between(1, 1.25))
    halves, cells = _pinched(c, rods)
    return warped(c, cells[painted(c, halves, 0)], (0.8, c.between(0.05, 0.3)))


def budding_yeast(c: Canvas) -> Ints:
    """Oval mothers, many of them with a bud near one end."""
    mothers = scatter(c, c.spread(0.15, 0.8), c.between(0.08, 0.2), c.between(1.1, 1.5), colonies(c), 1.1)
    budding = np.flatnonzero(c.rng.random(len(mothers.length)) < c.between(0.2, 0.8))
    sizes, angles = c.rng.uniform(0.3, 0.8, len(budding)), c.rng.normal(mothers.angles[budding], 0.5)
    radii = sizes * mothers.width[budding]
    buds = Bodies(mothers.centres[budding], angles, 1.1 * radii, radii)
    buds.centres += (mothers.length[budding] + 0.7 * radii)[:, None] * buds.axes
    settle(both := mothers + buds, 8, c.between(0.88, 1))
    return painted(c, both, 0)
