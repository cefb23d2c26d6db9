"""Areas of one texture, such as grass beside gravel, whose border has no step in brightness.

Ward's merging of blocks proposes areas. Then, in turns, their borders move to where the statistics change,
and neighbours that do not differ plainly are joined. Where two textures meet, their border becomes a
contour, and the contours that make up each of them are damped.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from skimage.measure import label

from napari_curvseg.engine.affinity import symmetric_matrix
from napari_curvseg.engine.affinity.borders import draw_borders, find_borders
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges.appearance import colours
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.edges.texture_statistics import BLOCK, FINEST, block_statistics, is_textured
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.smoothing import blur, enlarge

LEAST_DIAMETER = 48  # pixels; regions that are narrower hold too little of a texture to judge it
WORKING_DIAMETER = 128  # pixels
SMALLEST = 80  # blocks in the interior of an area
SQUARE = 5  # blocks along the side of the squares that merging starts from
POOLING, PATCHES, AREAS = 2, 5, 7  # blocks (σ): the pooling of statistics, their chance patches, and areas
RIDGE = 0.02  # the share of each statistic's variance that counts as independent of the others
MOVES, REACH = 6, 5  # a border's moves in a turn, and the side of the square in which a block seeks areas
LAST_MOVES, LAST_POOLING = 4, 0.55  # the moves that place the outline at the end, and their blocks (σ)
TEXTURED = 0.6  # the share of a texture's blocks that must look like one
USUAL = 95  # the percentile of a texture's energy that is damped to the quiet level
BORDER = 1.5  # the energy of the border between two textures

# Fitted to mosaics of photographed textures:
COMPONENTS = 2  # of the statistics, on which areas are proposed
CHANCE = 8500  # the greatest Ward's cost that a proposal puts down to chance
STIFFNESS = 8  # the squared distance that a block gives up to be with all its neighbours
LEAST_VARIANCE = 0.3  # of an area's pooled statistics, where those of the unpooled ones have 1
DISTINCT = 2.1  # standard deviations between two textures
BESIDE = 0.5  # a border is no border below this share of the plainest ones of both its areas
BREADTH = 6  # blocks of area for each block of border, at which a difference counts half


def _pooled(features: Floats, sigma: float) -> Floats:
    return blur(features, sigma, (1, 1, np.inf))


def _whitened(features: Floats, noise: Floats) -> Floats:
    """The features on axes along which the noise has variance 1."""
    noise = noise.reshape(-1, noise.shape[-1])
    covariance = (noise.T @ noise).astype(float) / len(noise)
    values, axes = np.linalg.eigh(covariance + np.diag(RIDGE * covariance.diagonal() + 1e-6))
    return np.asarray(features @ (axes / np.sqrt(values)).astype(np.float32))


def _means(areas: Ints, features: Floats) -> Floats:
    members = sparse.csr_array((np.ones(areas.size, np.float32), (areas.ravel(), np.arange(areas.size))))
    return np.asarray(members @ features.reshape(areas.size, -1) / np.maximum(members.sum(1), 1)[:, None])


def _neighbours(areas: Ints) -> tuple[Ints, Floats, Floats]:
    """The pairs of touching areas, and for each its border's length and 1 / (1/size + 1/size)."""
    pairs, lengths, _ = find_borders(areas, np.zeros(areas.shape, np.float32), (1, 1))
    return pairs, lengths, 1 / (1 / np.bincount(areas.ravel())[pairs]).sum(1)


def _joined(areas: Ints, pairs: Ints, costs: Floats, limit: float) -> Ints:
    """Join the neighbours that are each other's cheapest, where that costs no more than the limit."""
    least = np.full(areas.max() + 1, limit, float)
    np.minimum.at(least, pairs, costs[:, None])
    chosen = pairs[costs <= least[pairs].min(1)]
    links = symmetric_matrix(chosen, np.ones(len(chosen)), len(least))
    return np.asarray(connected_components(links, directed=False)[1][areas])


def _proposed(features: Floats) -> Ints:
    """Ward's merging of small squares, for as long as chance explains their differences."""
    y, x = np.indices(features.shape[:2], np.int32) // SQUARE
    areas, count = 1 + y * (x.max() + 1) + x, 0
    while count != areas.max():
        report(0)
        count, means, (pairs, _, sizes) = areas.max(), _means(areas, features), _neighbours(areas)
        squared = np.square(means[pairs[:, 0]] - means[pairs[:, 1]]).sum(1)
        areas = _joined(areas, pairs, sizes * squared, CHANCE)
    return np.asarray(areas)


def _interiors(areas: Ints) -> Ints:
    """The areas, with 0 near their borders and the plane's."""
    lowest = ndi.minimum_filter(areas, REACH, mode="constant")
    return np.asarray(areas * (lowest == ndi.maximum_filter(areas, REACH)))


