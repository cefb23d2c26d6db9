"""Where to cut a frame into tiles, and whether the work fits in memory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.resources import cores, free_memory
from napari_curvseg.engine.windows import tiled
from napari_curvseg.stacks.layout import Layout

TileSize = int | Sequence[int] | None

CONTEXT = {2: 3.0, 3: 1.2}  # diameters of halo for the local fits and the merges; in 3D it is dear
NETWORK_CONTEXT = {2: 7.0, 3: 1.0}  # likewise; in 2D, enough for the network to round as it does in the whole
WINDOW = {2: 3840**2, 3: 300**3}  # pixels of a tile with its halo, where the diameter allows
CHUNK_SIDE = {2: 1024, 3: 128}  # of the compressed parts of a tile, one of which an edit has to unpack
SMALLEST_TILE = 8
WORKING_MEMORY = 2e9  # bytes for the tiles that one machine has in hand, unless one tile needs more
FINEST_UP_TO = 2**27  # pixels; beyond them, the merges below FLOOR are made for good
FLOOR = 0.2
DRAWN_A_PIXEL = 6  # bytes that must be free for the labels to be a NumPy array
KEPT_A_NODE, STITCHED_A_NODE = 70, 250  # bytes for a node with its borders: in a result, and while stitching


@dataclass(frozen=True)
class Tiling:
    """A frame of `shape` cut into cores of `size`. Each is segmented within a window, `halo` wider.

    Windows start at multiples of `grid`, where the engine's own grids repeat. Levels below `floor` are
    not kept, and `lazy` labels are not drawn until they are needed.
    """

    shape: tuple[int, ...]
    size: tuple[int, ...]
    halo: tuple[int, ...]
    grid: tuple[int, ...]
    floor: float = 0
    lazy: bool = False

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(-(-length // size) for length, size in zip(self.shape, self.size, strict=True))

    @property
    def whole(self) -> bool:
        return self.size == self.shape

    @property
    def cores(self) -> list[Window]:
        return tiled(self.shape, self.size)

    @property
    def chunk(self) -> tuple[int, ...]:
        """The size in which the result's images are compressed. No chunk spans two tiles."""
        size, sides = np.array(self.size), self._chunk_sides
        return tuple(np.where((size % sides == 0) | (size == self.shape), sides, size).tolist())

    @property
    def _chunk_sides(self) -> Ints:
        return np.ceil(self.size / np.ceil(np.divide(self.size, CHUNK_SIDE[len(self.size)]))).astype(int)

    def in_whole_chunks(self) -> "Tiling":
        """With cores that are up to a few pixels larger, so that chunks divide them."""
        size = np.minimum(-(-np.array(self.size) // self._chunk_sides) * self._chunk_sides, self.shape)
        return replace(self, size=tuple(size.tolist()))

    def window(self, core: Window) -> Window:
        return tuple(
            slice(max(part.start - halo, 0) // grid * grid, min(part.stop + halo, length))
            for part, halo, grid, length in zip(core, self.halo, self.grid, self.shape, strict=True)
        )

    @property
    def pixels(self) -> int:
        """No window has more."""
        sides = np.add(self.size, np.minimum(np.subtract(self.counts, 1), 2) * self.halo) + self.grid
        return math.prod(np.minimum(sides, self.shape).tolist())


def working_memory(layout: Layout, pixels: int) -> float:
    """About the most bytes that the stages hold at once for so many pixels."""
    own = len(layout.channels) * layout.image.data.dtype.itemsize
    return float(pixels * (layout.recipe.demands.bytes_per_pixel + own))


def require(memory: float, work: str, remedy: str) -> None:
    """Refuse work before it starts."""
    if memory > (free := free_memory()):
        raise CurvsegError(
            f"{work} needs about {memory / 1e9:,.1f} GB of memory,"
            f" and {free / 1e9:,.1f} GB is free; {remedy}."
        )


def at_once(layout: Layout, tiling: Tiling) -> int:
    """How many tiles this machine should have in hand."""
    room = min(WORKING_MEMORY, free_memory() / 2) // working_memory(layout, tiling.pixels)
    return int(np.clip(room, 1, cores()))


def untiled(layout: Layout) -> Tiling:
    recipe, shape = Recipe(**layout.recipe.in_effect), layout.frame_shape  # no hidden value has a say
    diameters = recipe.diameter_in_pixels(layout.pixel_size) / np.array(layout.spacing)
    reach = max(recipe.gap + 2 * recipe.contrast_window + CONTEXT[len(shape)], 0.7 * recipe.empty_width)
    if recipe.applies("taught"):
        reach = max(
            NETWORK_CONTEXT[len(shape)], reach if recipe.applies("contrast_window") else 2 * recipe.gap
        )
    elif recipe.applies("palette_width") and len(shape) == 2:
        reach += recipe.palette_width
    halo = np.ceil(reach * diameters + recipe.radius + 8)
    period = max(recipe.fragment_size, recipe.contrast_window / 3, 1 / 3)
    grid = 2 ** np.ceil(np.log2(np.maximum(period * diameters, 2)))
    grid = np.maximum(grid, 64) if len(shape) == 2 else grid
    lazy = not isinstance(layout.image.data, np.ndarray)
    return Tiling(shape, shape, tuple(map(int, halo)), tuple(map(int, grid)), lazy=lazy)


def _divided(tiling: Tiling, pixels: float, halos: float) -> Tiling:
    """Cut until a window has at most so many pixels, or a core would be narrower than so many halos."""
    while tiling.pixels > pixels:
        sizes = -(-np.array(tiling.shape) // np.add(tiling.counts, 1))
        axis = int(np.argmax(sizes / tiling.halo))
        if sizes[axis] < halos * tiling.halo[axis]:
            break
        size = min(int(sizes[axis]), tiling.size[axis] - 1)
        tiling = replace(tiling, size=(*tiling.size[:axis], size, *tiling.size[axis + 1 :]))
    return tiling


def _checked(tile: Any, space: str) -> tuple[int, ...]:
    sizes = list(tile) if isinstance(tile, Iterable) else [tile] * len(space)
    if len(sizes) != len(space) or not all(
        isinstance(n, int | np.integer) and n >= SMALLEST_TILE for n in sizes
    ):
        raise CurvsegError(
            f"The tile size is {tile!r}; give a whole number of pixels, at least {SMALLEST_TILE},"
            f" or one for each of {', '.join(space)}."
        )
    return tuple(map(int, sizes))


def _cut(layout: Layout, tile: TileSize, free: int) -> Tiling:
    tiling, recipe = untiled(layout), layout.recipe
    if tile is not None:
        tiling = replace(tiling, size=tuple(map(min, _checked(tile, layout.space), tiling.shape)))
    work = working_memory(layout, tiling.pixels)
    if not recipe.demands.tiles:
        remedy = "crop or shrink the image, or choose a preset for cells"
        if not tiling.whole:
            raise CurvsegError(f"This {recipe.preset} recipe cannot be tiled; give no tile size, {remedy}.")
        require(work, f"This {recipe.preset} recipe cannot be tiled, and a whole frame", remedy)
    elif tile is not None:
        require(work, "One tile with its margin", "give a smaller tile size, or none")
    elif tiling.lazy or work > free:
        tiling = _divided(tiling, WINDOW[len(layout.space)], 3)
        tiling = _divided(tiling, free / 2 / working_memory(layout, 1), 1).in_whole_chunks()
        remedy = "shrink the image" + ", or segment plane by plane" * (len(layout.space) > 2)
        require(working_memory(layout, tiling.pixels), "With objects this wide, even one tile", remedy)
    return tiling


def plan(layout: Layout, tile: TileSize = None) -> Tiling:
    """The tiles for a resolved recipe. An array in memory stays whole if it can. Refuses what cannot fit."""
    recipe, pixels, free = layout.recipe, math.prod(layout.shape), free_memory()
    recipe.check_frame(layout.frame_shape)
    tiling = _cut(layout, tile, free)
    if tiling.lazy or tile is not None or not tiling.whole or DRAWN_A_PIXEL * pixels > free:
        floor = min(FLOOR, recipe.level) if pixels > FINEST_UP_TO and recipe.demands.tiles else 0
        tiling = replace(tiling, floor=floor, lazy=True)
    if not tiling.whole or len(layout.indices) > 1:
        require(_hierarchy_memory(layout, tiling), "This image's hierarchy", "segment it in parts")
    return tiling


def _hierarchy_memory(layout: Layout, tiling: Tiling) -> float:
    """About the bytes of all compressed tiles and forests, and of stitching one frame."""
    diameter = layout.recipe.diameter_in_pixels(layout.pixel_size)
    cell = max(diameter ** len(tiling.shape) / math.prod(layout.spacing), 1)
    nodes = min((5 if tiling.floor >= FLOOR else 40) / cell, 1 / 20)
    packed = 0.3 if tiling.floor >= FLOOR else 0.5
    return (
        math.prod(layout.shape) * (packed + KEPT_A_NODE * nodes)
        + math.prod(tiling.shape) * STITCHED_A_NODE * nodes
    )


def require_stages(layout: Layout) -> None:
    """Refuse an image whose stages cannot all be kept in memory."""
    layout.recipe.check_frame(layout.frame_shape)
    frame, pixels = math.prod(layout.frame_shape), math.prod(layout.shape)
    require(
        working_memory(layout, frame) + working_memory(layout, pixels - frame) / 3,
        "Keeping this image's stages",
        "look at the stages of a crop or of one frame, and segment the whole in one go, which works in tiles",
    )
