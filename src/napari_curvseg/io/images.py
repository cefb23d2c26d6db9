"""Read any supported image file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.io.stored import Stored
from napari_curvseg.io.whole import PathLike, is_zarr
from napari_curvseg.stacks.image import Image

FORMATS = {
    **dict.fromkeys([".tif", ".tiff", ".btf"], "tiff"),
    **dict.fromkeys([".png", ".jpg", ".jpeg"], "picture"),
    **dict.fromkeys([".nd2", ".czi", ".lif"], "vendor"),
    ".zarr": "ome_zarr",
}
IMAGE_SUFFIXES = tuple(FORMATS)
LAZY_BYTES = 256 * 2**20
"""Pixels beyond this size stay on the disk until they are needed."""


def format_module(name: str) -> ModuleType:
    """Formats load when they are needed, since some of their libraries take a second."""
    return import_module(f"napari_curvseg.io.formats.{name}")


def read_image(
    path: PathLike,
    axes: str | None = None,
    *,
    spacing: Sequence[float] | None = None,
    series: int | None = None,
) -> Image:
    """Read an image with its axes and calibration. Zarr and large files come as lazy Dask arrays.

    `axes` and `spacing` (z, y, x in micrometres) replace what the file says; `axes` is needed where it
    says nothing. `series`, counted from 0, picks one image from a file that holds several.
    """
    return read_stored(path, series).image(Path(path).name, axes, None if spacing is None else tuple(spacing))


def count_series(path: PathLike) -> int:
    """The number of separate images in a file, such as stage positions or the fields of a plate."""
    with reading(Path(path)) as file_format:
        return int(file_format.count(Path(path)))


def is_image(path: Path) -> bool:
    """Whether the name, or for a zarr the content, is that of a supported image."""
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in FORMATS


def image_stem(path: Path) -> str:
    """The name without its suffix, `.ome` included."""
    stem = path.stem if path.suffix.lower() in FORMATS else path.name
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def read_stored(path: PathLike, series: int | None = None, *, lazy: bool = False) -> Stored:
    """One image of a file, before its axes are settled. `lazy` leaves even a small stack on the disk."""
    path, count = Path(path), count_series(path)
    if count == 0:
        raise CurvsegError(f"{path.name} holds no image: copy or export it again.")
    if (series is None and count > 1) or not 0 <= (series or 0) < count:
        raise CurvsegError(
            f"{path.name} holds {count} series: choose one from 0 to {count - 1} with --series."
        )
    with reading(path) as file_format:
        stored: Stored = file_format.read(path, series or 0, 0 if lazy else LAZY_BYTES)
    return stored


@contextmanager
def reading(path: Path) -> Iterator[ModuleType]:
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
        yield format_module(FORMATS[".zarr" if path.is_dir() else path.suffix.lower()])
    except (CurvsegError, Cancelled, MemoryError):
        raise
    except PermissionError as error:
        raise CurvsegError(f"{path.name} may not be read: check its permissions.") from error
    except Exception as error:
        raise CurvsegError(
            f"{path.name} is damaged or incomplete ({error}): copy or export it again."
        ) from error
