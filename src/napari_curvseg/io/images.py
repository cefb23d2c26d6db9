"""Read any supported image file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.io.formats import ome_zarr, picture, tiff, vendor
from napari_curvseg.io.stored import Stored
from napari_curvseg.stacks.image import Image

PathLike = str | os.PathLike[str]

_FORMATS = {suffix: module for module in (tiff, picture, ome_zarr, vendor) for suffix in module.SUFFIXES}
IMAGE_SUFFIXES = tuple(_FORMATS)


def read_image(
    path: PathLike,
    axes: str | None = None,
    *,
    spacing: tuple[float, ...] | None = None,
    series: int | None = None,
) -> Image:
    """Read an image with its axes and calibration. Zarr and large files come as lazy Dask arrays.

    `axes` and `spacing` (z, y, x in micrometres) replace what the file says; `axes` is needed where it
    says nothing. `series`, counted from 0, picks one image from a file that holds several.
    """
    return read_stored(path, series).image(Path(path).name, axes, spacing)


def count_series(path: PathLike) -> int:
    """The number of separate images in a file, such as stage positions or the fields of a plate."""
    with _reading(Path(path)) as file_format:
        return int(file_format.count(Path(path)))


def is_image(path: Path) -> bool:
    """Whether the name, or for a zarr the content, is that of a supported image."""
    return ome_zarr.is_zarr(path) if path.is_dir() else path.suffix.lower() in _FORMATS


def image_stem(path: Path) -> str:
    """The name without its suffix, `.ome` included."""
    stem = path.stem if path.suffix.lower() in _FORMATS else path.name
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def read_stored(path: PathLike, series: int | None = None) -> Stored:
    """One image of a file, before its axes are settled."""
    path, count = Path(path), count_series(path)
    if count == 0:
        raise CurvsegError(f"{path.name} holds no image: copy or export it again.")
    if (series is None and count > 1) or not 0 <= (series or 0) < count:
        raise CurvsegError(f"{path.name} holds {count} series: choose one, from 0 to {count - 1}.")
    with _reading(path) as file_format:
        stored: Stored = file_format.read(path, series or 0)
    return stored


@contextmanager
def _reading(path: Path) -> Iterator[ModuleType]:
    """Give the module for the file's format, and turn whatever its library raises into a plain error."""
    try:
        if not path.exists():
            raise CurvsegError(f"{path} does not exist: check the path.")
        if not is_image(path):
            raise CurvsegError(
                f"{path.name} is not an image of a supported kind: use TIFF, PNG, JPEG, OME-Zarr, "
                "ND2, CZI or LIF."
            )
        if path.is_file() and path.stat().st_size == 0:
            raise CurvsegError(f"{path.name} is empty: copy or export it again.")
        yield ome_zarr if path.is_dir() else _FORMATS[path.suffix.lower()]
    except (CurvsegError, Cancelled, MemoryError):
        raise
    except PermissionError as error:
        raise CurvsegError(f"{path.name} may not be read: check its permissions.") from error
    except Exception as error:
        raise CurvsegError(
            f"{path.name} is damaged or incomplete ({error}): copy or export it again."
        ) from error
