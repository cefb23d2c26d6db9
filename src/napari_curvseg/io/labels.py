"""Labels as OME-TIFF or OME-Zarr, with their axes, calibration and recipe."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import dask.array as da
import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.formats import ome_zarr, tiff
from napari_curvseg.io.images import PathLike, read_stored
from napari_curvseg.io.recipes import recipe_text
from napari_curvseg.io.whole import whole
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import check_labels


def write_labels(
    path: PathLike,
    labels: Any,
    image: Image,
    recipe: Recipe | None = None,
    *,
    source: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write NumPy or lazy labels, as OME-TIFF (`.tif`) or OME-Zarr (`.zarr`), a block at a time.

    `image` gives the axes and the calibration. The recipe is recorded, with `source`: how the input
    was read.
    """
    path, stack = Path(path), as_image(labels, image)
    writer = label_format(path)
    record = recipe_text(recipe, source=source or {}, labels={"axes": image.axes.replace("C", "")})
    with whole(path, overwrite) as draft:
        writer.write(draft, stack, record)


def read_labels(path: PathLike, axes: str | None = None) -> Image:
    """Read labels. Those from `write_labels` come back with their own axes, also those of length 1."""
    stored = read_stored(path)
    labels = stored.image(Path(path).name, axes, None)
    if labels.data.dtype.kind not in "iu" or labels.rgb:
        raise CurvsegError(
            f"{Path(path).name} holds no labels: they must be one whole number for each pixel."
        )
    if axes or not stored.record.startswith("format ="):
        return labels
    own = tomllib.loads(stored.record)["labels"]["axes"]
    lost = "".join(axis for axis in own if axis not in labels.axes)
    data = labels.data[(None,) * len(lost)].transpose([(lost + labels.axes).index(axis) for axis in own])
    return replace(stored, data=data, axes=own).image(Path(path).name, None, None)


def label_format(path: Path) -> ModuleType:
    """The module that writes labels under this name."""
    for module in (tiff, ome_zarr):
        if path.suffix.lower() in module.SUFFIXES:
            return module
    raise CurvsegError(f"Labels cannot be saved as {path.name}: end the name in .ome.tif or .ome.zarr.")


def as_image(labels: Any, image: Image) -> Image:
    """The labels with their image's calibration, in T, Z, Y, X order and a type that OME knows."""
    check_labels(labels, image)
    own = image.axes.replace("C", "")
    axes = "".join(axis for axis in "TZYX" if axis in own)
    data = labels if isinstance(labels, np.ndarray | da.Array) else da.from_array(labels)
    if data.dtype.itemsize > 4:
        if data.min() < 0 or data.max() >= 2**32:
            raise CurvsegError("Label files hold numbers from 0 to 4,294,967,295: renumber the labels.")
        data = data.astype(np.uint32)
    data = data.astype(data.dtype.newbyteorder("="), copy=False).transpose([own.index(axis) for axis in axes])
    return Image(data, axes, image.spacing, interval=image.interval)
