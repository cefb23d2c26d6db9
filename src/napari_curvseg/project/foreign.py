"""Labels and masks that were made elsewhere, such as by Cellpose or in Fiji."""

import os
from typing import Any

import numpy as np
from skimage.measure import label

from napari_curvseg.engine.cut.hierarchy import DEFAULT_LEVEL
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import LARGEST_DIAMETER, SMALLEST_DIAMETER, Recipe
from napari_curvseg.engine.windows import middle
from napari_curvseg.io.images import read_stored
from napari_curvseg.stacks.axes import in_order
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.matching import label_layout
from napari_curvseg.stacks.stages import HIGHEST_ID, Steering

AS_GIVEN = {"level": DEFAULT_LEVEL, "min_diameter": 0, "max_diameter": None, "drop_border": False}
"""The values under which labels from elsewhere come back unchanged."""

SAMPLE = {2: 2048, 3: 256}  # pixels along each axis in which the cells' diameter is measured
WHITE = 255


def as_array(source: Any, image: Image) -> Any:
    """An array, or an `Image` or a file with its axes in the order of the image's labels."""
    if not isinstance(source, str | os.PathLike | Image):
        return source if source is None or hasattr(source, "shape") else np.asarray(source)
    stored, axes = source if isinstance(source, Image) else read_stored(source), image.axes.replace("C", "")
    data = in_order(stored.data, stored.axes, axes)
    if data is None:  # ImageJ calls the frames of a movie slices
        data = stored.data.squeeze()
    shapes = [Layout(image, Recipe(z=z)).shape for z in ("3d", "projection")]
    fitting = [shape for shape in shapes if data.squeeze().shape == tuple(n for n in shape if n > 1)]
    return data.reshape(fitting[0]) if fitting else data.squeeze()


def checked(steering: Steering, image: Image) -> Steering:
    """The steering with its labels as the stages take them."""
    if steering.labels is None:
        return steering
    if steering.seeds is not None:
        raise CurvsegError("Seeds cannot steer labels from elsewhere; give one of the two.")
    return steering._replace(labels=_as_labels(steering.labels, image))


def _as_labels(labels: Any, image: Image) -> Any:
    """Whole numbers. Each connected object of a black and white mask gets its own."""
    if labels.dtype.kind == "f":  # as Fiji saves labels of 32 bits
        labels = np.asarray(labels)
        if not ((labels >= 0) & (labels <= HIGHEST_ID)).all() or (labels % 1).any():
            raise CurvsegError(
                "The labels hold fractions, negative numbers or NaN; give whole numbers from 0."
            )
        labels = labels.astype(np.int32)
    binary = labels.dtype == bool
    if not binary and isinstance(labels, np.ndarray) and labels.dtype.kind in "iu" and labels.size:
        binary = labels.max() == WHITE and np.isin(labels, (0, WHITE)).all()
    if not binary:
        return labels
    inside = np.asarray(labels != 0).view(np.uint8)
    layout = label_layout(inside, image)
    frames = [label(layout.annotation(inside, "mask", index), connectivity=1) for index in layout.indices]
    return layout.assemble(frames).astype(np.int32)


def recipe_for(labels: Any, image: Image, recipe: Recipe) -> Recipe:
    """The recipe with the labels' reading of Z, and with their cells' diameter if it has none."""
    layout = label_layout(labels, image, planes=recipe.z == "planes")
    if layout.size("Z") > 1 and recipe.z != "surface":
        recipe = recipe.replace(z=layout.recipe.z)
    ndim, index = len(layout.space), layout.indices[len(layout.indices) // 2]
    sample = layout.annotation(labels, "label image", index, middle(layout.frame_shape, SAMPLE[ndim]))
    if recipe.diameter is not None or not sample.any():
        return recipe
    volume = np.median(np.unique(sample[sample != 0], return_counts=True)[1]) * np.prod(layout.spacing)
    pixels = np.clip((volume * 2 * ndim / np.pi) ** (1 / ndim), 2 * SMALLEST_DIAMETER, LARGEST_DIAMETER / 2)
    return recipe.replace(diameter=float(f"{pixels / recipe.pixels(1, layout.pixel_size):.2g}"))
