"""Make a correction again in the frames that follow it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from napari_curvseg.edits.edit import ERASED, Edit
from napari_curvseg.edits.frame import among
from napari_curvseg.edits.positions import in_labels, innermost
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.windows import between, corner
from napari_curvseg.stacks.layout import Index

if TYPE_CHECKING:
    from napari_curvseg.edits.corrections import Corrections
    from napari_curvseg.tracking.tracks import Tracks

MAJORITY = 0.5  # the share of one cell that must lie in another to count as within it
LEAST_OVERLAP = 0.5  # Dice's, below which a cell is lost and carrying ends
AGREED = 3  # frames in a row that need no correction, after which carrying ends


class _Shape(NamedTuple):
    """A corrected cell's pixels in a frame, and one that lies deep inside it."""

    pixels: Ints
    heart: Ints

    @classmethod
    def of(cls, inside: Mask, start: Ints) -> "_Shape":
        return cls(np.argwhere(inside) + start, innermost(inside) + start)


class _Frame:
    """The questions and actions of carrying, in one frame."""

    def __init__(self, corrections: "Corrections", index: Index) -> None:
        self.corrections, self.index = corrections, index

    def point(self, pixel: Ints) -> tuple[int, ...]:
        return in_labels(self.corrections.result.layout, [*self.index, *pixel.tolist()])

    def ids(self, pixels: Ints) -> Ints:
        start = pixels.min(0)
        labels = self.corrections.own_labels(self.index).draw(between(start, pixels.max(0) + 1))
        return np.asarray(labels[tuple((pixels - start).T)])

    def shape(self, number: int) -> _Shape:
        frame = self.corrections.frame(self.index)
        window, inside = frame.cut_out(among(frame.ids, [number]))
        return _Shape.of(inside, corner(window))

    def host(self, shape: _Shape) -> int:
        """The cell, or 0, that has most of a shape; -1 if none has more than half."""
        ids, counts = np.unique(self.ids(shape.pixels), return_counts=True)
        return int(ids[counts.argmax()]) if counts.max() > MAJORITY * len(shape.pixels) else -1

    def guests(self, shape: _Shape) -> list[_Shape]:
        """The cells that lie mostly in a shape."""
        ids, counts = np.unique(self.ids(shape.pixels), return_counts=True)
        cells = [(self.shape(number), count) for number, count in zip(ids, counts, strict=True) if number]
        return [cell for cell, count in cells if count > MAJORITY * len(cell.pixels)]

    def within(self, shape: _Shape, number: int) -> Ints:
        """The pixel of a shape that is nearest to its heart, of those in one cell."""
        pixels = shape.pixels[self.ids(shape.pixels) == number]
        return np.asarray(pixels[((pixels - shape.heart) ** 2).sum(1).argmin()])

    def erase(self, shapes: list[_Shape]) -> list[_Shape]:
        """Delete what lies in the shapes, and return where to look in the next frame."""
        cells = [cell for shape in shapes for cell in self.guests(shape)]
        for cell in cells:
            self.corrections.delete(self.point(cell.heart))
        return cells or shapes

    def restore(self, shapes: list[_Shape], painted: bool) -> list[_Shape]:
        """Make one cell of each shape. Returns those cells, or none if one of them is lost."""
        for number, shape in enumerate(shapes):
            for other in shapes[:number]:
                if (host := self.host(shape)) > 0 and host == self.host(other):
                    self.corrections.part(*(self.point(self.within(one, host)) for one in (shape, other)))
        cells = []
        for shape in shapes:
            if len(guests := self.guests(shape)) > 1:
                self.corrections.merge(*(self.point(cell.heart) for cell in guests))
            elif painted and self.host(shape) == 0:
                free = shape.pixels[self.ids(shape.pixels) == 0]
                where = in_labels(self.corrections.result.layout, [*self.index, *free.T])
                unused = max(next(self.corrections._fresh), self.corrections.tracks.graph.track.max() + 1)
                self.corrections.paint(where, unused)
            if (host := self.host(shape)) <= 0:
                return []
            cells.append(self.shape(host))
            shared = (self.ids(shape.pixels) == host).sum()
            if 2 * shared < LEAST_OVERLAP * (len(shape.pixels) + len(cells[-1].pixels)):
                return []
        return cells


def _moved(
    tracks: "Tracks", extent: tuple[int, ...], shapes: list[_Shape], time: int
) -> tuple[list[_Shape], int] | None:
    """The shapes in the next usable frame, unless one of them leaves the view or the movie ends."""
    moved = []
    found = tracks.moved(np.array([shape.heart for shape in shapes]), time)
    if found is None:
        return None
    for shape, heart in zip(shapes, np.rint(found[0]).astype(int), strict=True):
        pixels = shape.pixels + heart - shape.heart
        pixels = pixels[((pixels >= 0) & (pixels < extent)).all(1)]
        if len(pixels) <= MAJORITY * len(shape.pixels):
            return None
        moved.append(_Shape(pixels, heart))
    return moved, found[1]


def carry(corrections: "Corrections", tracks: "Tracks", edit: Edit, until: int) -> None:
    """Correct the frames after an edit's, up to `until`, as it did."""
    erases, start = edit.kind == "delete", np.array(edit.corner)
    extent = corrections.result.layout.frame_shape
    marks = [edit.patch == number for number in ([ERASED] if erases else edit.cells)]
    shapes, time, agreed = [_Shape.of(inside, start) for inside in marks if inside.any()], edit.frame[0], 0
    while (
        shapes and agreed < AGREED and (found := _moved(tracks, extent, shapes, time)) and found[1] <= until
    ):
        (shapes, time), before = found, len(corrections.edits)
        report((time - edit.frame[0]) / (until - edit.frame[0]), "Carrying the correction")
        frame = _Frame(corrections, (time, *edit.frame[1:]))
        shapes = frame.erase(shapes) if erases else frame.restore(shapes, edit.kind == "paint")
        agreed = agreed + 1 if len(corrections.edits) == before else 0
