"""Boxes within a frame."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.parallel import Window

Point = tuple[int, ...]


def between(low: Iterable[int], high: Iterable[int]) -> Window:
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def corner(window: Window) -> Ints:
    return np.array([part.start for part in window])


def around(*windows: Window) -> Window:
    """The smallest window that holds all of these."""
    axes = zip(*windows, strict=True)
    return tuple(slice(min(p.start for p in parts), max(p.stop for p in parts)) for parts in axes)


def widened(window: Window, margin: ArrayLike, shape: Sequence[int]) -> Window:
    """The window with one margin, or with one for each axis, as far as the array reaches."""
    margins = np.broadcast_to(margin, len(shape)).astype(int).tolist()
    return tuple(
        slice(max(part.start - more, 0), min(part.stop + more, length))
        for part, more, length in zip(window, margins, shape, strict=True)
    )


def middle(shape: Sequence[int], sides: ArrayLike) -> Window:
    """The central window of at most these sides."""
    size = np.minimum(shape, sides)
    return between((shape - size) // 2, (shape + size) // 2)


def overlap(first: Window, second: Window) -> Window | None:
    common = tuple(
        slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    )
    return common if all(part.start < part.stop for part in common) else None


def within(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in an array that was cut out by `outer`."""
    return tuple(slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(len(range(part.start, part.stop, part.step or 1)) for part in window)


def spelt_out(window: Window, shape: Sequence[int]) -> Window:
    """The window with a start, a stop and a step for every axis."""
    parts = [*window, *[slice(None)] * (len(shape) - len(window))]
    return tuple(slice(*part.indices(length)) for part, length in zip(parts, shape, strict=True))


def sampled(window: Window, box: Window) -> tuple[Window, Window] | None:
    """Where the pixels that a window with steps takes from a box lie in the box, and in what is taken."""
    in_box, in_window = [], []
    for part, side in zip(window, box, strict=True):
        first = len(range(part.start, side.start, part.step))
        last = len(range(part.start, min(side.stop, part.stop), part.step))
        if first >= last:
            return None
        start = part.start + first * part.step - side.start
        in_box.append(slice(start, start + (last - first - 1) * part.step + 1, part.step))
        in_window.append(slice(first, last))
    return tuple(in_box), tuple(in_window)


def tiled(shape: Sequence[int], size: Sequence[int]) -> list[Window]:
    """Windows of one size that cover an array, row by row. The last along each axis may be smaller."""
    spans = (
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, size, strict=True)
    )
    return list(itertools.product(*spans))
