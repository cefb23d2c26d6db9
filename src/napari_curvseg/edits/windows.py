"""Boxes within a frame."""

from collections.abc import Iterable

import numpy as np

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


def overlap(first: Window, second: Window) -> Window | None:
    common = tuple(
        slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    )
    return common if all(part.start < part.stop for part in common) else None


def within(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in an array that was cut out by `outer`."""
    return tuple(slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))
