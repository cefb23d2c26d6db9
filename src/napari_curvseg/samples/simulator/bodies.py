"""Bodies that push each other aside and then share out the plane: the makings of cells and organelles."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel

DIRECTIONS = 48  # in which an outline's radius is given


@dataclass
class Bodies:
    """Ellipses, rods or spindles, with one row for each. Lengths are in pixels.

    `length` and `width` are half axes. A rod is `straight` for that share of its length beyond its width.
    `outline` scales the radius in each direction, `bend` curves the long axis, and a `pointed` one
    tapers. Where two overlap, that of greater `rank` takes more.
    """

    centres: Floats
    angles: Floats
    length: Floats
    width: Floats
    outline: Floats | float = 1.0
    bend: Floats | float = 0.0
    rank: Floats | float = 0.0
    straight: float = 0.0
    pointed: float = 0.0

    @property
    def axes(self) -> Floats:
        return np.stack([np.sin(self.angles), np.cos(self.angles)], 1)

    def __add__(self, other: "Bodies") -> "Bodies":
        """Both lots, as plain ellipses."""
        names = "centres", "angles", "length", "width"
        centres, angles, length, width = (np.r_[getattr(self, n), getattr(other, n)] for n in names)
        return Bodies(centres, angles, length, width)


@kernel
def _push(pairs: Ints, centres: Floats, angles: Floats, half: Floats, width: Floats, rounds: int) -> None:
    """Move and turn each overlapping pair of rods apart, where their axes come nearest."""
    for _ in range(rounds):
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            y, x = centres[b, 0] - centres[a, 0], centres[b, 1] - centres[a, 1]
            if y * y + x * x > (half[a] + half[b] + width[a] + width[b]) ** 2:
                continue
            ay, ax, by, bx = np.sin(angles[a]), np.cos(angles[a]), np.sin(angles[b]), np.cos(angles[b])
            s, t = (y * ay + x * ax) / 2, 0.0
            for _ in range(3):
                t = min(max((s * ay - y) * by + (s * ax - x) * bx, -half[b]), half[b])
                s = min(max((y + t * by) * ay + (x + t * bx) * ax, -half[a]), half[a])
            gap_y, gap_x = y + t * by - s * ay + 0.05 * y, x + t * bx - s * ax + 0.05 * x
            gap = np.hypot(gap_y, gap_x) + 1e-6
            force = max(width[a] + width[b] - gap, 0) / gap * 0.6
            share = width[b] ** 2 / (width[a] ** 2 + width[b] ** 2)
            for body, move, lever_y, lever_x in (
                (a, -force * share, s * ay, s * ax),
                (b, force * (1 - share), t * by, t * bx),
            ):
                centres[body, 0] += move * gap_y
                centres[body, 1] += move * gap_x
                angles[body] += (
                    2 * move * (lever_x * gap_y - lever_y * gap_x) / (half[body] + width[body]) ** 2
                )


def settle(bodies: Bodies, rounds: int, squeeze: float = 1) -> None:
    """Let the bodies push each other apart, as if they were `squeeze` times as wide."""
    for _ in range(3 if len(bodies.centres) > 1 else 0):
        tree, near = KDTree(bodies.centres), 2.6 * float(np.median(bodies.length))
        giants = np.flatnonzero(bodies.length > near / 2)
        around = tree.query_ball_point(bodies.centres[giants], bodies.length[giants] + near)
        pairs = [(giant, other) for giant, others in zip(giants, around, strict=True) for other in others]
        pairs += list(tree.query_pairs(near))
        apart = np.array([pair for pair in pairs if pair[0] != pair[1]], np.int64).reshape(-1, 2)
        half = np.maximum(bodies.length - bodies.width, 0)
        _push(apart, bodies.centres, bodies.angles, half, bodies.width * squeeze, rounds)


@kernel
def _claim(rows: Floats, outline: Floats, reach: float, pointed: float, labels: Ints, gauge: Floats) -> None:
    """Give each pixel to the body of least power there, as in a power diagram."""
    least = np.full(labels.shape, np.inf, np.float32)
    for i in range(len(rows)):
        cy, cx, sin, cos, length, width, straight, bend, rank = rows[i]
        limit = 1 + reach / width
        along, across = (length + reach) * outline[i].max(), (width + reach) * outline[i].max()
        across += abs(bend) * along**2
        high, wide = abs(sin) * along + abs(cos) * across, abs(cos) * along + abs(sin) * across
        for y in range(max(int(cy - high), 0), min(int(cy + high) + 2, labels.shape[0])):
            for x in range(max(int(cx - wide), 0), min(int(cx + wide) + 2, labels.shape[1])):
                u = (y - cy) * sin + (x - cx) * cos
                v = ((y - cy) * cos - (x - cx) * sin + bend * u * u) / width
                u = np.sign(u) * max(abs(u) - straight, 0) / (length - straight)
                turn = u / (abs(u) + abs(v) + 1e-9)  # rises with the angle, and is quicker
                turn = ((1 - turn) if v > 0 else (3 + turn)) * DIRECTIONS / 4
                k = int(turn)
                radius = outline[i, k % DIRECTIONS] * (1 + k - turn) + outline[i, (k + 1) % DIRECTIONS] * (
                    turn - k
                )
                squared = (u * u + (1 - pointed) * v * v + pointed * abs(v)) / radius**2
                power = (squared - 1 - rank) * width * width
                if squared < limit * limit and power < least[y, x]:
                    least[y, x], labels[y, x], gauge[y, x] = power, i + 1, np.sqrt(squared)


def paint(bodies: Bodies, shape: tuple[int, ...], reach: float = 0, zoom: int = 1) -> tuple[Ints, Floats]:
    """Each pixel's body, counted from 1, and its distance from that one's centre, in radii.

    A body claims the free pixels within `reach` of its outline too.
    """
    count, length, width = len(bodies.centres), bodies.length * zoom, bodies.width * zoom
    columns = *((bodies.centres.T + 0.5) * zoom - 0.5), *bodies.axes.T, length, width
    extras = bodies.straight * np.maximum(length - width, 0), bodies.bend / length, bodies.rank
    rows = np.stack(np.broadcast_arrays(*columns, *extras), 1, dtype=np.float64)
    outline = np.ones((count, DIRECTIONS)) * bodies.outline
    labels = np.zeros(np.multiply(shape, zoom), np.int32)
    gauge = np.full(labels.shape, 9, np.float32)
    _claim(rows, outline, float(reach * zoom), float(bodies.pointed), labels, gauge)
    return labels, gauge


def lobes(rng: np.random.Generator, count: int, depth: float) -> Floats:
    """Outlines that wander smoothly round the ellipse."""
    orders, turn = np.arange(2, 7)[:, None], np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    waves = (
        np.concatenate([np.cos(orders * turn), np.sin(orders * turn)]) / np.tile(orders / 2, (2, 1)) ** 1.5
    )
    return np.asarray(np.exp(depth * rng.normal(size=(count, len(waves))) @ waves))


def spikes(rng: np.random.Generator, count: int, height: float) -> Floats:
    """Outlines drawn out to a few points, and hollow between them, like those of cells that grip a dish."""
    tips, turn = rng.random((count, 5, 1)), np.arange(DIRECTIONS) / DIRECTIONS
    tips[:, :2, 0] = rng.normal([0, 0.5], 0.04, (count, 2))
    away = abs((turn - tips + 0.5) % 1 - 0.5)
    radii = 1 + (
        height * rng.random(tips.shape) ** 2 * np.exp(-away / rng.uniform(0.02, 0.06, tips.shape))
    ).max(1)
    return np.asarray(radii / np.sqrt((radii**2).mean(1, keepdims=True)))
