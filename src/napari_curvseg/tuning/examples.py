"""Windows around the labelled objects, few and small enough to segment dozens of times."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame, intensity_limits, sampling_stride
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.tuning.scores import match_counts, overlaps

MOST_PIXELS = 1 << 20  # in all windows; labelled objects beyond them are not used
MOST_WINDOWS = 12
CONTEXT = {2: 2.5, 3: 0.7}  # diameters around the objects


class Example:
    """A window's pixels and labels, with the stages that the last recipe gave."""

    def __init__(self, frame: Frame, labels: Ints) -> None:
        self.frame, self.labels, self.count = frame, labels, int(labels.max())
        self._edges: Edges | None = None
        self._affinity: Affinity | None = None

    def counts(self, recipe: Recipe, levels: Sequence[float]) -> Floats:
        """One row of `match_counts` for each level."""
        if self._edges is None or self._edges.recipe.up_to("edges") != recipe.up_to("edges"):
            self._edges = stages.detect_edges(self.frame, recipe)
        if self._affinity is None or self._affinity.recipe.up_to("affinity") != recipe.up_to("affinity"):
            self._affinity = stages.build_affinity(self._edges, recipe)
        hierarchy = stages.cut(self._affinity, recipe.replace(drop_border=False)).hierarchy
        shared = overlaps(hierarchy.nodes, self.labels)
        return np.array([match_counts(shared, hierarchy.table(level)) for level in levels])


def _windows(labels: Ints, margin: Floats) -> Iterator[tuple[Window, Ints]]:
    """Windows of at most a share of the budget each, and the ids of the objects that each is for."""
    found = {number: box for number, box in enumerate(ndi.find_objects(labels), 1) if box}
    ids = np.array(list(found))
    low = np.maximum(np.array([[part.start for part in box] for box in found.values()]) - margin, 0)
    high = np.minimum(
        np.array([[part.stop for part in box] for box in found.values()]) + margin, labels.shape
    )
    while len(ids):
        centres = (low + high) / margin
        first = np.argmin(abs(centres - np.median(centres, 0)).sum(1))
        order = np.argsort(abs(centres - centres[first]).max(1), kind="stable")
        ids, low, high = ids[order], low[order], high[order]
        starts, stops = np.minimum.accumulate(low), np.maximum.accumulate(high)
        together, apart = np.prod(stops - starts, 1), np.cumsum(np.prod(high - low, 1))
        count = np.flatnonzero(together <= np.maximum(np.minimum(apart, MOST_PIXELS), apart[0]))[-1] + 1
        yield tuple(map(slice, starts[count - 1].astype(int), stops[count - 1].astype(int))), ids[:count]
        ids, low, high = ids[count:], low[count:], high[count:]


def _examples(layout: Layout, labels: Any) -> Iterator[Example]:
    diameters = layout.recipe.diameter_in_pixels(layout.pixel_size) / np.array(layout.spacing)
    sample = [slice(None, None, sampling_stride(layout.frame_shape))] * len(diameters)
    for index in layout.indices:
        drawn = layout.annotation(labels, "label image", index)
        if drawn.dtype.kind not in "iu" or drawn.min() < 0:
            raise CurvsegError("The labels must be 0 where unlabelled, and a whole number for each object.")
        if drawn.any():
            numbered = np.zeros(drawn.shape, np.int32)
            numbered[drawn > 0] = np.unique(drawn[drawn > 0], return_inverse=True)[1] + 1
            limits = intensity_limits(layout.pixels(index, layout.channels, sample), rgb=layout.rgb)
            for window, ids in _windows(numbered, np.ceil(CONTEXT[drawn.ndim] * diameters)):
                table = np.zeros(numbered.max() + 1, np.int32)
                table[ids] = np.arange(len(ids)) + 1
                yield Example(layout.frame(index, window, limits=limits), table[numbered[window]])


def find_examples(layout: Layout, labels: Any) -> list[Example]:
    """The first windows that fit the budget, and at least one."""
    examples: list[Example] = []
    for example in islice(_examples(layout, labels), MOST_WINDOWS):
        if examples and sum(math.prod(e.frame.shape) for e in [*examples, example]) > MOST_PIXELS:
            break
        examples.append(example)
    if not examples:
        raise CurvsegError("No object is labelled; label a few whole objects, each with its own id.")
    return examples
