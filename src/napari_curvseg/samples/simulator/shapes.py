"""How cells lie together. Each function gives labels at `ZOOM` times the canvas's resolution."""

from dataclasses import replace

import numpy as np
from scipy import ndimage as ndi
from scipy.sparse import coo_array, csgraph
from skimage.measure import label

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.samples.simulator.bodies import Bodies, lobes, paint, settle, spikes
from napari_curvseg.samples.simulator.canvas import Canvas

ZOOM = 2


def _at(field: Floats, points: Floats) -> Floats:
    return np.asarray(ndi.map_coordinates(field, points.T, order=0, mode="mirror"))


def scatter(
    c: Canvas, cover: float, variety: float, stretch: float, where: Floats | None = None, size: float = 1
) -> Bodies:
    """Ellipses that would cover this share of the places `where` they may lie.

    `variety` is the spread of their sizes' logarithm, and `stretch` their typical aspect ratio.
    """
    margin, area = 0.7 * c.diameter, np.pi / 4 * (size * c.diameter) ** 2 * np.exp(2 * variety**2)
    extent = np.add(c.shape, 2 * margin)
    centres = c.rng.random((c.rng.poisson(cover * extent.prod() / area), 2)) * extent - margin
    if where is not None:
        centres = centres[c.rng.random(len(centres)) < _at(where, centres)]
    count = len(centres)
    radii = size * c.diameter / 2 * np.exp(variety * c.rng.normal(size=count).clip(-2, 2.7))
    aspect = np.sqrt(1 + (stretch - 1) * c.rng.gamma(3, 1 / 3, count))
    flow = c.between(0, np.pi) + _at(c.noise(c.spread(1, 4)), centres) * c.between(0, 1.5)
    angles = flow + c.rng.normal(0, c.spread(0.15, 3), count)
    return Bodies(centres, angles, radii * aspect, radii / aspect)


def colonies(c: Canvas) -> Floats | None:
    """Where cells grow: everywhere, or in patches."""
    return c.territory(c.spread(0.6, 2.5), c.between(0.2, 0.85)) if c.maybe(0.6) else None


def warped(c: Canvas, labels: Ints, *waves: tuple[float, float]) -> Ints:
    """Bend the labels by waves, each a size and a slope."""
    places = np.indices(labels.shape, np.float32)
    for axis in places:
        moves = sum(c.noise(size) * (size * slope * c.diameter * ZOOM) for size, slope in waves)
        axis += ndi.uniform_filter(np.repeat(np.repeat(moves, ZOOM, 0), ZOOM, 1), 3)
    y, x = (np.rint(p).astype(np.int32).clip(0, n - 1) for p, n in zip(places, labels.shape, strict=True))
    return np.asarray(labels[y, x])


def painted(c: Canvas, bodies: Bodies, reach: float) -> Ints:
    return paint(bodies, c.shape, reach * c.diameter, ZOOM)[0]


def filled(labels: Ints) -> Ints:
    if labels.all() or not labels.any():
        return labels
    return np.asarray(labels[tuple(ndi.distance_transform_edt(labels == 0, None, False, True))])


def _laid_over(upper: Ints, lower: Ints) -> Ints:
    return np.where(upper, upper + lower.max(), lower)


def _divided(c: Canvas, labels: Ints, share: float) -> Ints:
    """Some cells have just divided, by a straight wall through their middle."""
    places, areas = np.indices(labels.shape), np.bincount(labels.ravel()) + 1e-9
    angles = c.rng.uniform(0, np.pi, len(areas))
    along = np.sin(angles)[labels] * places[0] + np.cos(angles)[labels] * places[1]
    middles = np.bincount(labels.ravel(), along.ravel()) / areas
    second = (along > middles[labels]) & (c.rng.random(len(areas)) < share)[labels] & (labels > 0)
    return np.asarray(labels + second * len(areas), np.int32)


