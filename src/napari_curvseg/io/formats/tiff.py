"""TIFF and its kin. Values stay as they are stored, as in napari, whatever the palette or grey scale."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, RESUNIT

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import CHUNK, Window, parallel_map
from napari_curvseg.engine.progress import report, step
from napari_curvseg.io.atomic import scratch
from napari_curvseg.io.formats.ome_xml import NOT_IMAGES, ome_images
from napari_curvseg.io.formats.ome_xml import description as description
from napari_curvseg.io.formats.pixels import OnDisk, check_size, chunks_along
from napari_curvseg.io.formats.tiff_calibration import imagej_scale, stated_steps
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image

_STRIPS = 16  # compressed in one step
_POSITIONS = {"mmstack": "R", "ndtiff": "R", "lsm": "MP"}  # the axes along which the stage moved


def series(path: Path) -> list[Series]:
    if described := ome_images(path):
        return [Series(number, image.name, image.files) for number, image in enumerate(described)]
    with _open(path) as (_, images):
        return [
            Series(number, "" if position else images[index].name, _files(images[index], path))
            for number, (index, position) in enumerate(_parts(images))
        ]


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    if not (described := ome_images(path)):
        return _read(path, None, number, lazy_bytes)
    image = described[number]
    stored = _read(image.files[0], image.alone(), 0, lazy_bytes)
    stated = {axis: size for axis, size in image.steps.items() if size}
    steps = stated if any(image.scale.values()) else {**stored.steps, **stated}
    return replace(
        stored, steps=steps, scale=image.scale, times=image.times, channel_names=image.channel_names
    )


def _read(path: Path, xml: str | None, number: int, lazy_bytes: int) -> Stored:
    with _open(path, xml) as (file, images):
        index, position = _parts(images)[number]
        image = images[index]
        page, axes = image.keyframe, image.axes
        piece = 0 if image.dataoffset is not None else math.prod(page.chunks) * image.dtype.itemsize
        check_size(image.shape, axes, piece)
        _check_whole(file, image)
        steps, scale = stated_steps(file, file.pages.first if xml else page), imagej_scale(file)
        data = _lazy(path, xml, index, image) if image.nbytes > lazy_bytes else image.asarray()
        if data.shape != image.shape:
            raise ValueError("its pixels do not fit its header")

    data = data[tuple(position.get(axis, slice(None)) for axis in axes)]
    axes = "".join(axis for axis in axes if axis not in position)
    if image.kind == "shaped":  # tifffile tags any bare stack of three or four planes as colour
        axes = axes.replace("SYX", "QYX")
    if image.kind == "imagej" and "T" not in axes and not (steps.get("Z") or scale.get("Z")):
        axes = axes.replace("Z", "Q")  # ImageJ calls the planes of any stack slices, also those of a movie
    rgb = "S" in axes and "C" not in axes and page.photometric != PHOTOMETRIC.SEPARATED
    rgb = rgb and page.photometric != PHOTOMETRIC.MINISBLACK and data.shape[axes.index("S")] in (3, 4)
    if rgb and axes.endswith("YXS"):  # and four stains as colour with alpha
        rgb = as_image(data[(0,) * (data.ndim - 3)], "YXC").rgb
    return Stored(data, axes if "C" in axes else axes.replace("S", "C"), steps, rgb, scale=scale)


def write(path: Path, labels: Image, record: str) -> None:
    """Write OME-TIFF in compressed strips, which ImageJ opens without a plugin."""
    if isinstance(labels.data, np.ndarray):
        return _write(path, labels, record)
    from napari_curvseg.io.formats import ome_zarr

    with scratch(path) as copy:  # strips cut across chunks, which would be computed many times
        with step(0, 0.7):
            data = ome_zarr.store(copy, labels.data)
        _write(path, replace(labels, data=data), record)


def _write(path: Path, labels: Image, record: str) -> None:
    data, rows = labels.data, max(1, CHUNK // labels.data.shape[-1])
    metadata: dict[str, Any] = {"axes": labels.axes, "Description": record}
    for axis, size in zip("XYZ", reversed(labels.spacing or ()), strict=False):
        metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "µm"}
    if labels.interval:
        metadata |= {"TimeIncrement": labels.interval, "TimeIncrementUnit": "s"}
    if labels.times:
        planes = math.prod(data.shape[1:-2])
        metadata["Plane"] = {"DeltaT": np.repeat(labels.times, planes).tolist()}
    tifffile.imwrite(
        path,
        _strips(data, rows),
        shape=data.shape,
        dtype=data.dtype,
        rowsperstrip=rows,
        ome=True,
        bigtiff=data.nbytes > 2**31,
        photometric="minisblack",
        compression="zlib",
        resolution=(1e4 / labels.spacing[-1], 1e4 / labels.spacing[-2]) if labels.spacing else None,
        resolutionunit=RESUNIT.CENTIMETER if labels.spacing else None,
        metadata=metadata,
    )


def store(path: Path, data: Any) -> None:
    """Write a bare array."""
    tifffile.imwrite(path, np.asarray(data), photometric="minisblack", compression="zlib")


def _strips(data: Any, rows: int) -> Iterator[bytes]:
    size = rows * _STRIPS
    bands = [
        (*index, slice(top, top + size))
        for index in np.ndindex(data.shape[:-2])
        for top in range(0, data.shape[-2], size)
    ]
    for done, window in enumerate(bands):
        report(done / len(bands))
        band = data[window]
        with step(0, 0):
            strips = [band[top : top + rows] for top in range(0, len(band), rows)]
            packed = parallel_map(
                lambda strip: bytes(imagecodecs.zlibng_encode(strip.tobytes(), level=2)), strips
            )
        yield from packed


@contextmanager
def _open(path: Path, xml: str | None = None) -> Iterator[tuple[Any, list[Any]]]:
    """The file and its images, without thumbnails and slide labels. `xml` replaces its OME metadata."""
    described: dict[str, Any] = {"omexml": xml, "is_mmstack": False, "is_shaped": False} if xml else {}
    with tifffile.TiffFile(path, **described) as file:
        if file.is_mmstack and (stated := file.micromanager_metadata):  # tifffile lists every plane
            counts = [
                stated["Summary"].get(name, 1) for name in ("Channels", "Slices", "Frames", "Positions")
            ]
            check_size(np.maximum(counts, stated["IndexMap"][:, :4].max(0)).tolist(), "CZTR")
        shapes = {image.shape for image in file.series}
        appended = file.is_shaped and len(file.series) == len(file.pages) > 1 and len(shapes) == 1
        if not appended:
            images = [
                image
                for image in file.series
                if not image.keyframe.is_reduced and image.name.lower() not in NOT_IMAGES
            ]
            yield file, images or file.series[:1]
            return
    with tifffile.TiffFile(path, is_shaped=False) as file:  # one stack, written a page at a time
        yield file, file.series


def _parts(images: list[Any]) -> list[tuple[int, dict[str, int]]]:
    """For each series, which of tifffile's holds it, and at which stage position."""
    parts = []
    for index, image in enumerate(images):
        axes = [axis for axis in image.axes if axis in _POSITIONS.get(image.kind, "")]
        for place in np.ndindex(*(image.shape[image.axes.index(axis)] for axis in axes)):
            parts.append((index, dict(zip(axes, place, strict=True))))
    return parts


