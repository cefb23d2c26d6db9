"""The working resolution: no finer than the objects' diameter needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Mask, Spacing
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs, quietly, slabs
from napari_curvseg.engine.smoothing import blur, enlarge, shrink


class Grid(NamedTuple):
    """Pixels that each stand for a block of `factors` in an array of `shape`.

    `diameter` and `spacing` are in the grid's own pixels along X. The factors are powers of two, so that
    tiles share them.
    """

    shape: tuple[int, ...]
    factors: tuple[int, ...]
    diameter: float
    spacing: Spacing

    @classmethod
    def over(cls, shape: tuple[int, ...], diameter: float, spacing: Spacing, least: float) -> "Grid":
        """Halve each axis while objects stay at `least` so many pixels wide."""
        factors = tuple(2 ** max(int(np.log2(diameter / step / least)), 0) for step in spacing)
        steps = tuple(step * factor / factors[-1] for step, factor in zip(spacing, factors, strict=True))
        return cls(shape, factors, diameter / factors[-1], steps)

    @classmethod
    def of(cls, frame: Frame, diameter: float, least: float) -> "Grid":
        """The grid over a frame, for objects of this diameter in pixels."""
        return cls.over(frame.shape, diameter, frame.spacing, least)

    @property
    def counts(self) -> tuple[int, ...]:
        """The grid's own shape."""
        return tuple(-(-length // factor) for length, factor in zip(self.shape, self.factors, strict=True))

    def coarser(self, least: float) -> "Grid":
        """A grid over this one's pixels."""
        return Grid.over(self.counts, self.diameter, self.spacing, least)

    def window(self, diameters: float) -> list[int]:
        """The odd sides of a box about so many diameters wide."""
        return [2 * int(diameters * self.diameter / step / 2) + 1 for step in self.spacing]

    def blur(self, array: Floats, diameters: float) -> Floats:
        return blur(array, diameters * self.diameter, self.spacing)

    def shrink(self, array: Floats) -> Floats:
        return shrink(array, self.factors)

    def sampled(self, formula: Callable[..., Floats], *arrays: Floats) -> Floats:
        """`shrink` of a formula of the arrays, judged by every second pixel along each shrunk axis."""
        grid = tuple(slice(None, None, min(factor, 2)) for factor in self.factors)
        return shrink(by_slabs(formula, *(a[grid] for a in arrays)), [-(-f // 2) for f in self.factors])

    def any(self, mask: Mask) -> Mask:
        return self.shrink(mask.astype(np.float32)) > 0

    def strongest(self, values: Floats, tags: Array) -> tuple[Floats, Array]:
        """Each block's greatest value, and the tag that goes with it."""
        if max(self.factors) == 1:
            return values, tags
        best, tag = np.full(self.counts, -np.inf, values.dtype), np.zeros(self.counts, tags.dtype)

        def fill(rows: slice) -> None:
            slab = slice(rows.start * self.factors[0], rows.stop * self.factors[0])
            for corner in np.ndindex(self.factors):
                window = tuple(map(slice, corner, self.shape, self.factors))
                offered = np.ascontiguousarray(values[slab][window])
                part = tuple(map(slice, offered.shape))
                np.copyto(tag[rows][part], tags[slab][window], where=offered > best[rows][part])
                np.maximum(best[rows][part], offered, out=best[rows][part])

        quietly(fill, slabs(self.counts))
        return best, tag

    def enlarge(self, array: Floats) -> Floats:
        return enlarge(array, self.factors, self.shape)

    def repeat(self, array: Array) -> Array:
        """Enlarge without mixing values."""
        for axis, factor in enumerate(self.factors):
            array = array.repeat(factor, axis) if factor > 1 else array
        return array[tuple(map(slice, self.shape))]

    def local_mean(self, array: Floats, diameters: float) -> Floats:
        """A wide blur, made quick on a coarser grid."""
        coarse = self.coarser(1.5 / diameters)
        return coarse.enlarge(coarse.blur(coarse.shrink(array), diameters))


def with_valid(foreground: Mask | None, frame: Frame) -> Mask | None:
    """The foreground less the masked and NaN pixels; None if that is every pixel."""
    if foreground is None or frame.valid is None:
        return frame.valid if foreground is None else foreground
    return foreground & frame.valid
