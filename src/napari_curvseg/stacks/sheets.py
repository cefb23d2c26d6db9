"""Whether Z stacks hold one thin sheet, and so are best read along its surface."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.windows import middle
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout

JUNCTIONS = ("bright-membranes", "dark-membranes", "boundary-map")  # the presets for which a sheet is sought
MOST_FRAMES = 3
SIDE, MOST_PIXELS = 512, 2**24  # of the middle of a stack that is looked at

NOTICE = "The stack holds one thin sheet, so it was segmented along that surface; set z to 3d for a volume."


def with_z(
    images: Sequence[Image], recipe: Recipe, drawings: Iterable[Any], resolve: Callable[[Recipe], Recipe]
) -> Recipe:
    """The recipe with `z` settled, if there is a stack. A layer of nuclei, however thin, stays a volume."""
    if recipe.z != "auto" or all(Layout(image, recipe).size("Z") == 1 for image in images):
        return recipe
    if _hold_a_sheet(images, recipe, drawings):
        flat = resolve(recipe.replace(z="surface"))
        if flat.preset in JUNCTIONS:
            return flat
    return recipe.replace(z="3d")


def _hold_a_sheet(images: Sequence[Image], recipe: Recipe, drawings: Iterable[Any]) -> bool:
    """Whether most of a few frames do. A mask or the like that was drawn in 3D says that they do not."""
    layouts = [Layout(image, recipe.replace(z="surface")) for image in images]
    frames = [(layout, index) for layout in layouts if layout.flat for index in layout.indices]
    if recipe.preset not in ("auto", *JUNCTIONS):
        return False
    if not all(_fits(frames[0][0], np.shape(drawing)) for drawing in drawings if drawing is not None):
        return False
    count, thin = min(len(frames), MOST_FRAMES), 0
    for layout, index in (frames[(2 * i + 1) * len(frames) // (2 * count)] for i in range(count)):
        side = min(SIDE, int(np.sqrt(MOST_PIXELS / layout.size("Z"))) + 1)
        thin += layout.shows_thin_sheet(index, middle(layout.frame_shape, side))
    return thin > count / 2


def _fits(layout: Layout, shape: tuple[int, ...]) -> bool:
    return shape in (layout.shape, layout.frame_shape, (1, *layout.frame_shape))