def _files(image: Any, path: Path) -> tuple[Path, ...]:
    if not image.is_multifile:
        return (path,)
    return tuple(sorted({Path(page.parent.filehandle.path) for page in image if page is not None}))


def _check_whole(file: Any, image: Any) -> None:
    """Refuse a file that was cut short: tifffile would return the planes that are left, or blank ones."""
    if (file.is_ome or file.is_imagej or file.is_shaped) and image.kind == "generic":
        raise ValueError("its pages do not match its description")
    if image.dataoffset is not None and not image.is_multifile:
        whole = image.dataoffset + image.nbytes <= file.filehandle.size
    else:
        whole = all(
            page is not None
            and len(page.dataoffsets) >= math.prod(page.keyframe.chunked)
            and max(np.add(page.dataoffsets, page.databytecounts)) <= page.parent.filehandle.size
            for page in image
        )
    if image.kind not in ("ome", "imagej"):
        file.filehandle.seek(file.pages.next_page_offset)
        whole &= struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize)) == (0,)
    if not whole:
        raise ValueError("some of its pixels are missing")


def _lazy(path: Path, xml: str | None, index: int, image: Any) -> Any:
    page, sides = image.keyframe, {}
    if image.dataoffset is not None and not image.is_multifile:
        dtype = image.dtype.newbyteorder(image.parent.byteorder)
        read = partial(_mapped, path.resolve(), dtype, image.dataoffset, image.shape)
    else:
        dtype, read = image.dtype, partial(_decoded, path.resolve(), xml, index)
        if not page.is_tiled:  # a compressed strip is decoded whole
            sides = {
                "Y": page.rowsperstrip * max(1, 2048**2 // (page.rowsperstrip * page.imagewidth)),
                "X": -1,
            }
    return OnDisk(path, read, image.shape, dtype).pixels(image.axes, 0, chunks_along(image.axes, **sides))


def _mapped(path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], window: Window) -> Array:
    return np.array(np.memmap(path, dtype, "r", offset, shape)[window])


def _decoded(path: Path, xml: str | None, index: int, window: Window) -> Array:
    from napari_curvseg.io.formats.tiff_chunks import read_window

    with _open(path, xml) as (_, images):
        return read_window(images[index], window)
