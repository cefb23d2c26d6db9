"""Resampling between a frame and the resolution at which the network sees it."""

from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.engine.network.layers import STRIDE
from napari_curvseg.engine.smoothing import Mixture, spline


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

    def _centres(self, axis: int) -> Floats:
        """The new pixels along an axis, in the window's coordinates."""
        factor, origin, first = self.factors[axis], self.origin[axis], self.start[axis]
        last = max(round((origin + self.shape[axis]) / factor), first + 1)
        return np.asarray((np.arange(first, last) + 0.5) * factor - 0.5 - origin)

    def _places(self, axis: int) -> Floats:
        """The window's pixels along an axis, in the new coordinates."""
        return np.asarray((np.arange(self.shape[axis]) - self._centres(axis)[0]) / self.factors[axis])

    @property
    def _axes(self) -> list[int]:
        """The axes that change, those that shrink most coming first."""
        changed = [k for k, factor in enumerate(self.factors) if factor != 1 or self.origin[k] % STRIDE]
        return sorted(changed, key=lambda axis: -self.factors[axis])

    def onto(self, array: Floats) -> Floats:
        for axis in self._axes:
            centres, width = self._centres(axis)[:, None], max(self.factors[axis], 1)
            sources = np.floor(centres) + np.arange(1 - (reach := int(np.ceil(2 * width))), reach + 1)
            array = Mixture.of(self.shape[axis], sources, _cubic(abs(sources - centres) / width)).along(
                axis, array
            )
        return array

    def back(self, array: Floats) -> Floats:
        for axis in reversed(self._axes):
            places = self._places(axis)
            if self.factors[axis] == 1:
                array = array.take(np.rint(places).astype(int), axis, mode="clip")
            else:
                array = spline(array.shape[axis], places).along(axis, array)
        return array

    def nearest(self, array: Array) -> Array:
        """`back`, without mixing values."""
        for axis in reversed(self._axes):
            array = array.take(np.rint(self._places(axis)).astype(int), axis, mode="clip")
        return array