def sheet(c: Canvas, bodies: Bodies, *, confluent: bool) -> Ints:
    slivers = np.where(c.rng.random(len(bodies.length)) < c.sometimes(0.3, 0.02, 0.12), 1.7, 1)
    bodies.length, bodies.width = bodies.length * slivers**0.5, bodies.width / slivers
    settle(bodies, c.choose({2: 1, 5: 2, 15: 2}))
    labels = painted(c, bodies, 0.45 if confluent else c.between(0.08, 0.3))
    labels = filled(labels) if confluent else labels
    labels = _divided(c, labels, c.between(0, 0.4)) if c.maybe(0.25) else labels
    ruffles = c.spread(0.04, 0.15), c.sometimes(0.45, 0.05, 0.45)
    return warped(c, labels, (c.spread(0.4, 1.5), c.between(0, 0.25)), ruffles)


def epithelium(c: Canvas) -> Ints:
    """Polygons without gaps, from regular to very unequal and drawn out."""
    bodies = scatter(c, c.between(0.9, 1.1), c.spread(0.06, 0.5), 1 + c.sometimes(0.6, 0.15, 3))
    giants = c.rng.random(len(bodies.centres)) < c.sometimes(0.2, 0.01, 0.04)
    for axis in (bodies.length, bodies.width):
        axis[giants] *= c.between(1.7, 3)
    return sheet(c, bodies, confluent=True)


def graded_tissue(c: Canvas) -> Ints:
    """Small cells in one part, and large ones in another."""
    part, ratio, stretch = c.patches(c.spread(1.5, 3), 0.5), c.spread(1.2, 1.9), 1 + c.spread(0.05, 1)
    small, large = scatter(c, 1, 0.2, stretch, part, 1 / ratio), scatter(c, 1, 0.2, stretch, 1 - part, ratio)
    return sheet(c, small + large, confluent=True)


def pavement(c: Canvas) -> Ints:
    """The jigsaw of a leaf's skin: lobed cells, with small smooth ones among them."""
    bodies = scatter(c, 1, c.between(0.25, 0.55), 1 + c.spread(0.1, 1))
    settle(bodies, 8)
    labels = filled(painted(c, bodies, 0.45))
    lobe, slope = c.between(0.1, 0.2), c.between(0.3, 0.65)
    for _ in range(4):  # small warps, one upon another, make lobes without tearing
        labels = warped(c, labels, (lobe, slope))
    guards = scatter(c, c.sometimes(0.6, 0.02, 0.1), 0.1, 1.4, size=c.between(0.45, 0.7))
    return _laid_over(_divided(c, painted(c, guards, 0), 0.7), labels)


def tissue_piece(c: Canvas) -> Ints:
    """A sheet with a free rim or a wound, or a small embryo."""
    where = c.territory(c.spread(1.5, 3), c.between(0.25, 0.8))
    bodies = scatter(c, 1.1, c.spread(0.1, 0.4), 1 + c.spread(0.05, 1), where)
    labels = sheet(c, bodies, confluent=False)
    pockets = label(labels == 0, connectivity=1)
    wide = np.bincount(pockets.ravel()) > 2 * (ZOOM * c.diameter) ** 2
    return np.asarray(filled(labels) * ~(wide[pockets] & (labels == 0)))


def wounded_sheet(c: Canvas) -> Ints:
    """A sheet that ends along a smooth line, right through its cells: where it tears, or leaves the focus."""
    kept = c.territory(c.spread(2, 4), c.between(0.4, 0.85)).astype(np.int32)
    return np.asarray(epithelium(c) * np.kron(kept, np.ones((ZOOM, ZOOM), np.int32)))


