"""Windows around the labelled objects, few and small enough to segment dozens of times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import intensity_limits, sampling_stride
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.stages import Stages
from napari_curvseg.tuning.scores import BACKGROUND, UNLABELLED, Counts, match_counts, overlaps

MOST_AREA = {2: 2500, 3: 500}  # square or cubic diameters in all windows; objects beyond them are not used
LARGEST = {2: 400, 3: 150}  # and in one window, unless a single object needs more
MOST_WINDOWS = 40
CONTEXT = {2: 1.5, 3: 0.7}  # diameters around the objects
PATCH = 3  # diameters; marked background is taken in pieces of this side
LEFT, MIDDLE, RIGHT = range(3)
AT_A_SIDE = 0.25  # share of the objects
FEWEST_SIZES = 5  # objects, from which their median is taken for the diameter


class Labelled(NamedTuple):
    """An image with some of its objects, and perhaps a mask of places that are background."""

    image: Image
    labels: Any
    background: Any

    def frames(self, layout: Layout) -> Iterator[tuple[tuple[int, ...], Ints]]:
        """Each frame that has marks: `UNLABELLED`, `BACKGROUND`, and the objects from 2 on."""
        for index in layout.indices:
            report(0)
            drawn = layout.annotation(self.labels, "label image", index)
            if drawn.dtype.kind not in "iu" or drawn.min() < 0:
                raise CurvsegError(
                    "The labels must be 0 where unlabelled, and a whole number for each object."
                )
            marks = np.zeros(drawn.shape, np.int32)
            if self.background is not None:
                marks[layout.annotation(self.background, "background", index) != 0] = BACKGROUND
            marks[drawn > 0] = np.unique(drawn[drawn > 0], return_inverse=True)[1] + BACKGROUND + 1
            if marks.any():
                yield index, marks

    def diameter(self, recipe: Recipe) -> float | None:
        """The objects' median diameter in the recipe's unit, if there are enough of them."""
        layout = Layout(self.image, recipe)
        sizes = [
            size for _, marks in self.frames(layout) for size in np.bincount(marks.ravel())[BACKGROUND + 1 :]
        ]
        if len(sizes) < FEWEST_SIZES:
            return None
        ndim = len(layout.space)
        pixels = (2 * ndim / np.pi * np.median(sizes) * math.prod(layout.spacing)) ** (1 / ndim)
        return float(f"{pixels / recipe.pixels(1, layout.pixel_size):.3g}")


@dataclass(frozen=True, eq=False)
class Example:
    """A window's stages and marks. `diameter` is in the recipe's unit."""

    stages: Stages
    marks: Ints
    diameter: float

    @property
    def count(self) -> int:
        return int(np.count_nonzero(np.unique(self.marks) > BACKGROUND))

    def cut(self, recipe: Recipe) -> Segmentation:
        return self.stages.cut(recipe.replace(diameter=self.diameter, drop_border=False))

    def counts(self, recipe: Recipe, levels: Sequence[float]) -> Floats:
        """One row of `match_counts` for each level."""
        hierarchy = self.cut(recipe).hierarchy
        shared = overlaps(hierarchy.nodes, self.marks)
        return np.array([match_counts(shared, hierarchy.table(level)) for level in levels])


def counts(examples: Sequence[Example], recipe: Recipe, levels: Sequence[float] = ()) -> Counts:
    """The sums over the examples, by default at the recipe's level."""
    with step(0, 0):
        return Counts(
            *np.sum([example.counts(recipe, levels or [recipe.level]) for example in examples], 0).T
        )


def _boxes(marks: Ints, side: Floats) -> tuple[Ints, list[Window]]:
    """The ids and boxes of the objects, then of pieces of the background."""
    found = [
        (number, box) for number, box in enumerate(ndi.find_objects(marks), 1) if box and number > BACKGROUND
    ]
    for corner in np.unique(np.argwhere(marks == BACKGROUND)[::7] // side.astype(int), axis=0) * side.astype(
        int
    ):
        found.append((BACKGROUND, tuple(map(slice, corner, corner + side.astype(int)))))
    return np.array([number for number, _ in found]), [box for _, box in found]


