"""From positions in the labels to frames and their pixels, and back."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from scipy import ndimage as ndi
from skimage.draw import line_nd

from napari_curvseg.engine.arrays import Array, Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.stacks.layout import Index, Layout

T = TypeVar("T")
Position = Sequence[float]
FURTHEST = 100  # image widths that a line may span


def extent(layout: Layout) -> dict[str, int]:
    """The image's size along each axis of the labels."""
    return {role: layout.size(role) for role in layout.axes}


def check_extent(layout: Layout, made_on: Mapping[str, int]) -> None:
    if list(made_on.items()) != list(extent(layout).items()):
        old, new = (", ".join(f"{r} {n}" for r, n in sizes.items()) for sizes in (made_on, extent(layout)))
        raise CurvsegError(
            f"The corrections were made on an image of size {old}, and this one has {new};"
            " use them with their own image."
        )


def _frame_first(layout: Layout) -> list[int]:
    return [layout.axes.index(role) for role in layout.series + layout.space]


def frame_view(layout: Layout, labels: Array, index: Index) -> Array:
    return np.asarray(labels.transpose(_frame_first(layout))[index])


def in_labels(layout: Layout, values: Sequence[T]) -> tuple[T, ...]:
    """Put one value for each series axis, then one for each axis of a frame, in the labels' order."""
    return tuple(values[(layout.series + layout.space).index(role)] for role in layout.axes)


def window_in_labels(layout: Layout, index: Index, window: Window) -> Window:
    return in_labels(layout, [*(slice(i, i + 1) for i in index), *window])


def rounded(layout: Layout, points: Any) -> Ints:
    """One row of whole numbers for each point."""
    try:
        array = np.array(points, float)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.shape[1:] != (len(layout.axes),) or not len(array) or not (abs(array) < 2**31).all():
        raise CurvsegError(
            f"Give points with one number for each of the labels' axes: {', '.join(layout.axes)}."
        )
    return np.asarray(np.rint(array), int)


def _inside(layout: Layout, points: Ints) -> Mask:
    return np.asarray(((points >= 0) & (points < layout.shape)).all(1))


def by_frame(layout: Layout, points: Any) -> list[tuple[Index, Mask, Ints]]:
    """Each frame that holds some of the points, which they are, and their pixels in it."""
    points = rounded(layout, points)
    if len(outside := points[~_inside(layout, points)]):
        raise CurvsegError(
            f"The point {tuple(outside[0].tolist())} is outside the image; choose one inside it."
        )
    series, pixels = np.split(points[:, _frame_first(layout)], [len(layout.series)], axis=1)
    starts = np.r_[True, np.diff(series, axis=0).any(1)]
    rows = {index: (series == index).all(1) for index in sorted(set(map(tuple, series[starts].tolist())))}
    return [(index, chosen, pixels[chosen]) for index, chosen in rows.items()]


def in_one_frame(layout: Layout, points: Any) -> tuple[Index, Ints]:
    (index, _, pixels), *others = by_frame(layout, points)
    if others:
        raise CurvsegError("The points lie in different frames; choose them within one.")
    return index, pixels


def traced(path: Ints) -> Ints:
    """The pixels of a polyline."""
    lines = [np.transpose(line_nd(a, b, endpoint=True)) for a, b in pairwise(path)]
    return np.concatenate([path[:1], *lines])


def line_through(layout: Layout, path: Any) -> Ints:
    """The points of a polyline that lie in the image."""
    corners = rounded(layout, path)
    points = traced(corners) if np.ptp(corners, axis=0).max() <= FURTHEST * max(layout.shape) else corners[:0]
    if not (inside := _inside(layout, points)).any():
        raise CurvsegError("The line lies outside the image; draw it across the cells.")
    return np.asarray(points[inside])


def path_in_frame(layout: Layout, path: Any) -> tuple[Index, Ints]:
    """The frame of a polyline that runs through the image, and its corners, which may lie outside it."""
    index, _ = in_one_frame(layout, line_through(layout, path))
    return index, rounded(layout, path)[:, _frame_first(layout)[len(index) :]]


def innermost(area: Mask) -> Ints:
    """The pixel that lies deepest inside an area."""
    depth = ndi.distance_transform_edt(np.pad(area, 1))
    return np.asarray(np.subtract(np.unravel_index(depth.argmax(), depth.shape), 1))


def stroke(layout: Layout, where: Any) -> Ints:
    """The points of a mask, or of a tuple of index arrays."""
    if isinstance(where, np.ndarray) and where.dtype == bool and where.shape == layout.shape:
        where = np.nonzero(where)
    if (
        not isinstance(where, tuple)
        or len({np.size(axis) for axis in where} - {1}) > 1
        or not all(map(np.size, where))
    ):
        raise CurvsegError(
            "Give some pixels to paint, as a mask of the labels' shape or a tuple of index arrays."
        )
    return rounded(layout, np.transpose(np.broadcast_arrays(*map(np.ravel, where))))