def honeycomb(c: Canvas) -> Ints:
    """Nearly regular hexagons."""
    pitch, angle = 0.95 * c.diameter, c.between(0, np.pi)
    steps = np.arange(-(count := int(max(c.shape) / pitch) + 3), count)
    first, second = (pitch * np.array([np.sin(a), np.cos(a)]) for a in (angle, angle + np.pi / 3))
    centres = (steps[:, None, None] * first + steps[:, None] * second).reshape(-1, 2) + np.divide(c.shape, 2)
    centres = centres[(abs(centres - np.divide(c.shape, 2)) < np.divide(c.shape, 2) + pitch).all(1)]
    centres = centres[c.rng.random(len(centres)) > c.between(0, 0.12)]
    centres += c.rng.normal(0, c.between(0.04, 0.2) * pitch, centres.shape)
    radii = pitch / 2 * np.exp(c.rng.normal(0, c.between(0.03, 0.2), len(centres)))
    return sheet(c, Bodies(centres, np.zeros(len(radii)), radii, radii), confluent=True)


def _in_steps(c: Canvas, positions: Floats, variety: float) -> Ints:
    """Number the positions by uneven steps of about 1."""
    ends = np.cumsum(np.exp(c.rng.normal(0, variety, 2 * int(np.ptp(positions)) + 9)))
    return np.asarray(np.searchsorted(ends, positions - positions.min() + c.between(0, 1)), np.int32)


def cell_files(c: Canvas) -> Ints:
    """Rows of bricks, as in a root."""
    angle, aspect, variety = c.between(0, np.pi), c.spread(0.7, 2), c.between(0.1, 0.5)
    y, x = np.indices((ZOOM * c.shape[0], ZOOM * c.shape[1])) / (0.89 * c.diameter * ZOOM)
    along, across = (
        (y * np.sin(angle) + x * np.cos(angle)) / aspect,
        (y * np.cos(angle) - x * np.sin(angle)) * aspect,
    )
    rows = _in_steps(c, across, variety)
    bricks = _in_steps(c, along + rows * (np.ptp(along) + c.between(4, 5)), variety) + 1
    return warped(c, bricks, (2, c.between(0, 0.3)), (0.3, c.between(0.02, 0.15)))


def lattice(c: Canvas) -> Ints:
    """Rectangles in line with the picture's sides, as in a drawing or a patterned dish."""
    aspect, variety = c.spread(0.8, 1.25), c.sometimes(0.4, 0.05, 0.3)
    y, x = (np.arange(ZOOM * length) / (0.89 * c.diameter * ZOOM) for length in c.shape)
    rows, columns = _in_steps(c, y / aspect, variety), _in_steps(c, x * aspect, variety)
    return np.asarray(rows[:, None] * (columns.max() + 1) + columns + 1)


def neurites(c: Canvas) -> Ints:
    """Rounded profiles of very unequal size, and a few that are cut lengthwise, as in a section of brain."""
    bodies = scatter(c, c.between(0.9, 1.15), c.between(0.4, 0.75), c.between(1.2, 2.6))
    count = len(bodies.centres)
    lengthwise = np.where(c.rng.random(count) < c.between(0, 0.25), c.rng.uniform(1.4, 2.3, count), 1)
    bodies.length, bodies.width = bodies.length * lengthwise, bodies.width / lengthwise
    settle(bodies, 12)
    bodies = replace(
        bodies, outline=lobes(c.rng, count, c.between(0.03, 0.12)), rank=c.rng.random(count) * 0.5
    )
    return warped(c, filled(painted(c, bodies, 0.12)), (0.5, c.between(0.1, 0.3)), (0.12, c.between(0, 0.25)))


def _coalesced(c: Canvas, labels: Ints, share: float) -> Ints:
    """Take away this share of the walls. Near a third, a few giants grow among the small."""
    ends = np.hstack([(rows[1:].ravel(), rows[:-1].ravel()) for rows in (labels, labels.T)])
    walls, count = np.unique(np.sort(ends[:, ends[0] != ends[1]], 0), axis=1), labels.max() + 1
    gone = walls[:, c.rng.random(walls.shape[1]) < share]
    groups = csgraph.connected_components(coo_array((np.ones(gone.shape[1]), gone), (count, count)))[1]
    return np.asarray(groups[labels] + 1)


