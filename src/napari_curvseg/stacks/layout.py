"""How an image's axes divide into the frames that the engine segments, and how results go back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Spacing
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame, intensity_limits
from napari_curvseg.engine.margins import imaged_area
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.axes import in_order
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.surface import Read, Surface, find_surface, is_thin_sheet, project

Index = tuple[int, ...]
MOST_ANISOTROPY = 100
MOST_READ = 2**26  # pixels of a stack that are read at once to project it

_surfaces: WeakKeyDictionary[Image, dict[object, Surface]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Layout:
    """An image as a recipe reads it: a frame of `space` axes for each index along the `series` axes."""

    image: Image
    recipe: Recipe

    def size(self, role: str) -> int:
        return int(self.image.data.shape[self.image.axes.index(role)]) if role in self.image.axes else 1

    @property
    def z(self) -> str:
        """How a Z stack is read. Until `resolve` has looked at it, that is in 3D."""
        return "3d" if self.recipe.z == "auto" else self.recipe.z

    @property
    def flat(self) -> bool:
        """Whether a Z stack is projected onto one plane."""
        return self.z in ("projection", "surface") and self.size("Z") > 1

    @property
    def tracked(self) -> bool:
        return self.recipe.track and self.size("T") > 1

    @property
    def axes(self) -> str:
        """The labels' axes."""
        return self.image.axes.replace("C", "")

    @property
    def shape(self) -> tuple[int, ...]:
        """The labels' shape. A projection leaves Z one plane long."""
        return self.lengths(self.axes)

    def lengths(self, roles: Iterable[str]) -> tuple[int, ...]:
        """The labels' lengths along some axes."""
        return tuple(1 if role == "Z" and self.flat else self.size(role) for role in roles)

    @property
    def space(self) -> str:
        return "ZYX" if self.z == "3d" and self.size("Z") > 1 else "YX"

    @property
    def series(self) -> str:
        return "".join(role for role in "TZ" if role in self.axes and role not in self.space)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return tuple(map(self.size, self.space))

    @property
    def indices(self) -> list[Index]:
        """Each frame's place along the series axes."""
        return list(np.ndindex(self.lengths(self.series)))

    @property
    def pixel_size(self) -> float | None:
        return self.image.pixel_size

    @property
    def spacing(self) -> Spacing:
        """A frame's spacing, in pixels along X."""
        voxel = self.image.voxel if self.space == "ZYX" else self.image.stated_voxel
        sizes = np.array(voxel[-len(self.space) :])
        if sizes.max() > MOST_ANISOTROPY * sizes.min():
            raise CurvsegError(
                f"The spacing {self.image.spacing} differs more than {MOST_ANISOTROPY} times between axes;"
                " check its units, or segment plane by plane."
            )
        return tuple((sizes / sizes[-1]).round(6).tolist())

    @property
    def channels(self) -> list[int]:
        """The channels that show the boundaries, then that of the nuclei, if any. Alpha is never one."""
        count, chosen, nuclei = self.size("C"), self.recipe.channel, self.recipe.nuclei_channel
        for channel in (chosen, nuclei):
            if channel is not None and channel >= count:
                raise CurvsegError(f"There is no channel {channel}; the image has {count}, counted from 0.")
        offered = range(min(count, 3) if self.image.rgb else count) if chosen is None else [chosen]
        channels = [channel for channel in offered if channel != nuclei]
        if not channels:
            raise CurvsegError("The nuclei's channel is also the boundaries'; choose two different channels.")
        if self.recipe.boundary == "map" and len(channels) > 1 and not self.image.rgb:
            raise CurvsegError(f"The boundary map has {count} channels, one for each class; choose one.")
        return channels if nuclei is None else [*channels, nuclei]

    @property
    def rgb(self) -> bool:
        return self.image.rgb and len(self.channels) == 3 and self.recipe.nuclei_channel is None

    def _take(self, data: Any, key: tuple[int | slice, ...]) -> Array:
        return np.asarray(data[key])

    def _read(self, data: Any, axes: str, where: dict[str, int | slice], order: str) -> Array:
        key = tuple(where.get(role, slice(None)) for role in axes)
        left = [role for role, part in zip(axes, key, strict=True) if isinstance(part, slice)]
        return self._take(data, key).transpose([left.index(role) for role in order])

    def _where(self, index: Index, window: Sequence[slice]) -> dict[str, int | slice]:
        return dict(zip(self.series, index, strict=True)) | dict(zip(self.space, window, strict=False))

    def pixels(self, index: Index, channels: Sequence[int], window: Sequence[slice] = ()) -> Array:
        """Read some channels of a frame, or of a window on it, with the channels first."""
        if not self.flat:
            data, axes, where = self.image.data, self.image.axes, self._where(index, window)
            return np.stack([self._read(data, axes, where | {"C": c}, self.space) for c in channels])
        stacks, depth = (self._planes(index, channel, window) for channel in channels), self.size("Z")
        if self.z == "projection":
            return np.stack([reduce(np.fmax, map(read, range(depth))) for read in stacks])
        height = self.height(index, window)
        return np.stack([project(read, height, depth) for read in stacks])

    def height(self, index: Index, window: Sequence[slice] = ()) -> Floats:
        """The plane that a projection shows at each pixel: the surface's, or else the brightest."""
        if self.z == "projection":
            read = self._boundaries(index, window)
            brightest = read(0)
            height = np.zeros(brightest.shape, np.float32)
            for z in range(1, self.size("Z")):
                plane = read(z)
                height[plane > brightest], brightest = z, np.fmax(brightest, plane)
            return height
        known, key = _surfaces.setdefault(self.image, {}), (index, tuple(self.channels), self.recipe.sheet)
        if key not in known:
            known[key] = self.surface(index)
        height = known[key].height(*self._pixels_in(window)) + np.float32(self.recipe.surface_offset)
        return np.asarray(height.clip(0, self.size("Z") - 1))

    def surface(self, index: Index) -> Surface:
        """Find the sheet in a projected frame."""
        shape = self.size("Z"), *self.frame_shape
        return find_surface(self._boundaries(index, ()), shape, self.recipe.sheet)

    def shows_thin_sheet(self, index: Index, window: Sequence[slice]) -> bool:
        shape, spacing = (self.size("Z"), *map(len, self._pixels_in(window))), self.image.spacing
        return is_thin_sheet(self._boundaries(index, window), shape, spacing[0] if spacing else None)

    def _pixels_in(self, window: Sequence[slice]) -> list[range]:
        parts = list(window) or [slice(None)] * len(self.space)
        return [range(length)[part] for length, part in zip(self.frame_shape, parts, strict=True)]

    def _planes(self, index: Index, channel: int, window: Sequence[slice]) -> Read:
        """The planes behind a projected frame. They are read at once if they are few, as chunks span them."""
        data, axes, where = self.image.data, self.image.axes, self._where(index, window) | {"C": channel}
        if math.prod(map(len, self._pixels_in(window))) * self.size("Z") > MOST_READ:
            return lambda z: self._read(data, axes, where | {"Z": z}, "YX")
        stack = self._read(data, axes, where | {"Z": slice(None)}, "ZYX")
        return lambda z: stack[z]

    def _boundaries(self, index: Index, window: Sequence[slice]) -> Read:
        """The planes of the channels that show the boundaries, added up."""
        channels = [channel for channel in self.channels if channel != self.recipe.nuclei_channel]
        stacks = [self._planes(index, channel, window) for channel in channels]
        return lambda z: reduce(np.add, (read(z).astype(np.float32) for read in stacks))

    def annotation(self, array: Any, name: str, index: Index, window: Sequence[slice] = ()) -> Array:
        """A frame's part of a mask or the like, shaped like the labels or like one plane or volume."""
        array = array if hasattr(array, "shape") else np.asarray(array)
        count = len(array.shape)
        axes = "".join(role for role in self.axes if role in "TZYX"[-count:] or count >= len(self.axes))
        if count < 2 or tuple(array.shape) != self.lengths(axes):
            raise CurvsegError(
                f"The {name} has shape {tuple(array.shape)}; give it the labels' shape, {self.shape},"
                " or that of one plane."
            )
        order = "".join(role for role in self.space if role in axes)
        part = self._read(array, axes, self._where(index, window), order)
        return np.broadcast_to(part, list(map(len, self._pixels_in(window))))

    def frame(
        self,
        index: Index,
        window: Sequence[slice] = (),
        *,
        mask: Any = None,
        walls: Any = None,
        limits: Any = None,
    ) -> Frame:
        """Read a frame, or a window on it. `limits` are the intensities' own unless given."""
        pixels = self.pixels(index, self.channels, window)
        inside = None if mask is None else self.annotation(mask, "mask", index, window) != 0
        if limits is None:
            imaged = imaged_area(pixels, inside) if self.recipe.margins else inside
            limits = intensity_limits(pixels, imaged, rgb=self.rgb)
        drawn = None if walls is None else self.annotation(walls, "wall image", index, window) != 0
        origin = tuple(part.start for part in self._pixels_in(window))
        return Frame(pixels, limits, self.spacing, self.rgb, self.pixel_size, inside, drawn, origin=origin)

    def assemble(self, frames: Sequence[Array]) -> Array:
        """One array with the labels' axes, from one array for each frame."""
        order = self.series + self.space
        stack = frames[0] if len(frames) == 1 else np.stack(frames)
        return np.asarray(in_order(stack.reshape(self.lengths(order)), order, self.axes))
