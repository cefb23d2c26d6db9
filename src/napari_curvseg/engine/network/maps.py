"""The network's maps of a picture or a volume: block by block, at several scales, and from three sides."""

import itertools
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.layers import DIAMETER, MAPS, STRIDE
from napari_curvseg.engine.network.planes import Bytes, network_input
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.network.runtime import Network
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.parallel import Window, parallel_map, spans
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.smoothing import blur
from napari_curvseg.engine.windows import shape_of, within

BLOCK = 1040  # the network's pixels along a side, at most
HALVED = 320  # a picture with more rows makes at least two blocks, for two cores
STACK = 1 << 17  # pixels of several small planes that go through the network together
HALO, SEEN = 144, 192  # pixels: how far the network sees in its planes, and through them in the picture
STEPS = 4  # working resolutions in an octave
SCALE_RATIO = 2**0.5  # between one scale and the next
SHARPNESS_WIDTH = DIAMETER / 4  # pixels of the finest scale (σ)
FAINT, USUAL_SHARPNESS = 0.01, 0.55  # where the boundaries are fainter than the first, the second holds
FINEST = {2: 0.35, 3: 0.7}  # the network's pixels are never smaller than this share of the frame's
PLANE_STEP = 2  # pixels of the finest scale between the planes of a volume that the network sees
THINNEST = 3  # planes; cells that span fewer are not looked at from the side


def pixel_sizes(diameter: float, scales: int, ndim: int) -> list[float]:
    """For each scale, in the frame's pixels. They lie around that at which the cells are `DIAMETER` wide."""
    wanted = diameter / DIAMETER * SCALE_RATIO ** (np.arange(scales) - (scales - 1) / 2)
    return list(np.maximum(2 ** (np.rint(STEPS * np.log2(wanted)) / STEPS), FINEST[ndim]).tolist())


class Working(NamedTuple):
    """The grid of the maps: the finest scale's, or the frame's if that is coarser.

    Its `spacing`, the `diameter` and the `scales`' pixel sizes are in its own pixels.
    """

    grid: Resampling
    spacing: Spacing
    diameter: float
    scales: list[float]

    @classmethod
    def of(cls, frame: Frame, diameter: float, scales: int) -> "Working":
        sizes = pixel_sizes(diameter, scales, len(frame.shape))
        own = max(sizes[0], 1)
        factors = tuple(max(own / gap, 1) for gap in frame.spacing)
        spacing = tuple(gap * factor / own for gap, factor in zip(frame.spacing, factors, strict=True))
        grid = Resampling(frame.shape, frame.origin or (0,) * len(factors), factors)
        return cls(grid, spacing, diameter / own, [size / own for size in sizes])