def ragged_grains(c: Canvas) -> Ints:
    """Grains that have grown at one another's cost, as in metal or rock: unequal, bayed and jagged."""
    bodies = scatter(c, c.between(0.9, 1.3), c.between(0.25, 0.6), c.between(1.3, 2.8), size=0.85)
    settle(bodies, 3)
    count = len(bodies.centres)
    bodies.outline, bodies.rank = lobes(c.rng, count, c.between(0.05, 0.2)), c.rng.random(count)
    labels = _coalesced(c, filled(painted(c, bodies, 0.12)), c.between(0.03, 0.25))
    return warped(c, labels, (0.4, c.between(0.1, 0.35)), (0.12, c.between(0.1, 0.45)))


def fallen_leaves(c: Canvas) -> Ints:
    """Shapes of many sizes that cover one another, which has the statistics of photographs."""
    labels = nothing(c) + 1
    for size in (8, 4, 2, 1):
        where = c.patches(3, c.between(0.2, 0.9), 0.1)
        leaves = scatter(c, c.between(0.2, 0.9), 0.3, c.spread(1.3, 6), where, max(size, 4 / c.diameter))
        leaves.outline = lobes(c.rng, len(leaves.centres), c.between(0.05, 0.25))
        labels = _laid_over(painted(c, leaves, 0), labels)
    return warped(c, labels, (0.15, c.between(0, 0.5)))


def round_cells(c: Canvas) -> Ints:
    """Yeast, blood or cells in suspension: round, and touching without being much flattened."""
    bodies = scatter(c, c.spread(0.2, 1), c.spread(0.06, 0.35), 1 + c.spread(0.03, 0.5), colonies(c))
    settle(bodies, 12, c.between(0.85, 1.05))
    return painted(c, replace(bodies, outline=lobes(c.rng, len(bodies.centres), c.spread(0.005, 0.05))), 0)


def ovals(c: Canvas) -> Ints:
    """Nuclei: apart, pressed together or overlapping, and some of them bean-shaped."""
    cover = c.spread(0.05, 0.5) if c.maybe(0.5) else c.between(0.4, 0.95)
    bodies = scatter(c, cover, c.spread(0.08, 0.38), 1 + c.spread(0.15, 1.3), colonies(c))
    settle(bodies, c.choose({2: 1, 8: 2}), c.between(0.75, 1.15))
    count = len(bodies.centres)
    bodies.outline, bodies.bend = (
        lobes(c.rng, count, c.spread(0.01, 0.08)),
        c.rng.normal(0, c.spread(0.02, 0.2), count),
    )
    bodies.rank = c.rng.random(count) * c.sometimes(0.4, 0.3, 2)
    return painted(c, bodies, 0)


def spaced_nuclei(c: Canvas) -> Ints:
    """The nuclei of a closed sheet, which its unseen cells keep evenly apart."""
    room = c.between(1.2, 2.3)
    bodies = scatter(c, c.between(0.75, 1) / room**2, c.spread(0.04, 0.25), 1 + c.spread(0.02, 0.8))
    settle(bodies, 12, room)
    bodies.outline = lobes(c.rng, len(bodies.centres), c.spread(0.005, 0.05))
    return painted(c, bodies, 0)


def sectioned_nuclei(c: Canvas) -> Ints:
    """Nuclei as a knife meets them: large and small, plump and spindly, with crinkled outlines."""
    bodies = scatter(c, c.between(0.12, 0.8), c.between(0.15, 0.38), 1 + c.spread(0.3, 1.1), colonies(c))
    count = len(bodies.centres)
    spindly = np.where(c.rng.random(count) < c.between(0, 0.35), c.rng.uniform(1.2, 1.7, count), 1)
    bodies.length, bodies.width = bodies.length * spindly**0.5, bodies.width / spindly
    settle(bodies, 6, c.between(0.85, 1.25))
    bodies.outline, bodies.bend = lobes(c.rng, count, c.between(0.02, 0.09)), c.rng.normal(0, 0.12, count)
    return warped(c, painted(c, bodies, 0), (0.1, c.between(0.05, 0.3)))