def _windows(marks: Ints, diameters: Floats) -> Iterator[tuple[Window, Ints]]:
    """Windows that gather near objects, and the ids that each is for."""
    margin, largest = np.ceil(CONTEXT[marks.ndim] * diameters), LARGEST[marks.ndim] * diameters.prod()
    ids, boxes = _boxes(marks, np.ceil(PATCH * diameters))
    low = np.maximum(np.array([[part.start for part in box] for box in boxes]) - margin, 0)
    high = np.minimum(np.array([[part.stop for part in box] for box in boxes]) + margin, marks.shape)
    while len(ids):
        centres = (low + high) / margin
        first = np.argmin(abs(centres - np.median(centres, 0)).sum(1) + 1e6 * (ids == BACKGROUND))
        order = np.argsort(abs(centres - centres[first]).max(1), kind="stable")
        ids, low, high = ids[order], low[order], high[order]
        starts, stops = np.minimum.accumulate(low), np.maximum.accumulate(high)
        together, apart = np.prod(stops - starts, 1), np.cumsum(np.prod(high - low, 1))
        count = np.flatnonzero(together <= np.maximum(np.minimum(apart, largest), apart[0]))[-1] + 1
        yield tuple(map(slice, starts[count - 1].astype(int), stops[count - 1].astype(int))), ids[:count]
        ids, low, high = ids[count:], low[count:], high[count:]


def frame_limits(layout: Layout, index: tuple[int, ...]) -> Floats:
    """The whole frame's intensity limits, which its windows share."""
    sample = [slice(None, None, sampling_stride(layout.frame_shape))] * len(layout.space)
    return intensity_limits(layout.pixels(index, layout.channels, sample), rgb=layout.rgb)


def _examples(labelled: Labelled, recipe: Recipe) -> Iterator[tuple[Example, float]]:
    """Each window with its area in diameters."""
    layout = Layout(labelled.image, recipe)
    diameters = recipe.diameter_in_pixels(layout.pixel_size) / np.array(layout.spacing)
    for index, marks in labelled.frames(layout):
        limits = frame_limits(layout, index)
        for window, ids in _windows(marks, diameters):
            own = marks[window] * np.isin(marks[window], [BACKGROUND, *ids])
            stages = Stages(layout.frame(index, window, limits=limits))
            yield Example(stages, own, recipe.diameter or 0), own.size / diameters.prod()


def find_examples(images: Sequence[Labelled], recipes: Sequence[Recipe]) -> list[Example]:
    """The windows that fit the budget, from each image in turn, and at least one."""
    examples: list[Example] = []
    in_turn, area = chain.from_iterable(zip_longest(*map(_examples, images, recipes))), 0.0
    for example, size in islice(filter(None, in_turn), MOST_WINDOWS):
        if examples and (area := area + size) > MOST_AREA[example.marks.ndim]:
            break
        examples.append(example)
    if not any(example.count for example in examples):
        raise CurvsegError("No object is labelled; label a few whole objects, each with its own id.")
    return examples


def _nearest_objects(marks: Ints) -> Array:
    nearest = ndi.distance_transform_edt(marks <= BACKGROUND, None, False, True)
    return np.asarray(marks[tuple(nearest)])


class Parts(NamedTuple):
    """The objects at each example's left, middle and right, with the background that is nearest to them.

    Those that judge lie together at a side, because an object's outline is also its neighbours'.
    """

    examples: Sequence[Example]
    maps: list[Ints]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Parts":
        maps, owed = [], np.array([1 - AT_A_SIDE, 0])  # so that even one object is at the left
        for example in examples:
            marks = example.marks
            ids = [number for number in np.unique(marks).tolist() if number > BACKGROUND]
            ids.sort(key=lambda number: np.nonzero(marks == number)[-1].mean())
            (left, right), owed = divmod(owed + AT_A_SIDE * len(ids), 1)
            part = np.full(marks.max() + 1, MIDDLE)
            part[ids[len(ids) - int(right) :]], part[ids[: int(left)]] = RIGHT, LEFT
            maps.append(part[_nearest_objects(marks) if ids else marks])
        return cls(examples, maps)

    def only(self, *parts: int) -> list[Example]:
        """The examples that have marks in these parts, without their other marks."""
        pairs = zip(self.examples, self.maps, strict=True)
        kept = (replace(e, marks=np.where(np.isin(part, parts), e.marks, UNLABELLED)) for e, part in pairs)
        return [example for example in kept if example.marks.any()]
