"""How the tissue moves between two frames, found before any cell is linked.

Blocks of a few cells are matched by the correlation of their outlines, which stay put when a cell divides or
its neighbour leaves. A block's step must be close to those of the blocks around it, so that a patch that has
changed much, or that fits equally well one cell further, goes with the rest.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.tracking.cells import Seen

# Lengths are in pitches, the usual distance between neighbours.
RESOLUTION = {2: 1 / 6, 3: 1 / 4}  # of the maps of the outlines
REACH = {2: 2.5, 3: 1.5}  # of a block's step, beyond the drift of the whole field
LATER_REACH = 1.5  # of the second search, once the first has undone most of the strain
BLOCK = 4.0  # the side of a block
BLUR = 0.15  # of the outlines
BEND = 0.25  # the usual difference between the steps of two blocks side by side
TEAR = 1e-11  # the probability of any other difference
MATCH = 4.0  # log odds for each cell whose outline fits exactly
CLEAR_FIT = 0.6  # of an exact fit, above which the first search is the last
LONG_STEP = 10  # costs a block one unit of log odds, which settles ties in regular patterns
FEWEST = 3  # cells that can show a flow
PATTERN = 8  # the fewest cells whose pattern is trusted to show a long drift
NEIGHBOURS = 24  # to which the flow at a cell is fitted
WIDTH = 2  # the distance at which a neighbour counts a quarter in that fit
INERTIA = 0.3  # the flow so far counts in that fit as this many neighbours
STIFFNESS = 2.0  # holds back the flow's local gradient, in cells a pitch away


def _outline_map(points: Floats, shape: Ints) -> Floats:
    """The density of points, given in the map's own pixels, less its local mean and of about unit size."""
    ndim = len(shape)
    pixels = np.rint(points).astype(int)
    flat = np.ravel_multi_index(tuple(pixels[((pixels >= 0) & (pixels < shape)).all(1)].T), tuple(shape))
    counts = np.bincount(flat, minlength=shape.prod()).reshape(shape).astype(np.float32)
    # Filtered within the points' box alone: the edge of the view does not move with the tissue.
    lines, box = np.zeros_like(counts), tuple(map(slice, pixels.min(0).clip(0), pixels.max(0).clip(0) + 1))
    blurred = ndi.gaussian_filter(counts[box], BLUR / RESOLUTION[ndim], truncate=3)
    lines[box] = blurred - ndi.uniform_filter(blurred, 2 * round(0.6 / RESOLUTION[ndim]) + 1)
    power = (lines * lines).ravel()  # weighted by itself, so that empty space does not count
    return np.asarray(lines / np.float32(np.sqrt(power @ power / (power.sum() + 1e-9) / 2) + 1e-9))


def _correlation(first: Floats, second: Floats, shape: list[int]) -> Floats:
    """Along the last axes, for each circular shift of `first`."""
    return np.asarray(fft.irfftn(fft.rfftn(first, shape).conj() * fft.rfftn(second, shape), shape))


def _blurred(scores: Floats, ndim: int, width: float) -> Floats:
    """Convolve the last `ndim` axes, which are equally long, with a Gaussian of height 1."""
    places = np.arange(scores.shape[-1], dtype=np.float32)
    distance = abs(places - places[:, None]) / width
    bell = np.exp(-(distance**2) / 2) * (distance < 7)
    for _ in range(ndim):
        scores = np.moveaxis((scores.reshape(-1, len(bell)) @ bell).reshape(scores.shape), -1, -ndim)
    return scores


def _with_neighbours(scores: Floats, ndim: int) -> Floats:
    """The log odds of each block's steps, given all the blocks in its line along the first axis."""
    steps, total = tuple(range(-ndim, 0)), scores.copy()
    for line, sums in ((scores, total), (scores[::-1], total[::-1])):
        message = np.zeros_like(line[0])
        for block in range(1, len(line)):
            belief = line[block - 1] + message
            odds = np.exp((belief - belief.max(steps, keepdims=True)).clip(-30))
            message = np.log(_blurred(odds, ndim, BEND / RESOLUTION[ndim]) + TEAR)
            sums[block] += message
    return total


