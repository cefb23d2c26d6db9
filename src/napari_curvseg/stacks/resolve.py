"""Settle what a recipe leaves open, once, from a few patches of the images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.survey import choose_preset, estimate_diameter
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Layout

PATCH = {2: (768, 768), 3: (1, 768, 768)}
MOST_FRAMES = 5


def _contrast(frame: Frame) -> float:
    """The patch's range of intensities, times the share of it that may hold objects."""
    return float(np.ptp(frame.limits, axis=1).sum() * (1 if frame.valid is None else frame.valid.mean()))


def _patch(layout: Layout, index: tuple[int, ...], mask: Any) -> Frame:
    """The patch nearest to the centre that shows something: a slide's middle may be empty, or masked."""
    shape = np.array(layout.frame_shape)
    sizes = np.minimum(PATCH[len(shape)], shape)
    counts = np.minimum(shape // sizes // 2 * 2 + 1, 5)
    places = sorted(np.ndindex(*counts[-2:]), key=lambda place: abs(place - counts[-2:] // 2).sum())

    def read(place: tuple[int, ...]) -> Frame:
        report(0)
        shares = (np.array([*counts[:-2] // 2, *place]) + 0.5) / counts
        starts = np.clip(shares * shape - sizes / 2, 0, shape - sizes).astype(int)
        return layout.frame(index, list(map(slice, starts, starts + sizes)), mask=mask)

    frames = list(map(read, places))
    contrasts = np.array(list(map(_contrast, frames)))
    frame = frames[np.argmax(contrasts >= contrasts.max() / 2)]
    inside = None if frame.mask is None else frame.mask.reshape(sizes[-2:])
    pixels = frame.pixels.reshape(-1, *sizes[-2:])
    return Frame(pixels, frame.limits, frame.spacing[-2:], frame.rgb, frame.pixel_size, inside)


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
