"""PNG and JPEG.

Pixels stay as they are stored, whatever turn a camera's EXIF tag asks for: napari shows them so, and
labels must lie on them. Their dots per inch are meant for printers and are no calibration.
"""

import threading
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageSequence

from napari_curvseg.engine.arrays import Array
from napari_curvseg.io.formats.pixels import check_size
from napari_curvseg.io.stored import Series, Stored

_opening = threading.Lock()


def series(path: Path) -> list[Series]:
    return [Series(0, "", (path,))]


def description(path: Path) -> str:
    with _open(path) as picture:
        return str(picture.info.get("Description", ""))


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    with _open(path) as picture:
        mode, indices = picture.mode, None
        frames = getattr(picture, "n_frames", 1) if picture.format == "PNG" else 1  # a JPEG's are previews
        shape = frames, picture.height, picture.width, len(picture.getbands())
        check_size(shape, "TYXS", 2 * frames * picture.height * picture.width * shape[-1])
        if frames > 1:
            first = int(picture.info.get("default_image", False))  # a cover, which is no frame
            data = np.stack(list(map(_shown, PIL.ImageSequence.Iterator(picture)))[first:])
        elif picture.format == "PNG" and mode not in ("1", "P"):  # Pillow would cut 16-bit colour to 8 bits
            data = imagecodecs.png_decode(path.read_bytes())
            data = data[..., :3] if mode == "RGB" else data  # one colour may be marked as transparent
        else:
            data, indices = _shown(picture), np.array(picture) if mode == "P" else None
    axes = ("TYXC" if frames > 1 else "YXC")[: data.ndim]
    if "C" in axes and (data.shape[-1] == 2 or (mode == "P" and not np.ptp(data[..., :3], axis=-1).any())):
        data, axes = data[..., 0], axes[:-1]  # grey with transparency, or through a palette
    return Stored(data, axes, rgb="C" in axes, indices=indices)


def _shown(picture: PIL.Image.Image) -> Array:
    if picture.mode in ("P", "CMYK", "YCbCr"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.array(picture)


def _open(path: Path) -> PIL.Image.Image:
    """Without Pillow's limit on pixels, which slides exceed. `check_size` takes its place."""
    with _opening:
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            return PIL.Image.open(path)
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit
