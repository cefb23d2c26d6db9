"""A project's image: its file, its checksum, and finding it again."""

import hashlib
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window, slabs
from napari_curvseg.io.images import read_image
from napari_curvseg.project.header import ImageEntry, image_fields
from napari_curvseg.stacks.axes import as_image, in_order
from napari_curvseg.stacks.image import Image

ALL_HASHED = 2**25  # pixels. Of a larger image, the checksum takes some windows along the diagonal.
HASHED_WINDOWS, HASHED_SIDE = 16, 256


class ImageNotFound(CurvsegError):
    """A project's image has moved or changed. Opening it with `image=` says where the right one is."""


class ImageFile(NamedTuple):
    """The arguments with which `read_image` gives an image's pixels."""

    path: Path
    series: int | None = None
    axes: str | None = None

    def read(self, spacing: Any = None) -> Image:
        return read_image(self.path, self.axes, spacing=spacing, series=self.series)


def zarr_file(data: Any) -> Path | None:
    """The folder of a zarr array that lies on this machine's disk."""
    root = getattr(getattr(data, "store", None), "root", None)
    return root / data.path if isinstance(root, Path) else None


def checksum(data: Any, axes: str) -> str:
    """A hash of the pixels' values, whichever file or array holds them."""
    digest, shape = hashlib.sha256(), tuple(map(int, data.shape))
    if math.prod(shape) <= ALL_HASHED:
        data = np.asarray(data)
        windows: list[Window] = [(part,) for part in slabs(shape)]
    else:
        sides = np.minimum(shape, [{"T": 1, "Z": 1}.get(role, HASHED_SIDE) for role in axes])
        starts = np.linspace(0, shape - sides, HASHED_WINDOWS).astype(int)
        windows = [tuple(map(slice, start.tolist(), (start + sides).tolist())) for start in starts]
    for window in windows:
        digest.update(np.ascontiguousarray(data[window], data.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def holds(file: ImageFile, image: Image) -> bool:
    """Whether a file has an image's very pixels."""
    try:
        find_image(describe(image, file, file.path.parent), file.path.parent)
    except CurvsegError:
        return False
    return True


def describe(image: Image, file: ImageFile | None, folder: Path) -> ImageEntry:
    """The image's entry in a project in this folder."""
    relative = None
    if file:
        path, folder = file.path.resolve(), folder.resolve()
        relative = Path(os.path.relpath(path, folder)).as_posix() if path.drive == folder.drive else path.name
    return ImageEntry(
        file=relative,
        series=file and file.series,
        file_axes=file and file.axes,
        checksum=checksum(image.data, image.axes),
        shape=image.data.shape,
        **image_fields(image),
    )


def file_in(entry: ImageEntry, folder: Path) -> ImageFile | None:
    """Where the image should be: at its relative path, or else beside the project."""
    if entry.file is None:
        return None
    places = [(folder.resolve() / name).resolve() for name in (entry.file, Path(entry.file).name)]
    return ImageFile(
        next((path for path in places if path.exists()), places[0]), entry.series, entry.file_axes
    )


def find_image(entry: ImageEntry, folder: Path, given: Any = None) -> tuple[Image, ImageFile | None]:
    """The image of a project in this folder, and its file. `given` is a path or an array to take instead."""
    file = file_in(entry, folder) if given is None else None
    if isinstance(given, str | os.PathLike):
        file = ImageFile(Path(given).absolute(), entry.series, entry.file_axes)
    if file and not file.path.exists():
        raise ImageNotFound(f"The project's image, {file.path.name}, has moved; say where it is now.")
    found = file.read(entry.spacing) if file else given
    if not isinstance(found, Image):
        found = as_image(found, entry.axes) if np.ndim(found) == len(entry.axes) else None
    data = None if found is None else in_order(found.data, found.axes, entry.axes)
    if (
        found is None
        or data is None
        or tuple(data.shape) != entry.shape
        or checksum(data, entry.axes) != entry.checksum
    ):
        raise ImageNotFound(
            f"{file.path.name if file else 'This image'} has other pixels than the project was made on;"
            " say where the original is."
        )
    return replace(found, data=data, **image_fields(entry)), file
