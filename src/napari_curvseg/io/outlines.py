"""A picture of the outlines on the image, for checking a result at a glance."""

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import PathLike
from napari_curvseg.io.recipes import recipe_text
from napari_curvseg.io.whole import whole
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import check_labels
from napari_curvseg.stacks.measure.frames import Frame

_LARGEST, _SMALLEST = 4096, 600  # pixels a side
_OUTLINE = (255, 200, 0)


def write_outlines(
    path: PathLike, labels: Any, image: Image, recipe: Recipe | None = None, *, overwrite: bool = False
) -> None:
    """Write a PNG of the middle plane of the middle frame; of a huge plane, the centre."""
    check_labels(labels, image)
    sizes = dict(zip(image.axes.replace("C", ""), labels.shape, strict=True))
    middle = {axis: sizes[axis] // 2 for axis in "TZ" if axis in sizes}
    margins = {axis: max(sizes[axis] - _LARGEST, 0) // 2 for axis in "YX"}
    window = {axis: slice(margin, sizes[axis] - margin) for axis, margin in margins.items()}
    frame, block = Frame(labels, image, None, middle, window), tuple(window.values())

    plane, channels = frame.read(labels, block), np.stack(frame.channels(block), axis=-1)
    if image.rgb:
        picture = _stretched(channels)
    else:
        grey = np.max([_stretched(channel) for channel in np.moveaxis(channels, -1, 0)], axis=0)
        picture = np.dstack([grey] * 3)
    zoom = max(1, _SMALLEST // max(plane.shape))
    plane, picture = (array.repeat(zoom, axis=0).repeat(zoom, axis=1) for array in (plane, picture))
    picture[:-1][plane[:-1] != plane[1:]] = _OUTLINE
    picture[:, :-1][plane[:, :-1] != plane[:, 1:]] = _OUTLINE

    info = PngInfo()
    info.add_itxt("Description", recipe_text(recipe))
    with whole(Path(path), overwrite) as draft:
        PIL.Image.fromarray(picture).save(draft, "PNG", pnginfo=info, compress_level=1)


def _stretched(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels.astype(np.float32)
    finite = pixels[np.isfinite(pixels)]
    low, high = np.percentile(finite[:: 1 + finite.size // 2**18], [0.2, 99.8]) if finite.size else (0, 1)
    return np.asarray(np.nan_to_num((pixels - low) / (high - low or 1)).clip(0, 1) * 255, np.uint8)
