"""Settle what a recipe leaves open, once, from a few patches of the images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.survey import choose_preset, estimate_diameter
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Layout

PATCH = {2: (768, 768), 3: (1, 768, 768)}
MOST_FRAMES = 5


def _patch(layout: Layout, index: tuple[int, ...], mask: Any) -> Frame:
    sizes = np.minimum(PATCH[len(layout.space)], layout.frame_shape)
    window = [
        slice((n - size) // 2, (n + size) // 2) for n, size in zip(layout.frame_shape, sizes, strict=True)
    ]
    frame = layout.frame(index, window, mask=mask)
    return Frame(
        frame.pixels.reshape(-1, *sizes[-2:]), frame.limits, frame.spacing[-2:], frame.rgb, frame.pixel_size
    )


def resolve(images: Sequence[Any], recipe: Recipe, mask: Any = None) -> Recipe:
    """The recipe with a preset in place of `auto`, and a diameter. One answer holds for all the images."""
    if recipe.preset != "auto" and recipe.diameter is not None:
        return recipe
    layouts = [Layout(as_image(image), recipe) for image in images]
    frames = [(layout, index) for layout in layouts for index in layout.indices]
    count = min(len(frames), MOST_FRAMES)
    with step(0, 1, "Looking at the image"):
        patches = [_patch(*frames[(2 * i + 1) * len(frames) // (2 * count)], mask) for i in range(count)]
        if recipe.preset == "auto":
            recipe = recipe.replace(preset=choose_preset(patches))
        if recipe.diameter is None:
            sizes = [
                estimate_diameter(patch, recipe) / recipe.pixels(1, patch.pixel_size) for patch in patches
            ]
            recipe = recipe.replace(diameter=float(f"{np.median(sizes):.2g}"))
    return recipe
