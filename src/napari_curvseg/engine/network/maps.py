"""The network's maps of a picture or a volume: block by block, at several scales, and from three sides."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Ints, Mask, Spacing
from napari_curvseg.engine.frame import Frame, nearest_within, scaled
from napari_curvseg.engine.network.layers import DIAMETER, MAPS, STRIDE
from napari_curvseg.engine.network.planes import Bytes, network_input
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.network.runtime import Network
from napari_curvseg.engine.parallel import Window, by_slabs, in_background, kernel, parallel_map, spans
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.smoothing import blur

BLOCK = 1040  # pixels along a side, at most
HALVED = 320  # a picture with more rows makes at least two blocks, for two cores
STACK = 1 << 17  # pixels of several small planes that go through the network together
HALO, SEEN = 128, 176  # pixels: how far the network sees in its planes, and through them in the picture
STEPS = 4  # working resolutions in an octave
SCALE_RATIO = 2**0.5  # between one scale and the next
SHARPNESS_POWER = 4  # how strongly the sharpest scale prevails
FAINT, USUAL_SHARPNESS = 0.01, 0.55  # where the boundaries are fainter than the first, the second holds
FINEST = {2: 0.35, 3: 0.7}  # the working pixels are never smaller than this share of the frame's
PLANE_STEP = 2  # working pixels between the planes of a volume that the network sees
THINNEST = 3  # planes; cells that span fewer are not looked at from the side
SEAM = 2  # pixels beside a masked area, which may be blended with it
RANGE = -50, 200  # of the scaled intensities


def mirror_images(valid: Mask) -> tuple[Ints, ...]:
    """An index that mirrors each pixel in its nearest valid one, and always ends on a valid one."""
    nearest = nearest_within(valid)
    places: tuple[Ints, ...] = np.ix_(*map(np.arange, valid.shape))
    beyond = tuple(
        (2 * near - own).clip(0, n - 1) for near, own, n in zip(nearest, places, valid.shape, strict=True)
    )
    return tuple(near[beyond] for near in nearest)


class Shown(NamedTuple):
    """A frame as the network sees it: one grey channel or three colours, and perhaps the nuclei."""

    channels: Floats
    nuclei: Floats | None

    @classmethod
    def of(cls, frame: Frame, fill: Callable[[Mask], tuple[Ints, ...]] = nearest_within) -> "Shown":
        """Pixels that are not valid take the values of valid ones, so that their rim is no contour."""
        sources = None
        if frame.valid is not None and frame.valid.any():
            sound = in_background(ndi.minimum_filter, frame.valid, 2 * SEAM + 1)
            sources = fill(sound if sound.sum() > frame.valid.sum() / 2 else frame.valid)

        def filled(pixels: Floats, limits: Floats) -> Floats:
            values = by_slabs(lambda part: scaled(part, limits, RANGE), pixels)
            return values if sources is None else values[sources]

        channels = list(map(filled, frame.pixels, frame.limits))
        nuclei = None if frame.nuclei is None else filled(frame.nuclei.pixels[0], frame.nuclei.limits[0])
        if frame.rgb:
            return cls(np.stack(channels), nuclei)
        return cls((channels[0] if len(channels) == 1 else np.mean(channels, 0))[None], nuclei)

    def onto(self, grid: Resampling) -> "Shown":
        channels = np.stack([grid.onto(channel) for channel in self.channels])
        return Shown(channels, None if self.nuclei is None else grid.onto(self.nuclei))

    def planes(self, *index: slice | None) -> Bytes:
        """The network's input, for an index that gives a stack of planes."""
        return network_input(self.channels[:, *index], None if self.nuclei is None else self.nuclei[index])


