"""The cells that a line, a loop or an eraser's stroke makes, in a frame's coordinates."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage as ndi
from skimage.draw import polygon2mask

from napari_curvseg.edits.frame import EditedFrame, among
from napari_curvseg.edits.pieces import check_size
from napari_curvseg.edits.positions import traced
from napari_curvseg.edits.snapping import REACH, Ground, parts_beside, snapped_loop, snapped_parts
from napari_curvseg.engine.arrays import Array, Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import around, between, corner, shape_of, widened, within

SHORT_BY = 0.3  # diameters by which a line may stop short of a cell's rim
WIDEST_STROKE = 0.4  # diameters; a wider stroke of the eraser means to erase


class _Plane:
    """The plane that some pixels were drawn in, and a window on the frame as a stack of such planes."""

    def __init__(self, pixels: Ints, window: Window) -> None:
        self.window, self.axis = window, flat_axis(pixels)
        self.number = 0 if self.axis is None else int(pixels[0, self.axis] - window[self.axis].start)

    def stack(self, array: Array) -> Array:
        """A view of the window's array, with the planes first."""
        return array[None] if self.axis is None else np.moveaxis(array, self.axis, 0)

    def flat(self, pixels: Ints) -> Ints:
        return np.asarray(np.delete(pixels - corner(self.window), [] if self.axis is None else self.axis, 1))

    def marked(self, pixels: Ints) -> Mask:
        plane, pixels = np.zeros_like(self.stack(np.empty(shape_of(self.window), bool))[0]), self.flat(pixels)
        plane[tuple(pixels[((pixels >= 0) & (pixels < plane.shape)).all(1)].T)] = True
        return np.asarray(plane)

    def ground(self, frame: EditedFrame) -> Ground:
        spacing = [*frame.pieces.spacing]
        spacing.insert(0, 1 if self.axis is None else spacing.pop(self.axis))
        energy = frame.result.energy(frame.index, self.window)[1]
        return Ground(self.stack(energy), tuple(spacing), self.number, frame.result.diameter)


def flat_axis(pixels: Ints) -> int | None:
    """In a volume, the axis along which drawn pixels do not spread."""
    if pixels.shape[1] == 2:
        return None
    if np.ptp(pixels, axis=0).all():
        raise CurvsegError("The line runs through several planes; draw it in one, in the 2D view.")
    return int(np.ptp(pixels, axis=0).argmin())


def lengthened(line: Ints, frame: EditedFrame) -> Ints:
    """A line's pixels, continued a little beyond each end."""
    length = SHORT_BY * frame.result.diameter
    back, ends = min(int(length) + 1, len(line) - 1), []
    for end, before in (line[0], line[back]), (line[-1], line[-1 - back]):
        heading = (end - before) / max(float(np.linalg.norm((end - before) * frame.pieces.spacing)), 1)
        ends.append(traced(np.array([end, np.rint(end + length * heading)], int)))
    return np.concatenate([line, *ends])


def is_thin(stroke: Ints, frame: EditedFrame) -> bool:
    """Whether a stroke is a line in one plane."""
    if stroke.shape[1] > 2 and np.ptp(stroke, axis=0).all():
        return False
    marked = _Plane(stroke, check_size(between(stroke.min(0), stroke.max(0) + 1))).marked(stroke)
    return bool(
        2 * ndi.distance_transform_edt(np.pad(marked, 1)).max() <= WIDEST_STROKE * frame.result.diameter
    )


def cut_cells(
    frame: EditedFrame, drawn: Ints, line: Ints, fresh: Iterator[int]
) -> tuple[Window, Ints] | None:
    """A patch with the parts of each cell that a `line` crosses; None if there is none.

    Only cells under the pixels that were `drawn` count, and the patch's window holds those.
    """
    drawn = drawn[((drawn >= 0) & (drawn < frame.pieces.graph.shape)).all(1)]
    cuts = []
    for number in np.setdiff1d(frame.ids[frame.pieces.at(drawn)], 0).tolist():
        window, cell = frame.cut_out(among(frame.ids, [number]))
        plane = _Plane(line, window)
        marked, found = plane.marked(line), np.zeros(cell.shape, np.int32)
        if (parts := parts_beside(marked, plane.stack(cell)[plane.number])) is not None:
            plane.stack(found)[:] = snapped_parts(plane.ground(frame), marked, parts, plane.stack(cell))
            largest = np.bincount(found[cell]).argmax()
            ids = [0, *(number if part == largest else next(fresh) for part in range(1, parts.max() + 1))]
            cuts.append((window, np.take(ids, found)))
    if not cuts:
        return None
    whole = check_size(around(between(drawn.min(0), drawn.max(0) + 1), *(window for window, _ in cuts)))
    patch = np.zeros(shape_of(whole), np.int32)
    for window, ids_there in cuts:
        patch[within(window, whole)] += ids_there
    return whole, patch


def enclosed(frame: EditedFrame, outline: Ints) -> tuple[Window, Mask]:
    """The object in a loop, which need not be closed."""
    shape, spacing = frame.pieces.graph.shape, np.array(frame.pieces.spacing)
    margins = np.full(len(shape), REACH * frame.result.diameter + 2) / spacing
    if (axis := flat_axis(outline)) is not None:
        margins[axis] += (np.ptp(outline, axis=0) * spacing).max() / spacing[axis]
    low, high = (end.clip(0, np.subtract(shape, 1)) for end in (outline.min(0), outline.max(0)))
    plane = _Plane(outline, check_size(widened(between(low, high + 1), margins, shape)))
    cell = np.zeros(shape_of(plane.window), bool)
    inside = polygon2mask(plane.stack(cell).shape[1:], plane.flat(outline))
    if inside.all() or not ndi.binary_erosion(inside).any():
        raise CurvsegError("The loop holds no cell; draw it around one, inside the image.")
    plane.stack(cell)[:] = snapped_loop(plane.ground(frame), inside)
    return plane.window, cell
