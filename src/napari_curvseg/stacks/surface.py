"""Find a curved sheet of junctions in a Z stack, and project the planes around it.

Fine detail is measured in blocks of each plane. From the block with most, the sheet is followed from column
to column, the clearest first, so it goes around debris and does not leap to another sheet. A smooth surface
is then fitted to the depths.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import cast

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.progress import each, step

BLOCK = 8  # pixels a side, and more in an image of over MOST_BLOCKS of them
MOST_BLOCKS = 512
DETAIL = (0.7, 2.0)  # the band of scales that counts as detail, as Gaussians of pixels binned by 2
LEAP = 2  # planes from where the slope leads, within which the sheet is sought in the next block
TURN = 0.25  # the share of such a leap by which the slope changes
WIDTHS = (6, 4, 3, 2)  # blocks over which the surface is smoothed, in one fit after another
STRAY = 1.0  # planes from the fitted surface at which a block counts half
FAINT = 0.3  # of the sheet's usual detail, below which a block counts less
TRIALS = 3  # sheets that are followed: ours, a second one, and perhaps debris
SECOND_SHEET = 0.12  # of the strongest sheet's detail, below which another is none
REACH = 2  # planes on either side of the surface that are projected, the nearer the more
FILLED = 1 / 3  # of the sheet's detail, above which a plane counts as filled
MOST_FILLED = 2 / 3  # of the planes of a stack that holds a thin sheet
THIN_MICROMETRES, THIN_PLANES = 7, 7  # the thickest such sheet, in a stack with and without a calibration

Read = Callable[[int], Array]
"""Gives a plane by its number."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A sheet's depth in planes, at the middle of each block of `block` pixels."""

    depths: Floats
    block: int
    planes: int

    def height(self, rows: range, columns: range) -> Floats:
        """The depth at each pixel of a window."""
        from scipy.interpolate import make_interp_spline  # slow to import

        height = self.depths
        for axis, part in enumerate([rows, columns]):
            count = height.shape[axis]
            spline = make_interp_spline(np.arange(count), height, min(count - 1, 2), axis=axis)
            height = spline((np.array(part) + 0.5) / self.block - 0.5)
        return np.asarray(height.clip(0, self.planes - 1), np.float32)


def _binned(plane: Array, size: int) -> Floats:
    padded = np.pad(plane, [(0, -length % size) for length in plane.shape], "edge")
    rows = sum(padded[start::size].astype(np.float32) for start in range(size))
    return np.asarray(sum(np.asarray(rows)[:, start::size] for start in range(size)) / size**2)