def _moved(areas: Ints, pooled: Floats, moves: int = MOVES) -> Ints:
    """Give each block to the nearby area that suits it best. Small or thin pieces join their neighbours."""
    for _ in range(moves):
        around = np.lib.stride_tricks.sliding_window_view(np.pad(areas, REACH // 2, "edge"), (REACH, REACH))
        lowest, highest = ndi.minimum_filter(areas, REACH), ndi.maximum_filter(areas, REACH)
        rim = lowest != highest
        offers = np.stack([areas[rim], lowest[rim], highest[rim]])
        support = (offers[..., None, None] == around[rim]).mean((2, 3))
        costs = np.square(_means(areas, pooled)[offers] - pooled[rim]).sum(-1) - STIFFNESS * support
        areas = areas.copy()
        areas[rim] = np.choose(costs.argmin(0), offers)
    areas = label(areas, connectivity=1)
    sizes = np.bincount(_interiors(areas).ravel(), minlength=areas.max() + 1)
    sizes[0] = 0
    small = sizes[areas] < min(SMALLEST, sizes.max())
    return np.asarray(areas[*ndi.distance_transform_edt(small, None, False, True)], np.int32)


def _distances(areas: Ints, pooled: Floats, pairs: Ints) -> Floats:
    """How far apart each pair's means are, in standard deviations of their interiors along that line."""
    places = ndi.value_indices(_interiors(areas), ignore_value=0)

    def distance(a: int, b: int) -> float:
        if a not in places or b not in places:
            return 0
        first, second = pooled[places[a]], pooled[places[b]]
        line = first.mean(0) - second.mean(0)
        spread = np.maximum([np.var(first @ line), np.var(second @ line)], LEAST_VARIANCE * line @ line)
        return float(line @ line / np.sqrt(spread.mean() + 1e-9))

    return np.array([distance(a, b) for a, b in pairs.tolist()])


def distinct_areas(features: Floats) -> Ints:
    """Labels from 1 for the blocks, so that touching areas differ plainly in their features."""
    smooth, pooled = _pooled(features, 1), _pooled(features, POOLING)
    white = _whitened(features, pooled - _pooled(features, PATCHES))
    axes = np.linalg.eigh(np.cov(_pooled(white, AREAS).reshape(-1, white.shape[-1]).T))[1]
    areas = _proposed(white @ axes[:, -COMPONENTS:].astype(np.float32))
    while True:
        report(0)
        white = _whitened(pooled, smooth - _means(areas, smooth)[areas])
        areas = _moved(areas, white)
        pairs, lengths, sizes = _neighbours(areas)
        distances = _distances(areas, white, pairs) * np.sqrt(sizes / (sizes + BREADTH * lengths))
        plainest = np.zeros(areas.max() + 1)
        np.maximum.at(plainest, pairs, distances[:, None])
        distances /= np.maximum(BESIDE * plainest[pairs].min(1), DISTINCT)
        if np.all(distances > 1):  # the finest octave then places the outline more closely
            finest = _pooled(features[..., :FINEST], LAST_POOLING)
            return _moved(areas, _whitened(finest, finest - _means(areas, finest)[areas]), LAST_MOVES)
        areas = _joined(areas, pairs, distances, 1)


def _rounded(areas: Ints, factors: list[int], shape: tuple[int, ...]) -> Ints:
    """The blocks' labels for pixels, with smooth outlines."""
    labels, best = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for number, places in ndi.value_indices(areas).items():
        box = tuple(slice(max(at.min() - REACH, 0), at.max() + REACH) for at in places)
        window = tuple(slice(part.start * f, part.stop * f) for part, f in zip(box, factors, strict=True))
        share = enlarge(blur((areas[box] == number).astype(np.float32), 1), factors, best[window].shape)
        labels[window][share > best[window]] = number
        np.maximum(best[window], share, out=best[window])
    return labels


class TextureAreas(NamedTuple):
    """The `labels` of the textures that meet another, with 0 elsewhere, and the `contours` where they do."""

    labels: Ints
    contours: Floats

    @property
    def diameter(self) -> float:
        """That of a disc as large as the median area, in pixels."""
        sizes = np.bincount(self.labels.ravel())[1:]
        return float(2 * np.sqrt(np.median(sizes[sizes > 0]) / np.pi))

    def applied(self, energy: Floats, quiet: float) -> Floats:
        """The energy with those contours, and with each texture's usual ones no stronger than `quiet`."""
        gains = np.ones(self.labels.max() + 1, np.float32)
        for number, places in ndi.value_indices(self.labels, ignore_value=0).items():
            gains[number] = quiet / max(np.percentile(energy[places], USUAL), quiet)
        return np.asarray(np.maximum(energy * gains[self.labels], self.contours))


def _meeting(areas: Ints, textured: Mask) -> Ints:
    """The textures that touch another without a plain step, which the edges would place more exactly."""
    shares = textured.astype(np.float32)
    is_texture, borders = _means(areas, shares)[:, 0] > TEXTURED, find_borders(areas, shares, (1, 1))
    meeting = is_texture[borders.pairs].all(1) & (borders.strength > TEXTURED)
    return np.asarray(areas * np.isin(areas, borders.pairs[meeting]))


def texture_areas(frame: Frame, diameter: float, least_share: float = 0) -> TextureAreas | None:
    """A plane's textures. None if no two meet, or if less than `least_share` of it looks like texture."""
    if len(frame.shape) > 2 or diameter < LEAST_DIAMETER:
        return None
    grid = Grid.of(frame, diameter, WORKING_DIAMETER)
    channels, factors = np.stack(list(map(grid.shrink, colours(frame)))), [BLOCK * f for f in grid.factors]
    textured = is_textured(channels)
    if frame.valid is not None:
        textured &= frame.valid[:: factors[0], :: factors[1]]
    if textured.sum() < max(3 * SMALLEST, least_share * textured.size):
        return None
    areas = _meeting(distinct_areas(block_statistics(channels[0])), textured)
    if not areas.any():
        return None
    labels = _rounded(areas, factors, frame.shape)
    pairs = find_borders(labels, np.zeros(frame.shape, np.float32), (1, 1)).pairs
    line = draw_borders(labels, pairs, np.ones(len(pairs), np.float32))
    sigma = max(grid.factors)
    return TextureAreas(labels, BORDER * (2 * np.pi) ** 0.5 * sigma * blur(line, sigma))
