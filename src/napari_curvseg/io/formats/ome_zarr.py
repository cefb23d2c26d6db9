"""OME-Zarr 0.1 to 0.6, in any layout, and plain zarr arrays.

This reads the attributes itself. ngff-zarr 0.50 refuses arrays in LZ4, BZ2 or LZMA, drops a pyramid's own
scale and translation, and gives arrays that cannot be sent to a cluster.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr

from napari_curvseg.engine.progress import step
from napari_curvseg.io.atomic import is_zarr
from napari_curvseg.io.formats.pixels import OnDisk, check_size
from napari_curvseg.io.messages import Unreadable
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.io.units import step_along, unit_size
from napari_curvseg.stacks.blocks import read_blocks
from napari_curvseg.stacks.image import Image

_ROLES = {"time": "T", "channel": "C"}
_CHUNK = 1024


def description(path: Path) -> str:
    return str(zarr.open(path, mode="r").attrs.get("curvseg", ""))


def series(path: Path) -> list[Series]:
    """A plate's are named by their well and field, as in B/3/0."""
    return [
        Series(number, "/".join(image.relative_to(path).parts), (image,))
        for number, image in enumerate(_images(path))
    ]


def label_groups(image: Path) -> list[Path]:
    """The label images that are stored within an image's folder."""
    return list(_images(image / "labels")) if is_zarr(image / "labels") else []


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    node = zarr.open(list(_images(path.resolve()))[number], mode="r")
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        axes = "".join(_role({"name": name}) for name in names) if isinstance(names, list | tuple) else ""
        axes = axes if {*"YX"} <= {*axes} else "YX".rjust(node.ndim, "?")[-node.ndim :]
        return Stored(_pixels(path, node, axes), axes)

    ome = _ome(node)
    pyramid = ome["multiscales"][0]
    finest = pyramid["datasets"][0]
    system = pyramid.get("coordinateSystems", [pyramid])[0]
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in system.get("axes", "tczyx")]
    axes, units = "".join(map(_role, described)), [axis.get("unit") for axis in described]
    scale, origin = np.ones(len(axes)), np.zeros(len(axes))
    for level in (finest, pyramid):
        for transform in level.get("coordinateTransformations") or ():
            for part in transform.get("transformations", [transform]):
                scale, origin = (
                    scale * part.get("scale", 1),
                    origin * part.get("scale", 1) + part.get("translation", 0),
                )
    sides = list(zip(axes, scale.tolist(), origin.tolist(), units, strict=True))
    bare = {role: abs(size) for role, size, _, unit in sides if role in "ZYX" and not unit_size(role, unit)}
    channels = ome.get("omero", {}).get("channels", ())
    return Stored(
        _pixels(path, node[finest["path"]], axes),
        axes,
        {role: step_along(role, size, unit) for role, size, _, unit in sides},
        channel_names=tuple(channel.get("label") or "" for channel in channels),
        scale={} if {*bare.values()} <= {1} else bare,  # writers put 1 where they know nothing
        origin={role: place * (unit_size(role, unit) or 1) for role, _, place, unit in sides},
        is_labels="image-label" in ome
        or (path.resolve().parent.name == "labels" and is_zarr(path.resolve().parent)),
    )


def _pixels(path: Path, array: Any, axes: str) -> Any:
    if array.ndim != len(axes):
        raise Unreadable(f"names {len(axes)} axes for an array with {array.ndim}: export it again.")
    check_size(array.shape, axes, math.prod(array.chunks) * array.dtype.itemsize, array.nchunks)
    return OnDisk(path, array.__getitem__, array.shape, array.dtype).pixels(axes, -1, array.chunks)


def write(path: Path, labels: Image, record: str) -> None:
    """Write OME-Zarr 0.4, which every reader knows, halving Y and X until a plane fits one chunk."""
    group = zarr.create_group(path, zarr_format=2)
    sizes = dict(zip("XYZ", reversed(labels.spacing or ()), strict=False))
    if labels.interval:
        sizes["T"] = labels.interval
    scales = dict(zip("XYZ", reversed(labels.proportions or ()), strict=False)) | sizes
    origin = dict(zip("XYZ", reversed(labels.origin or ()), strict=False))
    moves = [{"type": "translation", "translation": [origin.get(axis, 0.0) for axis in labels.axes]}]
    data, datasets = labels.data, list[dict[str, Any]]()
    while True:
        level = len(datasets)
        with step(1 - 4.0**-level, 1 - 4.0 ** -(level + 1)):
            array = store(path / str(level), data)
        scale = [scales.get(axis, 1.0) * (2**level if axis in "YX" else 1) for axis in labels.axes]
        transforms = [{"type": "scale", "scale": scale}, *(moves if any(origin.values()) else [])]
        datasets.append({"path": str(level), "coordinateTransformations": transforms})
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


def _images(path: Path) -> Iterator[Path]:
    """The images at or below a folder: bioformats2raw's series and a plate's fields, in their order."""
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array) or "multiscales" in _ome(node):
        yield path
    else:
        for child in sorted(filter(is_zarr, path.iterdir()), key=lambda child: (len(child.name), child)):
            yield from _images(child)


def _role(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).lower()
    return _ROLES.get(axis.get("type") or name) or (name.upper() if name in set("tczyx") else "?")
