"""A picture of the outlines on the image, for checking a result at a glance."""

import io
import zlib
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
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.records import Source, record_text
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.matching import label_layout

_LARGEST, _SMALLEST = 4096, 1000  # pixels a side
_WHITE = 254  # which leaves one entry of a palette for the outlines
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
        labelled = layout.annotation(labels, "label image", index, window)
        side = max(labelled.shape)
        picture = outlined(layout.frame(index, window), labelled, side * max(1, _SMALLEST // side))
        # Only an enlarged picture has repeats that are worth the search.
        strategy = zlib.Z_RLE if max(picture.size) == side else zlib.Z_DEFAULT_STRATEGY
        picture.save(content := io.BytesIO(), "PNG", pnginfo=info, compress_level=1, compress_type=strategy)
        return content.getvalue()

    with atomic_write(Path(path), overwrite) as draft:
        draft.write_bytes(in_background(encode))


def outlined(frame: Frame, labels: Array, longest: int) -> PIL.Image.Image:
    """A plane's outlines on its picture, with so many pixels along the longer side."""
    shape = labels.shape[-2:]
    height, width = (max(round(n * longest / max(shape)), 1) for n in shape)
    shown = frame.colour().reshape(*shape, 3) if frame.rgb else frame.grey().clip(0, 1).reshape(shape)
    picture = np.array(
        PIL.Image.fromarray((_WHITE * shown).astype(np.uint8)).resize(
            (width, height), PIL.Image.Resampling.BOX
        )
    )
    labels = labels.reshape(shape)
    for axis, count in enumerate((height, width)):
        labels = labels.take(((np.arange(count) + 0.5) * shape[axis] / count).astype(int), axis)
    colour = _ON_COLOUR if frame.rgb else _WHITE + 1
    picture[:-1][labels[:-1] != labels[1:]] = colour
    picture[:, :-1][labels[:, :-1] != labels[:, 1:]] = colour
    drawn = PIL.Image.fromarray(picture)
    if not frame.rgb:  # a palette leaves a third of the bytes to compress
        drawn.putpalette([*np.arange(_WHITE + 1).repeat(3).tolist(), *_ON_GREY])
    return drawn