def _blocks(count: int, height: int, width: int) -> list[Window]:
    """Blocks of planes that start at multiples of the network's stride."""
    tallest = min(BLOCK, max(height // 2 + STRIDE, HALVED)) if count == 1 else BLOCK
    rows, columns = (
        [slice(STRIDE * p.start, min(STRIDE * p.stop, n)) for p in spans(-(-n // STRIDE), most // STRIDE)]
        for n, most in ((height, tallest), (width, BLOCK))
    )
    planes = spans(count, STACK // (rows[0].stop * columns[0].stop))
    return [(part, row, column) for part in planes for row in rows for column in columns]


def _widened(window: Window, halo: int) -> Window:
    return tuple(slice(max(part.start - halo, 0), part.stop + halo) for part in window)


def _within(inner: Window, outer: Window) -> Window:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


@kernel
def _look_up(table: Floats, found: Bytes, maps: Floats) -> None:
    for k in range(len(maps)):
        for p in range(len(found)):
            maps[k, p] = table[found[p, k]]


def _chances(network: Network, found: Bytes) -> Floats:
    """The maps, channels first.

    The kernel gets one layout only. Processes that compile two at once can swap them in numba's cache.
    """
    pixels = np.array(found.view(np.uint32), order="C").view(np.uint8).reshape(-1, len(MAPS))
    maps = np.empty((MAPS.size, len(pixels)), np.float32)
    _look_up(1 / (1 + np.exp(-network.logits)), pixels, maps)
    return maps.reshape(-1, *found.shape[:-1])


def plane_maps(network: Network, stack: Shown, turns: int = 0) -> Floats:
    """The chances of boundary, depth and foreground in each plane, seen after so many quarter turns."""
    maps = np.empty((MAPS.size, *stack.channels.shape[1:]), np.float32)

    def fill(block: Window) -> None:
        seen, heard = (_widened(block[1:], halo) for halo in (SEEN, HALO))
        found = network(stack.planes(block[0], *seen)[:, *_within(heard, seen)], turns)
        maps[:, *block] = _chances(network, found[:, *_within(block[1:], heard)])

    parallel_map(fill, _blocks(*maps.shape[1:]))
    return maps


def pixel_sizes(diameter: float, scales: int, ndim: int) -> list[float]:
    """For each scale, in the frame's pixels. They lie around that at which the cells are `DIAMETER` wide."""
    wanted = diameter / DIAMETER * SCALE_RATIO ** (np.arange(scales) - (scales - 1) / 2)
    return list(np.maximum(2 ** (np.rint(STEPS * np.log2(wanted)) / STEPS), FINEST[ndim]).tolist())


class Working(NamedTuple):
    """The grid of the finest scale over a frame. Its `spacing` and `diameter` are in its own pixels."""

    grid: Resampling
    spacing: Spacing
    diameter: float
    coarsenings: list[float]

    @classmethod
    def of(cls, frame: Frame, diameter: float, scales: int) -> "Working":
        sizes = pixel_sizes(diameter, scales, len(frame.shape))
        factors = [sizes[0] / gap for gap in frame.spacing]
        factors[:-2] = [max(factor, 1) for factor in factors[:-2]]  # no planes are made up
        spacing = tuple(gap * factor / sizes[0] for gap, factor in zip(frame.spacing, factors, strict=True))
        grid = Resampling(frame.shape, frame.origin or (0,) * len(factors), tuple(factors))
        return cls(grid, spacing, diameter / sizes[0], [size / sizes[0] for size in sizes])


def _view(network: Network, shown: Shown, working: Working, normal: int | None, scale: int) -> Floats:
    """The maps at one scale; in a volume, from the planes across the `normal` axis."""
    factors = [round(working.coarsenings[scale] / gap, 6) for gap in working.spacing]
    if normal is not None:
        factors[normal] = max(PLANE_STEP * factors[normal], 1)
    grid = Resampling(shown.channels.shape[1:], working.grid.start, tuple(factors))

    def stacked(array: Floats) -> Floats:
        return np.expand_dims(array, -3) if normal is None else np.moveaxis(array, normal - 3, -3)

    channels, nuclei = shown.onto(grid)
    maps = plane_maps(network, Shown(stacked(channels), None if nuclei is None else stacked(nuclei)), scale)
    maps = maps[:, 0] if normal is None else np.moveaxis(maps, 1, normal + 1)
    return (
        maps if maps.shape[1:] == grid.shape and max(factors) == 1 else np.stack(list(map(grid.back, maps)))
    )


def _sharpness(boundary: Floats) -> Floats:
    """How near the boundaries around each pixel are to clear lines, from 0 to 1."""
    mean, squares = (blur(values, DIAMETER / 4) for values in (boundary, boundary * boundary))
    return by_slabs(
        lambda m, s: ((s + FAINT * USUAL_SHARPNESS) / (m + FAINT)) ** SHARPNESS_POWER, mean, squares
    )


def _across_scales(view: Callable[[int], Floats], count: int) -> Floats:
    """The mean of so many views, in which each counts most where its boundaries are sharpest."""
    if count == 1:
        return view(0)
    sums: list[Floats] = []

    def add(scale: int) -> None:
        maps = view(scale)
        maps *= (weight := _sharpness(maps[MAPS.boundary]))
        sums[:] = map(iadd, sums, (maps, weight)) if sums else (maps, weight)

    each(add, range(count))
    return np.asarray(np.divide(sums[0], sums[1], out=sums[0]))


def network_maps(network: Network, shown: Shown, working: Working) -> Floats:
    """The chances of boundary, depth and foreground, for what is `shown` on the working grid.

    A wall that is seen face on looks like a cell's inside. So of a volume's three sides, the strongest
    boundary and the least depth count, and a voxel is foreground only if it is so from every side.
    """

    def side(normal: int | None) -> Floats:
        return _across_scales(partial(_view, network, shown, working, normal), len(working.coarsenings))

    with step(0, 1, "Finding contours"):
        if len(working.spacing) == 2 or working.diameter < THINNEST * working.spacing[0]:
            return side(None if len(working.spacing) == 2 else 0)
        maps, *others = each(side, range(3))
    for other in others:
        for own, theirs, rule in zip(maps, other, (np.maximum, np.minimum, np.multiply), strict=True):
            rule(own, theirs, out=own)
    return maps
