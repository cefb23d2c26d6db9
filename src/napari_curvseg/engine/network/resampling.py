"""Resampling between a frame and the resolution at which the network sees it."""

import math
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.engine.network.layers import STRIDE
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.smoothing import Mixture, spline
from napari_curvseg.engine.windows import corner, shape_of, widened


def _cubic(distance: Floats) -> Floats:
    """Keys's kernel, which keeps thin lines sharp."""
    near, far = (1.5 * distance - 2.5) * distance**2 + 1, -0.5 * (distance - 1) * (distance - 2) ** 2
    return np.asarray(np.where(distance < 1, near, far * (distance < 2)))


class Resampling(NamedTuple):
    """Pixels that are `factors` times as wide as those of a window, of `shape`, that starts at `origin`.

    They are counted from the whole frame's corner, in steps of the network's stride, so that tiles agree.
    """

    shape: tuple[int, ...]
    origin: tuple[int, ...]
    factors: tuple[float, ...]

    @property
    def start(self) -> tuple[int, ...]:
        """The origin of the new pixels."""
        return tuple(int(o / f) // STRIDE * STRIDE for o, f in zip(self.origin, self.factors, strict=True))

    @property
    def pixels(self) -> Window:
        """The new pixels, counted from the whole frame's corner."""
        ends = (round((o + n) / f) for o, n, f in zip(self.origin, self.shape, self.factors, strict=True))
        return tuple(slice(first, max(end, first + 1)) for first, end in zip(self.start, ends, strict=True))

    def around(self, window: Window, halo: int) -> tuple[Window, "Resampling"]:
        """A part of the window that is widened by so many new pixels, and the same resampling of it alone."""
        wide = widened(window, [math.ceil(halo * factor) for factor in self.factors], self.shape)
        return wide, Resampling(shape_of(wide), tuple((corner(wide) + self.origin).tolist()), self.factors)

    def _centres(self, axis: int) -> Floats:
        """The new pixels along an axis, in the window's coordinates."""
        return np.asarray((np.r_[self.pixels[axis]] + 0.5) * self.factors[axis] - 0.5 - self.origin[axis])

    def _places(self, axis: int) -> Floats:
        """The window's pixels along an axis, in the new coordinates."""
        return np.asarray((np.arange(self.shape[axis]) - self._centres(axis)[0]) / self.factors[axis])

    @property
    def _axes(self) -> list[int]:
        """The axes that change, counted from the end, those that shrink most coming first."""
        changed = [k for k in range(-len(self.shape), 0) if self.factors[k] != 1 or self.origin[k] % STRIDE]
        return sorted(changed, key=lambda axis: -self.factors[axis])

    def onto(self, array: Floats) -> Floats:
        """Any further axes of the array come first, and stay as they are."""
        for axis in self._axes:
            centres, width = self._centres(axis)[:, None], max(self.factors[axis], 1)
            sources = np.floor(centres) + np.arange(1 - (reach := int(np.ceil(2 * width))), reach + 1)
            mixture = Mixture.of(self.shape[axis], sources, _cubic(abs(sources - centres) / width))
            array = mixture.along(array.ndim + axis, array)
        return array

    def back(self, array: Floats) -> Floats:
        for axis in reversed(self._axes):
            places = self._places(axis)
            if self.factors[axis] == 1:
                array = array.take(np.rint(places).astype(int), axis, mode="clip")
            else:
                array = spline(array.shape[axis], places).along(array.ndim + axis, array)
        return array

    def nearest(self, array: Array) -> Array:
        """`back`, without mixing values."""
        for axis in reversed(self._axes):
            array = array.take(np.rint(self._places(axis)).astype(int), axis, mode="clip")
        return array
