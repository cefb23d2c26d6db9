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
from napari_curvseg.io.images import FORMATS, format_module, read_stored
from napari_curvseg.io.records import LabelFacts, Source, read_record, record_text
from napari_curvseg.io.whole import PathLike, whole
from napari_curvseg.stacks.blocks import read_blocks
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.matching import label_layout


def write_labels(
    path: PathLike,
    labels: Any,
    image: Image,
    recipe: Recipe | None = None,
    *,
    inputs: Sequence[Source] = (),
    overwrite: bool = False,
) -> None:
    """Write NumPy or lazy labels, as OME-TIFF (`.tif`) or OME-Zarr (`.zarr`), a block at a time.

    `image` gives the axes and the calibration. The recipe and the `inputs` are recorded.
    """
    path, stack = Path(path), label_stack(labels, image)
    writer, data = label_format(path), stack.data
    with whole(path, overwrite) as draft:
        with step(0, 0.2):
            extremes = np.array([(part.min(), part.max()) for _, part in read_blocks(data)])
        if extremes.min() < 0 or extremes.max() >= 2**32:
            raise CurvsegError("Label files hold numbers from 0 to 4,294,967,295: renumber the labels.")
        facts = LabelFacts(axes=image.axes.replace("C", ""), largest=int(extremes.max()))
        known = np.uint32 if data.dtype.itemsize > 4 else data.dtype.newbyteorder("=")  # OME has no int64
        with step(0.2, 1):
            stack = replace(stack, data=data.astype(known, copy=False))
            writer.write(draft, stack, record_text(recipe, inputs, facts))


def read_labels(path: PathLike, axes: str | None = None) -> Image:
    """Read labels. Those from `write_labels` come back with their own axes, also those of length 1."""
    stored, name = read_stored(path), Path(path).name
    labels = stored.image(name, axes, None)
    if labels.data.dtype.kind not in "iu" or labels.rgb:
        raise CurvsegError(f"{name} holds no labels: they must be one whole number for each pixel.")
    facts = None if axes else read_record(path).labels
    if facts is None:
        return labels
    lost = "".join(axis for axis in facts.axes if axis not in labels.axes)
    order = [(lost + labels.axes).index(axis) for axis in facts.axes]
    data = labels.data[(None,) * len(lost)].transpose(order)
    return replace(stored, data=data, axes=facts.axes).image(name, None, None)


def label_format(path: Path) -> ModuleType:
    """The module that writes labels under this name."""
    name = FORMATS.get(path.suffix.lower())
    if name not in ("tiff", "ome_zarr"):
        raise CurvsegError(f"Labels cannot be saved as {path.name}: end the name in .ome.tif or .ome.zarr.")
    return format_module(name)


def label_stack(labels: Any, image: Image) -> Image:
    """The labels with their image's calibration, in T, Z, Y, X order."""
    own = label_layout(labels, image).axes
    if not hasattr(labels, "transpose"):
        import dask.array as da

        labels = da.from_array(labels)
    axes = "".join(axis for axis in "TZYX" if axis in own)
    data = labels.transpose([own.index(axis) for axis in axes])
    return Image(data, axes, image.spacing, interval=image.interval)
