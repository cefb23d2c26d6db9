"""Places elsewhere in the user's images, marked as the network sees them now, so that it does not forget.

Labelled cells show little else than cells. Taught on those alone, it comes to see cells in open background.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut.confidence import cell_confidence
from napari_curvseg.engine.parallel import blocks
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.stages import Stages
from napari_curvseg.tuning.examples import Example, Labelled, frame_limits
from napari_curvseg.tuning.scores import BACKGROUND, UNLABELLED

SIDE, MOST = {2: 7, 3: 3}, 9  # diameters along a window's side, and how many there are
CLEAR = 0.25  # diameters around a cell, where its outline may yet move
SURE = 0.9  # a cell's confidence
FOUND = 0.8  # share of the labelled objects' pixels; if fewer are foreground, its background is no guide


def _windows(labelled: Labelled, recipe: Recipe) -> Iterator[Example]:
    layout, rng = Layout(labelled.image, recipe), np.random.default_rng(0)
    diameters = recipe.diameter_in_pixels(layout.pixel_size) / np.array(layout.spacing)
    windows = blocks(layout.frame_shape, np.ceil(SIDE[len(diameters)] * diameters).astype(int).tolist())
    for index, marks in islice(labelled.frames(layout), 1):
        limits = frame_limits(layout, index)
        for window in (windows[k] for k in rng.permutation(len(windows))):
            yield Example(
                Stages(layout.frame(index, window, limits=limits)), marks[window], recipe.diameter or 0
            )


def _as_seen(example: Example, recipe: Recipe) -> Ints:
    """Marks for the sure cells and the open background, away from the user's objects."""
    cut = example.cut(recipe)
    frame, labels, own = example.stages.frame, cut.labels, example.marks > BACKGROUND
    sure = cell_confidence(cut.confidence, cut.table, cut.hierarchy.sizes) > SURE
    sure[0] = sure[labels[example.marks != UNLABELLED]] = False
    clear = CLEAR * recipe.pixels(example.diameter, frame.pixel_size) / np.array(frame.spacing)
    near = ndi.maximum_filter((labels > 0) | own, 2 * clear.astype(int) + 1)
    return np.where(sure[labels], labels + BACKGROUND, np.where(near, UNLABELLED, BACKGROUND))


def _finds(examples: Sequence[Example], recipe: Recipe) -> bool:
    found = [example.cut(recipe).labels[example.marks > BACKGROUND] > 0 for example in examples]
    return bool(np.concatenate(found).mean() > FOUND)


def surroundings(images: Sequence[Labelled], recipes: Sequence[Recipe]) -> list[Example]:
    """Windows from anywhere in each image in turn."""
    return list(islice(filter(None, chain.from_iterable(zip_longest(*map(_windows, images, recipes)))), MOST))


def anchors(windows: Sequence[Example], examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    """The windows with the recipe's own marks, unless it misses the objects of the `examples`."""
    with step(0, 0):
        if not _finds(examples, recipe):
            return []
        marked = [replace(window, marks=_as_seen(window, recipe)) for window in windows]
    return [example for example in marked if example.marks.any()]
