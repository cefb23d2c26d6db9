"""Settle what a recipe leaves open, once, from a few patches of the images."""

from collections.abc import Sequence
from statistics import mode
from typing import Any

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.margins import imaged_area
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.presets import WITH_NETWORK
from napari_curvseg.engine.survey import choose
from napari_curvseg.engine.survey.channels import WITH_NUCLEI, choose_channels
from napari_curvseg.engine.survey.regions import REGION_KINDS
from napari_curvseg.engine.survey.variants import has_dark_nuclei, is_computed_map
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.sheets import with_z

SIDE = 1280  # pixels of a patch
MOST_FRAMES = 5
FAINTEST = {2: 0.5, 3: 0.2}  # share of the best patch's contrast; planes dim with depth
SECTION = 2 / 3**0.5  # a ball's diameter over that of its median section
FOR_FILTERS = set(KINDS) - {"cytoplasm", "transmitted-light"}


def _contrast(frame: Frame) -> float:
    """The patch's range of intensities, times the share of it that may hold objects."""
    return float(np.ptp(frame.limits, axis=1).sum() * (1 if frame.valid is None else frame.valid.mean()))


def _plane(frame: Frame, recipe: Recipe) -> Frame:
    """A window that is one plane thick, as the survey takes it."""
    pixels = frame.pixels.reshape(-1, *frame.shape[-2:])
    inside = None if frame.mask is None else frame.mask.reshape(frame.shape[-2:])
    inside = imaged_area(pixels, inside) if recipe.margins else inside
    plane = Frame(pixels, frame.limits, frame.spacing[-2:], frame.rgb, frame.pixel_size, inside)
    return plane if recipe.nuclei_channel is None else plane.parted()


def _squares(layout: Layout, index: Index, mask: Any, side: int, most: int) -> list[Frame]:
    """Of up to `most` × `most` squares of single planes, those that show something, from the centre outwards.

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
    return [frames[k] for k in np.flatnonzero(contrasts >= FAINTEST[len(shape)] * contrasts.max())]


def _patches(layouts: Sequence[Layout], mask: Any, side: int, most: int) -> list[Frame]:
    """Patches of a few frames, evenly spread over all. A lone volume gives several planes."""
    frames = [(layout, index) for layout in layouts for index in layout.indices]
    count = min(len(frames), MOST_FRAMES)
    return [
        _plane(square, layout.recipe)
        for layout, index in (frames[(2 * i + 1) * len(frames) // (2 * count)] for i in range(count))
        for square in _squares(layout, index, mask, side, most)[
            : MOST_FRAMES // count if len(layout.space) > 2 else 1
        ]
    ]


def _with_channels(patches: Sequence[Frame], recipe: Recipe) -> Recipe:
    """Under `auto`, the channel that shows the cells, and any that shows their nuclei."""
    unnamed = recipe.preset == "auto" and recipe.channel is None and recipe.nuclei_channel is None
    alike = len({(len(patch.pixels), patch.rgb) for patch in patches}) == 1
    if unnamed and alike and recipe.presets_of == "latest" and (found := choose_channels(patches)):
        return recipe.replace(**found)
    return recipe


def _kinds(recipe: Recipe) -> list[str]:
    """The kinds of image that a recipe leaves possible."""
    if recipe.boundary == "map":
        return ["bright-membranes"]
    if recipe.preset in REGION_KINDS:
        return list(REGION_KINDS) if recipe.preset == "regions" and recipe.variants else [recipe.preset]
    if recipe.preset != "auto":
        named = Recipe(preset=recipe.preset)
        own = "histology-nuclei" if recipe.dark_nuclei else named.network_kind
        return [own if named.edge_method == "network" else "regions"]
    kinds = KINDS if recipe.nuclei_channel is None else WITH_NUCLEI
    if recipe.presets_of != "latest" or recipe.overrides.get("edge_method", "network") not in WITH_NETWORK:
        return [kind for kind in kinds if kind in FOR_FILTERS]
    return list(kinds)


def _preset(kind: str, patches: Sequence[Frame], recipe: Recipe) -> str:
    if recipe.boundary == "map":
        return "boundary-map"
    plain = not patches[0].rgb or recipe.presets_of != "latest"
    return "dark-nuclei" if kind == "histology-nuclei" and plain else kind


def _settled(patches: Sequence[Frame], recipe: Recipe, depth: float) -> Recipe:
    """The recipe with a preset and a diameter. A cell is `depth` times as wide as its typical section."""
    units = [recipe.pixels(1, patch.pixel_size) / depth for patch in patches]
    given = recipe.diameter or Recipe(preset=recipe.preset).diameter
    if recipe.preset != "auto" and given and not recipe.diameter:  # the papers' presets, in micrometres
        return recipe.replace(diameter=float(f"{given / np.median(units) / depth:.2g}"))
    kind, diameters, _ = choose(
        patches, _kinds(recipe), [given and given * unit for unit in units], recipe.presets_of
    )
    preset = (
        _preset(kind, patches, recipe) if recipe.preset == "auto" or kind == "photographs" else recipe.preset
    )
    return recipe.replace(
        preset=preset, diameter=given or float(f"{np.median(np.divide(diameters, units)):.2g}")
    )


def _variant(layouts: Sequence[Layout], recipe: Recipe, mask: Any) -> str:
    """The preset, or its variant if the images plainly show that."""
    if recipe.preset == "nuclei" and not (recipe.dark_nuclei or recipe.taught):
        variant, shows = "dark-nuclei", has_dark_nuclei
    elif recipe.preset == "bright-membranes" and recipe.boundary == "bright-ridge" and not recipe.taught:
        variant, shows = "boundary-map", is_computed_map
    else:
        return recipe.preset
    diameter = recipe.diameter_in_pixels(layouts[0].pixel_size)
    patches = _patches(layouts, mask, min(int(12 * diameter), SIDE), 1)
    return variant if mode(shows(patch, diameter) for patch in patches) else recipe.preset


def resolve(images: Sequence[Any], recipe: Recipe, mask: Any = None, *drawings: Any) -> Recipe:
    """The recipe with a preset and a reading of Z in place of `auto`, and a diameter. One answer holds for
    all the images. `drawings` are the other arrays that must have the shape of the labels."""
    images = list(map(as_image, images))
    recipe = settled = with_z(images, recipe, [mask, *drawings], lambda r: resolve(images, r, mask))
    layouts = [Layout(image, recipe) for image in images]
    with step(0, 1, "Looking at the image"):
        if recipe.preset == "auto" or recipe.diameter is None:
            patches = _patches(layouts, mask, SIDE, 5)
            if (steered := _with_channels(patches, recipe)) is not recipe:
                return resolve(images, steered, mask)
            settled = _settled(patches, recipe, SECTION if len(layouts[0].space) > 2 else 1)
        if not (settled.variants and settled.applies("variants")):
            return settled
        if (variant := _variant(layouts, settled, mask)) == settled.preset:
            return settled.replace(variants=False)  # and no single image may say otherwise later
        return resolve(images, recipe.replace(preset=variant), mask)