def nests(c: Canvas) -> Ints:
    """The large, well spaced nuclei of an epithelium or a tumour, in a stroma with small and spindly ones."""
    nest, size = c.territory(c.spread(1.5, 5), c.between(0.2, 0.85)), c.between(1, 1.6)
    large = scatter(c, c.between(0.2, 0.6), c.between(0.1, 0.25), c.between(1.2, 1.8), nest, size)
    small = scatter(c, c.spread(0.025, 0.4), 0.2, c.spread(1.2, 3.5), 1 - nest, c.between(0.6, 0.85))
    settle(both := large + small, 8, c.between(1, 1.35))
    both.outline = lobes(c.rng, len(both.centres), c.between(0.02, 0.07))
    return warped(c, painted(c, both, 0), (0.1, c.between(0.05, 0.25)))


def spread_cells(c: Canvas) -> Ints:
    """Cultured cells: polygons, spindles and stars, alone or in colonies. Some have rounded up to divide."""
    cover = c.spread(0.08, 0.6) if c.maybe(0.3) else c.between(0.6, 1.2)
    bodies = scatter(c, cover, c.between(0.1, 0.42), 1 + c.spread(0.2, 2.5), colonies(c))
    settle(bodies, 8, c.between(0.8, 1))
    count = len(bodies.centres)
    bodies.outline = lobes(c.rng, count, c.between(0.02, 0.12)) * spikes(c.rng, count, c.spread(0.2, 2))
    bodies.bend, bodies.pointed = c.rng.normal(0, 0.12, count), c.between(0, 0.8)
    labels = painted(c, bodies, c.sometimes(0.6, 0.03, 0.15))
    mitotic = scatter(c, cover * c.sometimes(0.4, 0.01, 0.06), 0.12, 1.08, size=c.between(0.5, 0.75))
    labels = warped(c, labels, (0.4, c.between(0, 0.25)), (0.07, c.between(0, 0.35)))
    return _laid_over(painted(c, mitotic, 0), labels)


def branched_cells(c: Canvas) -> Ints:
    """Cells with long thin arms, which pass beneath their neighbours or end there."""
    bodies = scatter(c, c.spread(0.15, 0.7), c.between(0.15, 0.35), 1 + c.spread(0.2, 1.5), colonies(c))
    settle(bodies, 8)
    count = len(bodies.centres)
    bodies.outline = lobes(c.rng, count, 0.1) * spikes(c.rng, count, c.between(0.8, 2.5))
    labels = painted(c, bodies, 0)
    for _ in range(c.choose({1: 1, 2: 1, 3: 1})):
        angles = bodies.angles + c.rng.normal(0, 0.8, count) + np.pi * c.rng.integers(2, size=count)
        length = c.diameter * c.rng.uniform(0.3, 1.1, count)
        arms = Bodies(
            bodies.centres, angles, length, c.diameter * c.rng.uniform(0.06, 0.14, count), pointed=0.5
        )
        arms.centres = bodies.centres + 0.8 * length[:, None] * arms.axes
        labels = np.where(labels, labels, painted(c, arms, 0))
    pieces = label(labels, connectivity=1)
    whole = np.bincount(pieces.ravel())[pieces] > np.bincount(labels.ravel())[labels] / 2
    return warped(c, labels * whole, (0.4, c.between(0.1, 0.3)), (0.07, c.between(0, 0.3)))


def nothing(c: Canvas) -> Ints:
    return np.zeros(np.multiply(c.shape, ZOOM), np.int32)
