"""A picture of the outlines on the image, for checking a result at a glance."""

import io
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from napari_curvseg.engine.parallel import in_background
from napari_curvseg.engine.windows import middle
from napari_curvseg.io.atomic import atomic_write
from napari_curvseg.stacks.result import Result

LARGEST, SMALLEST = 4096, 1000  # pixels a side; a larger plane shows its centre, and a smaller is enlarged
THUMBNAIL_SIDE, THUMBNAIL_CELLS = 480, 40  # pixels, and the most cells, along a side
WHITE = 254  # which leaves one entry of a palette for the outlines
ON_GREY, ON_COLOUR = (255, 0, 160), (0, 255, 0)  # both show on white walls and on black ones


def write_outlines(path: Path, result: Result, labels: Any, record: str, *, overwrite: bool = False) -> None:
    """Write a PNG of a result's `labels`, which may be corrected."""
    side, info = min(max(result.layout.frame_shape[-2:]), LARGEST), PngInfo()
    info.add_itxt("Description", record)
    # Only an enlarged picture has repeats that are worth the search.
    zoom, strategy = (SMALLEST // side, zlib.Z_DEFAULT_STRATEGY) if 2 * side <= SMALLEST else (1, zlib.Z_RLE)

    def encode() -> bytes:
        picture = _outlined(result, labels, side, zoom * side)
        picture.save(content := io.BytesIO(), "PNG", pnginfo=info, compress_level=1, compress_type=strategy)
        return content.getvalue()

    with atomic_write(path, overwrite) as draft:
        draft.write_bytes(in_background(encode))


def write_thumbnail(path: Path, result: Result, labels: Any) -> None:
    """Write a small JPEG, for a batch's review list and its report."""
    picture = _outlined(result, labels, min(int(THUMBNAIL_CELLS * result.diameter), LARGEST), THUMBNAIL_SIDE)
    with atomic_write(path, overwrite=True) as draft:
        picture.convert("RGB").save(draft, "JPEG", quality=70, subsampling=0)


def _outlined(result: Result, labels: Any, side: int, longest: int) -> PIL.Image.Image:
    """The central square of the middle plane of the middle frame, drawn `longest` pixels wide or high."""
    layout = result.layout
    index = tuple(length // 2 for length in layout.lengths(layout.series))
    step, depth = max(side // longest, 1), [slice(n // 2, n // 2 + 1) for n in layout.frame_shape[:-2]]
    window = depth + [slice(part.start, part.stop, step) for part in middle(layout.frame_shape[-2:], side)]
    frame = layout.frame(index, window, limits=result.graph(index)["limits"].astype(np.float32))
    frame = frame if layout.recipe.nuclei_channel is None else frame.parted()
    shape = frame.shape[-2:]
    shown = frame.colour().reshape(*shape, 3) if frame.rgb else frame.grey().clip(0, 1).reshape(shape)
    picture = (WHITE * shown).astype(np.uint8, order="C")
    ids = layout.annotation(labels, "label image", index, window).reshape(shape)
    if longest != max(shape):
        size = [max(round(n * longest / max(shape)), 1) for n in shape]
        picture = np.array(PIL.Image.fromarray(picture).resize((size[1], size[0]), PIL.Image.Resampling.BOX))
        for axis, count in enumerate(size):
            ids = ids.take(((np.arange(count) + 0.5) * shape[axis] / count).astype(int), axis)
    border = np.zeros(ids.shape, bool)
    border[:-1] = ids[:-1] != ids[1:]
    border[:, :-1] |= ids[:, :-1] != ids[:, 1:]
    picture.reshape(border.size, -1)[np.flatnonzero(border)] = ON_COLOUR if frame.rgb else WHITE + 1
    drawn = PIL.Image.fromarray(picture)
    if not frame.rgb:  # a palette leaves a third of the bytes to compress
        drawn.putpalette([*np.arange(WHITE + 1).repeat(3).tolist(), *ON_GREY])
    return drawn
