"""Labels as OME-TIFF or OME-Zarr, with their axes, calibration and recipe."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.images import FORMATS, format_module, list_series, read_stored, reading
from napari_curvseg.io.records import LabelFacts, Source, read_record, record_text
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.stacks.axes import as_image, in_order, ordered
from napari_curvseg.stacks.blocks import read_blocks
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import label_layout


def write_labels(
    path: PathLike,
    labels: Any,
    image: Any,
    recipe: Recipe | None = None,
    *,
    inputs: Sequence[Source] = (),
    overwrite: bool = False,
) -> None:
    """Write NumPy or lazy labels, as OME-TIFF (`.tif`) or OME-Zarr (`.zarr`), a block at a time.

    `image`, an `Image` or a plain picture, gives the axes and the calibration. The recipe and the `inputs`
    are recorded.
    """
    path, image = Path(path), as_image(image)
    stack = label_stack(labels, image)
    writer, data = label_format(path), stack.data
    with atomic_write(path, overwrite) as draft:
        with step(0, 0.2):
            extremes = np.array([(part.min(), part.max()) for _, part in read_blocks(data)])
        if extremes.min() < 0 or extremes.max() >= 2**32:
            raise CurvsegError("Label files hold numbers from 0 to 4,294,967,295: renumber the labels.")
        facts = LabelFacts(axes=image.axes.replace("C", ""), largest=int(extremes.max()))
        known = np.uint32 if data.dtype.itemsize > 4 else data.dtype.newbyteorder("=")  # OME has no int64
        with step(0.2, 1):
            stack = replace(stack, data=data.astype(known, copy=False))
            writer.write(draft, stack, record_text(recipe, inputs, facts))


def write_map(path: Path, data: Any, image: Image, record: str, *, overwrite: bool) -> None:
    """Write an array with the image's axes, or with those of its labels."""
    own = image.axes if data.ndim == len(image.axes) else image.axes.replace("C", "")
    stack = replace(image, data=in_order(data, own, ordered(own)), axes=ordered(own))
    with atomic_write(path, overwrite) as draft:
        label_format(path).write(draft, stack, record)


def write_plain(path: Path, labels: Any) -> None:
    """Write or replace an array whose axes are unknown, as plain TIFF or zarr."""
    writer = label_format(path)
    with atomic_write(path, overwrite=True) as draft:
        writer.store(draft, labels)


def read_labels(path: PathLike, axes: str | None = None) -> Image:
    """Read labels. Those from `write_labels` come back with their own axes, also those of length 1.

    Of an OME-Zarr image, these are the ones in its `labels` folder. Of a picture with a palette, they are
    the palette's numbers.
    """
    stored, path = read_stored(path), Path(path)
    if groups := [] if stored.is_labels else label_groups(list_series(path)[0]):
        if len(groups) > 1:
            names = ", ".join(group.name for group in groups)
            raise CurvsegError(f"{path.name} holds several labels ({names}): give one, such as {groups[0]}.")
        return read_labels(groups[0], axes)
    if stored.indices is not None:
        stored = Stored(stored.indices, "YX")
    if not axes and "C" in stored.axes and stored.data.shape[stored.axes.index("C")] == 1:
        stored = replace(stored, axes=stored.axes.replace("C", "-"))
    name = path.name
    labels = stored.image(name, axes, None)
    if labels.data.dtype.kind not in "iu" or labels.rgb:
        raise CurvsegError(f"{name} holds no labels: they must be one whole number for each pixel.")
    facts = None if axes else read_record(path).labels
    if facts is None:
        return labels
    data = in_order(labels.data, labels.axes, facts.axes)
    return replace(stored, data=data, axes=facts.axes).image(name, None, None)


def label_groups(series: Series) -> list[Path]:
    """The label images that an OME-Zarr stores with a series. Other formats have none."""
    folder = series.files[0]
    if not folder.is_dir():
        return []
    with reading(folder) as ome_zarr:
        return list(ome_zarr.label_groups(folder))


def read_mask(path: PathLike) -> Any:
    """Where a file is not 0, without its axes of length 1. A colour picture may be painted in any colour."""
    stored = read_stored(path)
    mask = stored.data
    if Path(path).suffix.lower() in (".jpg", ".jpeg"):  # compression leaves specks around what was painted
        mask = mask * (mask > mask.max() / 2)
    if stored.rgb:
        bands = np.moveaxis(mask, stored.axes.index("C"), 0)
        clear = len(bands) == 4 and not bands[3].all() and bands[3].any()  # painted on a transparent layer
        mask = bands[3] if clear else bands[:3].any(0)
    return mask.squeeze() != 0


def label_format(path: Path) -> ModuleType:
    """The module that writes labels under this name."""
    if path.suffix.lower() not in (".tif", ".tiff", ".btf", ".zarr"):
        raise CurvsegError(f"Labels cannot be saved as {path.name}: end the name in .ome.tif or .ome.zarr.")
    return format_module(FORMATS[path.suffix.lower()])


def label_stack(labels: Any, image: Image) -> Image:
    """The labels with their image's calibration, in T, Z, Y, X order."""
    own = label_layout(labels, image).axes
    if not hasattr(labels, "transpose"):
        import dask.array as da

        labels = da.from_array(labels)
    data = in_order(labels, own, ordered(own))
    return replace(image, data=data, axes=ordered(own), rgb=False, channel_names=())
