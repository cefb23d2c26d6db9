"""PNG and JPEG.

Pixels stay as they are stored, whatever turn a camera's EXIF tag asks for: napari shows them so, and
labels must lie on them. Their dots per inch are meant for printers and are no calibration.
"""

from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from napari_curvseg.io.stored import Stored


def count(path: Path) -> int:
    return 1


def description(path: Path) -> str:
    with PIL.Image.open(path) as picture:
        return str(picture.info.get("Description", ""))


def read(path: Path, series: int, lazy_bytes: int) -> Stored:
    with PIL.Image.open(path) as picture:
        mode = picture.mode
        if picture.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits
            data = imagecodecs.png_decode(path.read_bytes())
        else:
            data = np.array(picture if mode == "L" else picture.convert("RGB"))
    if data.ndim == 3 and (data.shape[2] == 2 or (mode == "P" and not np.ptp(data[..., :3], axis=2).any())):
        data = data[..., 0]  # grey with transparency, or through a palette
    return Stored(data, "YXC"[: data.ndim], rgb=data.ndim == 3)
