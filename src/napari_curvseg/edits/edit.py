"""One correction, in image coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import Point, between, overlap, within
from napari_curvseg.stacks.layout import Index, Layout

Kind = Literal[
    "merge", "split", "part", "delete", "paint", "keep", "release", "dismiss", "link", "unlink", "divide"
]
TRACK_KINDS = ("unlink", "link", "divide")  # by their number of points
ERASED, RELEASED = -1, -2


@dataclass(frozen=True, eq=False)
class Edit:
    """What the user did at `points`, and the pixels that it pins.

    `patch` lies at `corner` in the frame at `frame`. It holds a cell's id, ERASED for background,
    RELEASED for pixels handed back to the automatic result, and 0 where it has no say. `cells` are the
    ids that the user meant to put right; a brush also pins the cells that it cuts into. `z` is how the
    result read a Z stack. An edit that is `joined` to the one before is undone and redone with it.
    """

    kind: Kind
    points: tuple[Point, ...]
    z: str
    frame: Index
    corner: Point
    patch: Ints
    cells: tuple[int, ...]
    joined: bool = False

    @cached_property
    def window(self) -> Window:
        return between(self.corner, np.add(self.corner, self.patch.shape))

    @cached_property
    def ids(self) -> list[int]:
        """Every id in the patch."""
        return [int(value) for value in np.unique(self.patch[self.patch > 0])]


def z_reading(layout: Layout) -> str:
    """Edits hold only under the reading of Z that they were made in."""
    return layout.z if layout.size("Z") > 1 else "planes"


def pins_in(edits: Iterable[Edit], window: Window) -> Ints:
    """Lay a frame's patches over each other, the later on top. Pixels that none pins are 0."""
    pins = np.zeros([part.stop - part.start for part in window], np.int32)
    for edit in edits:
        if common := overlap(edit.window, window):
            patch = edit.patch[within(common, edit.window)]
            np.copyto(pins[within(common, window)], np.where(patch == RELEASED, 0, patch), where=patch != 0)
    return pins
