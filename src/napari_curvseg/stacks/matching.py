"""Match labels to the image that they were made from."""

from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout


def label_layout(labels: Any, image: Image, *, planes: bool = False) -> Layout:
    """The layout that gives labels of this shape: a projection's if they have one Z plane."""
    if labels.dtype.kind not in "iu":
        raise CurvsegError(f"Labels must be whole numbers, not {labels.dtype}: convert them first.")
    layouts = [Layout(image, Recipe(z=z)) for z in ("planes" if planes else "3d", "projection")]
    for layout in layouts:
        if layout.shape == tuple(labels.shape):
            return layout
    raise CurvsegError(
        f"The labels have the shape {tuple(labels.shape)}, but their image has {layouts[0].shape}"
        f" along {layouts[0].axes}: use the image that they were made from."
    )