def _blocks(count: int, grid: Resampling) -> list[Window]:
    """Blocks of so many planes, which start at multiples of the network's stride."""
    height, width = shape_of(grid.pixels)
    tallest = min(BLOCK, max(height // 2 + STRIDE, HALVED)) if count == 1 else BLOCK
    rows, columns = (
        [slice(STRIDE * p.start, min(STRIDE * p.stop, n)) for p in spans(-(-n // STRIDE), int(most / STRIDE))]
        for n, most in zip(grid.shape, np.multiply((tallest, BLOCK), grid.factors), strict=True)
    )
    return list(itertools.product(spans(count, STACK // (height * width)), rows, columns))


@kernel
def _look_up(table: Floats, found: Bytes, maps: Floats) -> None:
    for k in range(len(maps)):
        for p in range(len(found)):
            maps[k, p] = table[found[p, k]]


def _chances(network: Network, found: Bytes) -> Floats:
    """The maps, channels first."""
    pixels = np.array(found.view(np.uint32), order="C").view(np.uint8).reshape(-1, len(MAPS))
    maps = np.empty((MAPS.size, len(pixels)), np.float32)
    _look_up(1 / (1 + np.exp(-network.logits)), pixels, maps)
    return maps.reshape(-1, *found.shape[:-1])


def _sharpness(boundary: Floats, width: float) -> Floats:
    """How near the boundaries around each pixel of some planes are to clear lines, from 0 to 1."""
    mean, squares = (blur(values, width, (np.inf, 1, 1)) for values in (boundary, boundary * boundary))
    sharpness = (squares + FAINT * USUAL_SHARPNESS) / (mean + FAINT)
    return np.asarray((sharpness**2) ** 2)  # the fourth power lets the sharpest scale prevail


def plane_maps(network: Network, stack: Shown, grids: list[Resampling]) -> Floats:
    """The chances of boundary, depth and foreground in each plane, as the mean over some scales' grids.

    Each scale is turned another way, and counts most where its boundaries are sharpest. Only one block
    at a time exists at a scale's resolution, which may be far finer than the planes'.
    """
    sums = np.zeros((MAPS.size, *stack.channels.shape[1:]), np.float32)
    weights = np.zeros(sums.shape[1:], np.float32) if len(grids) > 1 else None

    def add_scale(scale: int) -> None:
        grid = grids[scale]
        width = SHARPNESS_WIDTH * grids[0].factors[-1] / grid.factors[-1]

        def add(block: Window) -> None:
            (wide, seen), (_, heard), (close, near) = (
                grid.around(block[1:], halo) for halo in (SEEN, HALO, 2 * STRIDE)
            )
            planes = network_input(*stack.part(block[0], *wide).onto(seen))
            found = network(planes[:, *within(heard.pixels, seen.pixels)], scale)
            maps = _chances(network, found[:, *within(near.pixels, heard.pixels)])
            own = within(block[1:], close)
            if weights is None:
                sums[:, *block] = near.back(maps)[:, :, *own]
            else:
                maps *= (weight := _sharpness(maps[MAPS.boundary], width))
                weights[block] += near.back(weight)[:, *own]
                sums[:, *block] += near.back(maps)[:, :, *own]

        parallel_map(add, _blocks(sums.shape[1], grid))

    each(add_scale, range(len(grids)))
    return sums if weights is None else np.asarray(np.divide(sums, weights, out=sums))


def _grids(working: Working, first: int, second: int) -> list[Resampling]:
    """For each scale, in the planes of two axes."""
    pick = itemgetter(first, second)
    shape, origin, spacing = map(pick, (shape_of(working.grid.pixels), working.grid.start, working.spacing))
    return [
        Resampling(shape, origin, tuple(round(size / gap, 6) for gap in spacing)) for size in working.scales
    ]


def _side(network: Network, shown: Shown, working: Working, normal: int) -> Floats:
    """A volume's maps, from some of the planes across one axis."""
    gap = max(PLANE_STEP * working.scales[0] / working.spacing[normal], 1)
    factors = tuple(gap if axis == normal else 1 for axis in range(3))
    planes = Resampling(shown.channels.shape[1:], working.grid.start, factors)
    stack = shown.onto(planes).changed(lambda array: np.moveaxis(array, normal - 3, -3))
    maps = plane_maps(network, stack, _grids(working, *(axis for axis in range(3) if axis != normal)))
    return planes.back(np.moveaxis(maps, 1, normal + 1))


def network_maps(network: Network, frame: Frame, working: Working) -> Floats:
    """The chances of boundary, depth and foreground, on the working grid.

    A wall that is seen face on looks like a cell's inside. So of a volume's three sides, the strongest
    boundary and the least depth count, and a voxel is foreground only if it is so from every side.
    """
    shown = Shown.of(frame).onto(working.grid)
    if len(frame.shape) == 2:
        with step(0, 1, "Finding contours"):
            return plane_maps(network, shown.as_stack(), _grids(working, 0, 1))[:, 0]
    sides = 1 if working.diameter < THINNEST * working.spacing[0] else 3
    with step(0, 1 / sides, "Finding contours"):
        maps = np.ascontiguousarray(_side(network, shown, working, 0))
    for normal in range(1, sides):
        with step(normal / sides, (normal + 1) / sides, "Finding contours"):
            other = _side(network, shown, working, normal)
        for own, theirs, rule in zip(maps, other, (np.maximum, np.minimum, np.multiply), strict=True):
            rule(own, theirs, out=own)
    return maps