def _block_steps(first: Floats, second: Floats, centres: Floats, reach: float) -> tuple[Floats, float]:
    """The step from one set of outline points to another at each of `centres`, and how well they fit."""
    ndim = first.shape[1]
    side, half = round(BLOCK / RESOLUTION[ndim]), round(reach / RESOLUTION[ndim])
    blocks = (np.ptp(first, axis=0) // side).astype(int) + 1
    corner = (first.min(0) + first.max(0) - blocks * side) / 2
    every = (slice(None, None, side),) * ndim
    patches = sliding_window_view(_outline_map(first - corner, blocks * side), (side,) * ndim)[every]
    wide = _outline_map(second - corner + half, blocks * side + 2 * half)
    windows = sliding_window_view(wide, (side + 2 * half,) * ndim)[every]
    fits = _correlation(patches, windows, [fft.next_fast_len(side + 2 * half, real=True)] * ndim)
    fits = fits[(..., *(slice(2 * half + 1),) * ndim)] * (MATCH * RESOLUTION[ndim] ** ndim)
    steps = np.indices(fits.shape[ndim:], np.float32) - half
    scores = fits - np.linalg.norm(steps, axis=0) * (RESOLUTION[ndim] / LONG_STEP)
    for axis in range(ndim):
        scores = _with_neighbours(scores.swapaxes(0, axis), ndim).swapaxes(0, axis)
    best = scores.reshape(*blocks, -1).argmax(-1)
    places = ((centres - corner) / side - 0.5).T
    found = [ndi.map_coordinates(part.ravel()[best], places, order=1, mode="nearest") for part in steps]
    return np.stack(found, 1), float(np.take_along_axis(fits.reshape(*blocks, -1), best[..., None], -1).sum())


def _drift(first: Floats, second: Floats) -> Floats:
    """The shift of the whole field, of up to half its size, at which the outlines fit best."""
    shape = np.maximum(first.max(0), second.max(0)).astype(int) + 2
    padded = [fft.next_fast_len(int(1.5 * length), real=True) for length in shape]
    fits = _correlation(_outline_map(first, shape), _outline_map(second, shape), padded)
    peak, half = np.array(np.unravel_index(fits.argmax(), padded)), np.array(padded) // 2
    return np.asarray((peak + half) % padded - half, float)


class Smoother:
    """Fits a locally linear flow to the steps of each point's neighbours, leaving out its own."""

    def __init__(self, points: Floats, pitch: float) -> None:
        count = min(NEIGHBOURS + 1, len(points))
        distances, self.near = KDTree(points).query(points, np.arange(count) + 1)
        self.closeness = 1 / (1 + (distances / pitch / WIDTH) ** 2) ** 2
        self.closeness[:, 0] = 0
        offsets = (points[self.near] - points[:, None]) / pitch
        self.terms = np.concatenate([np.ones((*self.near.shape, 1)), offsets], 2)

    def __call__(self, steps: Floats, trust: Floats, otherwise: Floats) -> Floats:
        """The flow at each point. It tends to `otherwise` where no neighbour is trusted."""
        weights = self.closeness * trust[self.near]
        weighted = (self.terms * weights[..., None]).transpose(0, 2, 1)
        ridge = np.eye(self.terms.shape[2]) * (STIFFNESS * weights.mean(1) + 1e-9)[:, None, None]
        ridge[:, 0, 0] = INERTIA
        change = steps[self.near] - otherwise[:, None]
        return np.asarray(otherwise + np.linalg.solve(weighted @ self.terms + ridge, weighted @ change)[:, 0])


def first_flow(before: Seen, after: Seen, smoother: Smoother) -> Floats:
    """The step that the tissue takes at each cell of `before`."""
    ndim = before.cells.ndim
    unit = RESOLUTION[ndim] * before.cells.pitch
    (first, rows), (second, _) = before.samples.outlines(), after.samples.outlines()
    if min(len(before.cells), len(after.cells)) < FEWEST or not (len(first) and len(second)):
        return np.zeros(before.cells.centres.shape)
    first, second, centres = first / unit, second / unit, before.cells.centres / unit
    steps, fit = _block_steps(first, second, centres, REACH[ndim])
    if fit > CLEAR_FIT * MATCH * len(centres):
        return np.asarray(steps * unit, float)
    drift = _drift(first, second)
    if len(centres) >= PATTERN and np.linalg.norm(drift) * RESOLUTION[ndim] > REACH[ndim] / 2:
        shifted, other = _block_steps(first + drift, second, centres + drift, REACH[ndim])
        stays = ((centres + drift >= 0) & (centres + drift <= second.max(0))).all(1).mean()
        steps = shifted + drift if other > fit * max(stays, 0.5) else steps
    steps = steps[smoother.near].mean(1)
    steps += _block_steps(first + steps[rows], second, centres + steps, LATER_REACH)[0]
    return np.asarray(steps * unit, float)
