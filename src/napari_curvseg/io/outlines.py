"""A picture of the outlines on the image, for checking a result at a glance."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.records import Source, record_text
from napari_curvseg.io.whole import PathLike, whole
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.matching import label_layout

_LARGEST, _SMALLEST = 4096, 1000  # pixels a side
_ON_GREY, _ON_COLOUR = (255, 0, 160), (0, 255, 0)  # both show on white walls and on black ones


def write_outlines(
    path: PathLike,
    labels: Any,
    image: Image,
    recipe: Recipe | None = None,
    *,
    inputs: Sequence[Source] = (),
    overwrite: bool = False,
    channel: int | None = None,
) -> None:
    """Write a PNG of the middle plane of the middle frame; of a huge plane, the centre.

    It shows one `channel`, or all.
    """
    layout = label_layout(labels, image, planes=True)
    layout = Layout(image, layout.recipe.replace(channel=channel))
    index = tuple(layout.shape[layout.axes.index(role)] // 2 for role in layout.series)
    window = [slice(max(n - _LARGEST, 0) // 2, min(n, (n + _LARGEST) // 2)) for n in layout.frame_shape]
    info = PngInfo()
    info.add_itxt("Description", record_text(recipe, inputs))

    def encode() -> bytes:
        picture = _drawn(layout.frame(index, window), layout.annotation(labels, "label image", index, window))
        PIL.Image.fromarray(picture).save(content := io.BytesIO(), "PNG", pnginfo=info, compress_level=1)
        return content.getvalue()

    with whole(Path(path), overwrite) as draft:
        draft.write_bytes(in_background(encode))


def _drawn(frame: Frame, labels: Array) -> Array:
    shown = frame.colour() if frame.rgb else frame.grey().clip(0, 1)[..., None]
    zoom = max(1, _SMALLEST // max(labels.shape))
    labels, picture = (a.repeat(zoom, 0).repeat(zoom, 1) for a in (labels, (255 * shown).astype(np.uint8)))
    picture, colour = (picture, _ON_COLOUR) if frame.rgb else (picture.repeat(3, -1), _ON_GREY)
    picture[:-1][labels[:-1] != labels[1:]] = colour
    picture[:, :-1][labels[:, :-1] != labels[:, 1:]] = colour
    return picture
