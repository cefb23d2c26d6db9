"""A Labels layer whose outlines leave the wall under them visible."""

from typing import Any

import napari.layers
import numpy as np

from napari_curvseg.engine.arrays import Array, Ints, Mask
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import Window


@kernel
def _draw_borders(labels: Array, width: int, is_marked: Mask, drawn: Array) -> None:
    for y in range(len(labels)):
        row, out = labels[y], drawn[y]
        below = labels[y + width] if y + width < len(labels) else row
        for beside in (below, row[width:]):
            for x in range(len(beside)):
                if row[x] != beside[x]:
                    yields = row[x] == 0 or is_marked[min(max(int(beside[x]), 0), len(is_marked) - 1)]
                    out[x] = beside[x] if yields else row[x]


def outlines(labels: Array, width: int, marked: Ints, solid: Ints) -> Array:
    """A plane's borders, each drawn once and `width` pixels wide, and 0 elsewhere.

    A border takes the label of a `marked` cell beside it, or else of either cell. `solid` cells stay whole.
    """
    labels = np.ascontiguousarray(labels)
    drawn = (
        np.where(np.isin(labels, solid), labels, 0) if len(solid) else np.zeros(labels.shape, labels.dtype)
    )
    is_marked = np.zeros(int(np.max(marked, initial=0)) + 2, bool)
    is_marked.put(marked, True)
    _draw_borders(labels, width, is_marked, drawn)
    return drawn


def prepare_outlines() -> None:
    """Compile or load the kernel, so that the main thread need not."""
    outlines(np.zeros((2, 2), np.int32), 1, Labels.marked, Labels.solid)


class Labels(napari.layers.Labels):  # type: ignore[misc]
    """napari draws a border in both cells, and so twice as wide. It tells a layer's kind by the class's name.

    `stride` is how many pixels share one of the screen, which an outline must span to stay unbroken.
    """

    stride = 1
    marked = solid = np.zeros(0, np.int32)

    def __init__(self, data: Any, *, contour: int = 0, **options: Any) -> None:
        super().__init__(data, **options)
        self.contour = contour

    def _calculate_contour(self, labels: Array, data_slice: Window) -> Array | None:
        if self.contour < 1 or labels.ndim > 2:
            return None
        width = self.contour * self.stride
        wider = tuple(slice(part.start, part.stop + width) for part in data_slice)
        drawn = outlines(labels[wider], width, self.marked, self.solid)
        return drawn[tuple(slice(part.stop - part.start) for part in data_slice)]