def _detail(plane: Array, block: int) -> Floats:
    """The mean root of the band's amplitude, squared, in which many junctions outweigh a few bright ones."""
    small = np.nan_to_num(_binned(plane, 2), posinf=0, neginf=0)
    band = ndi.gaussian_filter(small, DETAIL[0], truncate=3) - ndi.gaussian_filter(
        small, DETAIL[1], truncate=3
    )
    return np.asarray(_binned(np.sqrt(abs(band)), block // 2) ** 2)


@kernel
def _follow(peaks: Floats, z: int, y: int, x: int, depths: Ints) -> None:
    """From a seed, give each column the peak nearest to where the slope so far leads, the clearest first."""
    front = [(0.0, z, y, x, 0.0, 0.0)]
    while front:
        _, z, y, x, down, across = heapq.heappop(front)
        if depths[y, x] >= 0:
            continue
        depths[y, x] = z
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            v, u = y + dy, x + dx
            if 0 <= v < depths.shape[0] and 0 <= u < depths.shape[1] and depths[v, u] < 0:
                expected, best, clear = z + dy * down + dx * across, z, 0.0
                for other in range(
                    max(round(expected) - LEAP, 0), min(round(expected) + LEAP + 1, len(peaks))
                ):
                    fit = min(peaks[other, v, u], 2 * peaks[z, y, x]) / (1 + (other - expected) ** 2)
                    best, clear = (other, fit) if fit > clear else (best, clear)
                turn = TURN * (best - expected)
                heapq.heappush(front, (-clear, best, v, u, down + dy * turn, across + dx * turn))


def _smooth(depths: Floats, weights: Floats, width: float) -> Floats:
    """A local plane through the depths, which keeps its slope at the image's border and bridges gaps."""
    y, x = np.indices(depths.shape, float)
    terms = [np.ones(depths.shape), y, x, depths]
    sums = np.empty((*depths.shape, 3, 4))
    for a, b in product(range(3), range(4)):
        if a <= b:
            values = weights * terms[a] * terms[b]
            near, far = (ndi.gaussian_filter(values, width * n, mode="constant") for n in (1, 4))
            sums[..., a, b] = near + 0.003 * far + 1e-7 * values.mean()
        else:
            sums[..., a, b] = sums[..., b, a]
    level = np.diag([0, 1e-3, 1e-3]) * sums[..., :1, :1]  # for an image one block wide
    plane = np.linalg.solve(sums[..., :3] + level, sums[..., 3:])[..., 0]
    return np.asarray(plane[..., 0] + plane[..., 1] * y + plane[..., 2] * x)


def _at(detail: Floats, depths: Ints) -> Floats:
    return np.asarray(np.take_along_axis(detail, depths.clip(0, len(detail) - 1)[None], 0)[0])


def _maxima(excess: Floats) -> Floats:
    """The detail, with all but its peaks along Z much weakened."""
    return np.asarray(np.where(excess >= ndi.maximum_filter1d(excess, 3, 0), excess, excess / 20) + 1e-20)


def _peaks(excess: Floats, depths: Ints) -> tuple[Floats, Floats]:
    """The depths placed between planes by a parabola, and how much each is to be trusted."""
    below, peak, above = (_at(excess, depths + shift) for shift in (-1, 0, 1))
    shift = ((above - below) / (2 * (2 * peak - below - above).clip(1e-12))).clip(-0.5, 0.5)
    usual = np.maximum(ndi.median_filter(peak, 5), FAINT * np.percentile(peak, 75) or 1)
    weights = (peak / usual).clip(1e-3, 1) ** 2 * np.where(peak >= np.maximum(below, above), 1, 0.05)
    return depths + shift * (depths > 0) * (depths < len(excess) - 1), weights


def _fitted(excess: Floats, depths: Ints) -> Floats:
    """The smooth surface through the depths. Each finer fit takes the peaks nearest to the last."""
    planes = np.arange(len(excess), dtype=np.float32)[:, None, None]
    maxima = _maxima(excess)
    fitted = _smooth(*_peaks(excess, depths), WIDTHS[0])
    for width in WIDTHS[1:]:
        exact, weights = _peaks(excess, depths)
        fitted = fitted + _smooth(exact - fitted, weights / (1 + ((exact - fitted) / STRAY) ** 2) ** 2, width)
        depths = (maxima / (1 + (planes - fitted.astype(np.float32)) ** 2) ** 2).argmax(0)
    return fitted


def _sheets(excess: Floats) -> list[Ints]:
    """The depths of each sheet. First comes that with the densest junctions, unless it is far fainter."""
    left, found = excess.copy(), []
    planes = np.arange(len(excess))[:, None, None]
    noise = np.median(excess)
    for _ in range(TRIALS):
        capped = np.minimum(left, np.percentile(left.max(0), 75))
        z, y, x = map(int, np.unravel_index(ndi.gaussian_filter(capped, (0.5, 2, 2)).argmax(), left.shape))
        depths = np.full(left.shape[1:], -1)
        _follow(_maxima(left), z, y, x, depths)
        smooth = np.rint(ndi.uniform_filter(depths.astype(float), 5)).astype(int)  # peaks of noise lie off it
        along = (_at(left, smooth) - noise).clip(0)
        low, high = (ndi.percentile_filter(along, share, 7).sum() for share in (25, 90))
        evenness = low / (high or 1) + 0.02  # never 0, so that strength settles a tie
        found.append((np.sqrt(along).mean() ** 2, evenness, depths))
        for side in (1, -1):  # what remains is what rises again, beyond the valley on either side
            beyond = side * (planes - depths) >= 0
            valley = np.minimum.accumulate(np.where(beyond, left, np.inf)[::side], 0)[::side]
            left = np.where(beyond & (planes != depths), left - valley, left)
        left *= planes != depths
    least = SECOND_SHEET * max(strength for strength, _, _ in found)
    found.sort(key=lambda sheet: -(sheet[0] ** 0.25) * sheet[1])
    return [depths for strength, _, depths in found if strength >= least]


def find_surface(read: Read, shape: Sequence[int], sheet: str = "strongest") -> Surface:
    """The sheet in a stack of this (Z, Y, X) shape: the `strongest`, or the `first` or `last` along Z."""
    planes, block = shape[0], BLOCK * -(-max(shape[1:]) // (BLOCK * MOST_BLOCKS))
    with step(0, 0, "Finding the surface"):  # not on the pool, which may be waiting for this very frame
        detail = np.stack(each(lambda z: _detail(read(z), block), range(planes)))
    excess = ndi.gaussian_filter1d(detail, 0.6, 0, mode="nearest")
    excess = (excess - np.percentile(excess, 25, axis=0, method="lower")).clip(0)
    sheets = _sheets(excess)
    chosen = sheets[0] if sheet == "strongest" else sorted(sheets, key=np.mean)[0 if sheet == "first" else -1]
    depths = _fitted(excess, chosen)
    return Surface(depths.astype(np.float32), block, planes)


def is_thin_sheet(read: Read, shape: Sequence[int], plane_step: float | None = None) -> bool:
    """Whether a stack's detail, less that of its noise, lies in a thin sheet or two.

    `plane_step` is in micrometres.
    """
    surface, planes = find_surface(read, shape), shape[0]
    distance = (
        (np.arange(planes)[:, None, None] - np.rint(surface.depths).clip(0, planes - 1)).astype(int).ravel()
    )
    counts = np.bincount(distance + planes, minlength=2 * planes + 1)

    def by_distance(factor: Array) -> Floats:
        detail = np.ravel([_detail(read(z) * factor, surface.block) for z in range(planes)])
        return np.asarray(np.bincount(distance + planes, detail, len(counts)) / counts.clip(1))

    # Signs in a chequer pattern cancel the picture in each bin of 2 × 2 pixels, and leave the noise as it is.
    signs = 1 - 2 * (np.indices(shape[1:]).sum(0) % 2).astype(np.float32)
    seen, noise = by_distance(abs(signs)), by_distance(signs)
    profile = np.sqrt((seen**2 - noise**2).clip(0)) * (counts > surface.depths.size / 4)
    filled = profile > FILLED * profile[planes]
    thickness = -1
    for side in (profile[planes:], profile[planes::-1]):  # to where it has faded, or another sheet begins
        rises = np.r_[False, False, np.diff(side[1:]) > 0]
        thickness += int(np.argmax(rises | (side <= FILLED * side[0])))
    thin = thickness <= (THIN_PLANES if plane_step is None else max(THIN_MICROMETRES / plane_step, 3))
    return bool(thin and profile[planes] > noise[planes] / 2 and filled.sum() <= MOST_FILLED * planes)


def project(read: Read, height: Floats, planes: int) -> Floats:
    """The mean of the planes around a height, each weighted by its nearness. It is lazy if they are."""
    first, last = (int(height.min()), int(height.max())) if height.size else (0, 0)
    total, weights = np.zeros((2, *height.shape), np.float32)
    for z in range(max(first - REACH + 1, 0), min(last + REACH + 1, planes)):
        weight = (REACH - abs(height - z)).clip(0)
        total = np.where(weight > 0, read(z).astype(np.float32), 0) * weight + total
        weights += weight
    return cast(Floats, total / weights)
