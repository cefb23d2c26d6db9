"""Read any supported image file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.resources import free_memory
from napari_curvseg.io.atomic import PathLike, is_zarr
from napari_curvseg.io.messages import plain_errors
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.stacks.image import Image

FORMATS = {
    **dict.fromkeys([".tif", ".tiff", ".btf", ".tf8", ".tf2", ".stk", ".lsm", ".ome"], "tiff"),
    **dict.fromkeys([".png", ".jpg", ".jpeg"], "picture"),
    **{f".{name}": name for name in ("nd2", "czi", "lif")},
    ".zarr": "ome_zarr",
}
IMAGE_SUFFIXES = tuple(FORMATS)
LAZY_BYTES = 256 * 2**20
"""Pixels beyond this size, or a quarter of the free memory, stay on the disk until they are needed."""
_SIGNATURES = {(b"II*\0", b"MM\0*"): "tiff", (b"\x89PNG", b"\xff\xd8\xff"): "picture"}  # overrule the name


def format_module(name: str) -> ModuleType:
    """Formats load when they are needed, since some of their libraries take a second."""
    try:
        return import_module(f"napari_curvseg.io.formats.{name}")
    except ModuleNotFoundError as error:
        if name not in ("nd2", "czi", "lif"):
            raise
        python = ", and Python 3.13 or earlier" if name == "czi" else ""
        raise CurvsegError(
            f'Reading {name.upper()} files needs the "formats" extra{python}:'
            ' pip install "napari-curvseg[formats]".'
        ) from error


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


def list_series(path: PathLike) -> list[Series]:
    """The separate images that have pixels in a file, such as stage positions or the fields of a plate.

    The files of a linked OME-TIFF set number their series alike, and each lists only those that it holds.
    """
    return _own(Path(path), _all_series(Path(path)))


def count_series(path: PathLike) -> int:
    """How many series can be read through a file, with those in the files that are linked to it."""
    return len(_all_series(Path(path)))


def _all_series(path: Path) -> list[Series]:
    with reading(path) as file_format:
        return list(file_format.series(path))


def _own(path: Path, found: list[Series]) -> list[Series]:
    """All of them, for a companion file or a zarr."""
    return [series for series in found if path.absolute() in series.files] or found


def is_image(path: Path) -> bool:
    """Whether the name, or for a zarr the content, is that of a supported image."""
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in FORMATS


def image_stem(path: Path) -> str:
    """The name without its suffix, `.ome` included."""
    stem = path.stem if path.suffix.lower() in FORMATS else path.name
    return re.sub(r"\.(ome|companion)$", "", stem, flags=re.IGNORECASE)


def read_stored(path: PathLike, series: int | None = None, *, lazy: bool = False) -> Stored:
    """One image of a file, before its axes are settled. `lazy` leaves even a small stack on the disk."""
    path, found = Path(path), _all_series(Path(path))
    if not found:
        raise CurvsegError(f"{path.name} holds no image: copy or export it again.")
    if series is None and len(own := _own(path, found)) == 1:
        series = own[0].number
    if series not in range(len(found)):
        raise CurvsegError(
            f"{path.name} holds {len(found)} series: choose one from 0 to {len(found) - 1} with --series."
        )
    with reading(path) as file_format:
        stored: Stored = file_format.read(path, series, 0 if lazy else min(LAZY_BYTES, free_memory() // 4))
    return stored.settled()


@contextmanager
def reading(path: Path) -> Iterator[ModuleType]:
    """Give the module for the file's format, and turn whatever its library raises into a plain error."""
    with plain_errors(path):
        if not path.exists():
            raise CurvsegError(f"{path} does not exist: check the path.")
        if not is_image(path):
            raise CurvsegError(
                f"{path.name} is not an image of a supported kind: use TIFF, PNG, JPEG, OME-Zarr, "
                "ND2, CZI or LIF."
            )
        if path.is_file() and path.stat().st_size == 0:
            raise CurvsegError(f"{path.name} is empty: copy or export it again.")
        yield format_module(_format(path))


def _format(path: Path) -> str:
    if path.is_dir():
        return FORMATS[".zarr"]
    with path.open("rb") as file:
        start = file.read(4)
    by_content = (name for starts, name in _SIGNATURES.items() if start.startswith(starts))
    return next(by_content, FORMATS[path.suffix.lower()])
