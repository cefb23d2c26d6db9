"""A Labels layer whose outlines leave the wall under them visible."""

from typing import Any

import napari.layers
import numpy as np

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.parallel import Window


def outlines(labels: Array, width: int, marked: Ints, solid: Ints) -> Array:
    """A plane's borders, each drawn once and `width` pixels wide, and 0 elsewhere.

    A border takes the label of a `marked` cell beside it, or else of either cell. `solid` cells stay whole.
    """
    drawn = np.where(np.isin(labels, solid), labels, 0) if len(solid) else np.zeros_like(labels)
    flat, is_marked = labels.ravel(), np.zeros(int(np.max(marked, initial=0)) + 2, bool)
    is_marked.put(marked, True)
    for here, there, shift in (
        (np.s_[:-width], np.s_[width:], width * labels.shape[1]),
        (np.s_[:, :-width], np.s_[:, width:], width),
    ):
        differs = np.zeros(labels.shape, bool)
        differs[here] = labels[here] != labels[there]
        border = np.flatnonzero(differs)
        own, other = flat.take(border), flat[shift:].take(border)
        drawn.put(border, np.where((own == 0) | is_marked.take(other, mode="clip"), other, own))
    return drawn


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
