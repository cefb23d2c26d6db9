"""OME-Zarr 0.1 to 0.5, in any layout, and plain zarr arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr

from napari_curvseg.engine.progress import step
from napari_curvseg.io.stored import Stored, step_along
from napari_curvseg.io.whole import is_zarr
from napari_curvseg.stacks.blocks import read_blocks
from napari_curvseg.stacks.image import Image

_ROLES = {"time": "T", "channel": "C"}
_CHUNK = 1024


def description(path: Path) -> str:
    return str(zarr.open(path, mode="r").attrs.get("curvseg", ""))


def count(path: Path) -> int:
    return len(list(_images(path)))


def read(path: Path, series: int, lazy_bytes: int) -> Stored:
    node = list(_images(path.resolve()))[series]
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        axes = "".join(_role({"name": name}) for name in names) if isinstance(names, list | tuple) else ""
        return Stored(da.from_zarr(node), axes or "YX".rjust(node.ndim, "?")[-node.ndim :])

    ome = _ome(node)
    pyramid = ome["multiscales"][0]
    finest = pyramid["datasets"][0]
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    axes = "".join(map(_role, described))
    scale = np.ones(len(axes))
    for level in (finest, pyramid):
        for transform in level.get("coordinateTransformations") or ():
            scale *= transform.get("scale", 1)
    channels = ome.get("omero", {}).get("channels", ())
    return Stored(
        da.from_zarr(node[finest["path"]]),
        axes,
        {
            role: step_along(role, size, axis.get("unit"))
            for role, size, axis in zip(axes, scale, described, strict=True)
        },
        channel_names=tuple(channel.get("label") or "" for channel in channels),
    )


def write(path: Path, labels: Image, record: str) -> None:
    """Write OME-Zarr 0.4, which every reader knows, halving Y and X until a plane fits one chunk."""
    group = zarr.create_group(path, zarr_format=2)
    sizes = dict(zip("XYZ", reversed(labels.spacing or ()), strict=False))
    if labels.interval:
        sizes["T"] = labels.interval
    data, datasets = labels.data, list[dict[str, Any]]()
    while True:
        level = len(datasets)
        with step(1 - 4.0**-level, 1 - 4.0 ** -(level + 1)):
            array = store(path / str(level), data)
        scale = [sizes.get(axis, 1.0) * (2**level if axis in "YX" else 1) for axis in labels.axes]
        datasets.append(
            {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        )
        if max(data.shape[-2:]) <= _CHUNK:
            break
        data = da.from_zarr(array)[..., ::2, ::2]
    axes = [
        {"name": axis.lower(), "type": "time" if axis == "T" else "space"}
        | ({"unit": "second" if axis == "T" else "micrometer"} if axis in sizes else {})
        for axis in labels.axes
    ]
    pyramid = {"version": "0.4", "name": "labels", "axes": axes, "datasets": datasets}
    group.update_attributes({"multiscales": [pyramid], "image-label": {"version": "0.4"}, "curvseg": record})


def store(path: Path, data: Any) -> Any:
    """Copy a NumPy or Dask array into a new zarr array."""
    array = zarr.create_array(
        path,
        shape=data.shape,
        dtype=data.dtype,
        chunks=(1,) * (data.ndim - 2) + tuple(min(length, _CHUNK) for length in data.shape[-2:]),
        chunk_key_encoding={"name": "v2", "separator": "/"},
        zarr_format=2,
    )
    for window, values in read_blocks(data):
        array[window] = values
    return array


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _images(path: Path) -> Iterator[Any]:
    """The images at or below a folder: bioformats2raw's series and a plate's fields, in their order."""
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array) or "multiscales" in _ome(node):
        yield node
    else:
        for child in sorted(filter(is_zarr, path.iterdir()), key=lambda child: (len(child.name), child)):
            yield from _images(child)


def _role(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).lower()
    return _ROLES.get(axis.get("type") or name) or (name.upper() if name in set("tczyx") else "?")
