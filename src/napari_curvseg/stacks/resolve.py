"""Settle what a recipe leaves open, once, from a few patches of the images."""

from collections.abc import Sequence
from statistics import mode
from typing import Any

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.survey.diameter import estimate_diameter
from napari_curvseg.engine.survey.kinds import VARIANTS, choose_preset, variant
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.sheets import with_z

SIDE = 1280  # pixels of a patch
MOST_FRAMES = 5


def _contrast(frame: Frame) -> float:
    """The patch's range of intensities, times the share of it that may hold objects."""
    return float(np.ptp(frame.limits, axis=1).sum() * (1 if frame.valid is None else frame.valid.mean()))


def _patch(layout: Layout, index: Index, mask: Any, side: int, most: int) -> Frame:
    """The square of one plane nearest to the centre that shows something, of up to `most` × `most`.

    A slide's middle may be empty, or masked.
    """
    shape = np.array(layout.frame_shape)
    sizes = np.minimum((1, side, side)[-len(shape) :], shape)
    counts = np.minimum(shape // sizes // 2 * 2 + 1, most)
    if shape[-2:].max() < 2 * side:
        counts[-2:] = 1
    places = sorted(np.ndindex(*counts), key=lambda place: abs(place - counts // 2).sum())

    def read(place: tuple[int, ...]) -> Frame:
        report(0)
        starts = np.clip((np.array(place) + 0.5) / counts * shape - sizes / 2, 0, shape - sizes).astype(int)
        return layout.frame(index, list(map(slice, starts, starts + sizes)), mask=mask)

    frames = list(map(read, places[: most * most]))
    contrasts = np.array(list(map(_contrast, frames)))
    frame = frames[np.argmax(contrasts >= contrasts.max() / 2)]
    frame = frame if layout.recipe.nuclei_channel is None else frame.parted()
    inside = None if frame.mask is None else frame.mask.reshape(sizes[-2:])
    pixels = frame.pixels.reshape(-1, *sizes[-2:])
    return Frame(pixels, frame.limits, frame.spacing[-2:], frame.rgb, frame.pixel_size, inside)


def _patches(layouts: Sequence[Layout], mask: Any, side: int, most: int) -> list[Frame]:
    """Patches of a few frames, evenly spread over all."""
    frames = [(layout, index) for layout in layouts for index in layout.indices]
    count = min(len(frames), MOST_FRAMES)
    return [_patch(*frames[(2 * i + 1) * len(frames) // (2 * count)], mask, side, most) for i in range(count)]


def _choice(patches: Sequence[Frame], recipe: Recipe) -> str:
    """The commonest kind. A recipe that names the boundaries, or a nuclei channel, has narrowed it down."""
    if recipe.boundary == "map":
        return "boundary-map"
    preset = mode(map(choose_preset, patches))
    return "bright-membranes" if recipe.nuclei_channel is not None and "membranes" not in preset else preset


def _with_diameter(patches: Sequence[Frame], recipe: Recipe) -> Recipe:
    if recipe.diameter is not None:
        return recipe
    plain = Recipe(preset=recipe.preset, boundary=recipe.boundary, dark_nuclei=recipe.dark_nuclei)
    sizes = [
        (plain.diameter or estimate_diameter(p, plain)) / recipe.pixels(1, p.pixel_size) for p in patches
    ]
    return recipe.replace(diameter=float(f"{np.median(sizes):.2g}"))


def resolve(images: Sequence[Any], recipe: Recipe, mask: Any = None, *drawings: Any) -> Recipe:
    """The recipe with a preset and a reading of Z in place of `auto`, and a diameter. One answer holds for
    all the images. `drawings` are the other arrays that must have the shape of the labels."""
    recipe = with_z(
        list(map(as_image, images)), recipe, [mask, *drawings], lambda r: resolve(images, r, mask)
    )
    layouts = [Layout(as_image(image), recipe) for image in images]
    with step(0, 1, "Looking at the image"):
        unsettled = recipe.preset == "auto" or recipe.diameter is None
        patches = _patches(layouts, mask, SIDE, 5) if unsettled else []
        recipe = recipe.replace(preset=_choice(patches, recipe)) if recipe.preset == "auto" else recipe
        settled = _with_diameter(patches, recipe)
        if not (recipe.variants and recipe.preset in VARIANTS and recipe.boundary == "bright-ridge"):
            return settled
        diameter = settled.diameter_in_pixels(layouts[0].pixel_size)
        side = min(int(12 * diameter), SIDE)
        patches = patches or _patches(layouts, mask, side, 1)
        preset = mode(variant(patch.middle(side), recipe.preset, diameter) for patch in patches)
        if preset == recipe.preset:  # and no single image may say otherwise later
            return settled.replace(variants=False)
        return _with_diameter(patches, recipe.replace(preset=preset))
