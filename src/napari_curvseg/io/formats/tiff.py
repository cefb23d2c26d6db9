"""TIFF, with the metadata of OME-TIFF and ImageJ."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, RESUNIT

from napari_curvseg.engine.parallel import CHUNK, parallel_map
from napari_curvseg.engine.progress import report, step
from napari_curvseg.io.stored import Stored, step_along
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image

_PRINTED_PIXEL = 20.0  # µm. Resolution tags coarser than this (72 to 1,200 dpi) are meant for paper.
_STRIPS = 16  # compressed in one step

Steps = dict[str, float | None]


def count(path: Path) -> int:
    with _open(path) as (_, images):
        return len(images)


def description(path: Path) -> str:
    with tifffile.TiffFile(path) as file:
        return ElementTree.fromstring(file.ome_metadata or "<OME/>").findtext("{*}Image/{*}Description", "")


def read(path: Path, series: int, lazy_bytes: int) -> Stored:
    with _open(path) as (file, images):
        image = images[series]
        _check_whole(file, image)
        page, axes = image.keyframe, image.axes
        steps, names = _tag_steps(page), tuple[str, ...]()
        if image.kind == "ome":
            steps, names = _ome_metadata(file.ome_metadata, file.series.index(image))
        elif image.kind == "imagej":
            steps |= _imagej_steps(file.imagej_metadata, page)
        data = _lazy(path, series, image) if image.nbytes > lazy_bytes else image.asarray()
        if image.kind not in ("ome", "imagej"):  # in these, a colour table only tints the measured values
            data, axes = _as_shown(data, axes, page)

    if image.kind == "shaped":  # tifffile tags any bare stack of three or four planes as colour
        axes = axes.replace("SYX", "QYX")
    rgb = "S" in axes and "C" not in axes and page.photometric != PHOTOMETRIC.SEPARATED
    rgb = rgb and page.photometric != PHOTOMETRIC.MINISBLACK and data.shape[axes.index("S")] in (3, 4)
    if rgb and axes.endswith("YXS"):  # and four stains as colour with alpha
        rgb = as_image(data[(0,) * (data.ndim - 3)], "YXC").rgb
    return Stored(data, axes if "C" in axes else axes.replace("S", "C"), steps, rgb, names)


def write(path: Path, labels: Image, record: str) -> None:
    """Write OME-TIFF in compressed strips, which ImageJ opens without a plugin."""
    data, rows = labels.data, max(1, CHUNK // labels.data.shape[-1])
    if not isinstance(data, np.ndarray):  # strips cut across chunks, which would be computed many times
        from napari_curvseg.io.formats.ome_zarr import store

        with step(0, 0.7):
            data = store(path.with_name("strips"), data)
    metadata: dict[str, Any] = {"axes": labels.axes, "Description": record}
    for axis, size in zip("XYZ", reversed(labels.spacing or ()), strict=False):
        metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "µm"}
    if labels.interval:
        metadata |= {"TimeIncrement": labels.interval, "TimeIncrementUnit": "s"}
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
            packed = parallel_map(lambda strip: zlib.compress(strip.tobytes(), 1), strips)
        yield from packed


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, list[Any]]]:
    """The file and its images, without thumbnails and slide labels."""
    with tifffile.TiffFile(path) as file:
        shapes = {image.shape for image in file.series}
        appended = file.is_shaped and len(file.series) == len(file.pages) > 1 and len(shapes) == 1
        if not appended:
            images = [
                image
                for image in file.series
                if not image.keyframe.is_reduced and image.name.lower() not in ("thumbnail", "label", "macro")
            ]
            yield file, images
            return
    with tifffile.TiffFile(path, is_shaped=False) as file:  # one stack, written a page at a time
        yield file, file.series


def _check_whole(file: Any, image: Any) -> None:
    """Refuse a file that was cut short: tifffile would return the planes that are left, or blank ones."""
    if (file.is_ome or file.is_imagej or file.is_shaped) and image.kind == "generic":
        raise ValueError("its pages do not match its description")
    if image.dataoffset is not None:
        whole = image.dataoffset + image.nbytes <= file.filehandle.size
    else:
        whole = all(
            page is not None
            and max(np.add(page.dataoffsets, page.databytecounts)) <= page.parent.filehandle.size
            for page in image
        )
    if image.kind not in ("ome", "imagej"):
        file.filehandle.seek(file.pages.next_page_offset)
        whole &= struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize)) == (0,)
    if not whole:
        raise ValueError("some of its pixels are missing")


def _tag_steps(page: Any) -> Steps:
    unit = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}.get(page.resolutionunit)
    steps = _resolution_steps(page, unit)
    return {axis: size for axis, size in steps.items() if size and size < _PRINTED_PIXEL}


def _resolution_steps(page: Any, unit: Any) -> Steps:
    return {
        axis: step_along(axis, dots and 1 / dots, unit)
        for axis, dots in zip("XY", page.resolution, strict=True)
    }


def _imagej_steps(metadata: dict[str, Any], page: Any) -> Steps:
    unit = metadata.get("unit")
    steps = {"T": step_along("T", metadata.get("finterval"), metadata.get("tunit", "s"))}
    depth, depth_unit = metadata.get("spacing"), metadata.get("zunit", unit)
    if unit in ("inch", "cm"):
        # ImageJ took these from the tags of another program's file, and kept its description as Info.
        described = re.search(
            r'PhysicalSizeZ="([\d.eE+-]+)"(?: \w+ZUnit="(.+?)")?', str(metadata.get("Info"))
        )
        if depth is None and described:
            depth, depth_unit = described[1], described[2] or "um"
    elif step_along("X", 1, unit):
        steps |= _resolution_steps(page, unit)
        steps["Y"] = _resolution_steps(page, metadata.get("yunit", unit))["Y"]
        depth = depth or 1  # ImageJ leaves out a depth of 1
    return steps | {"Z": step_along("Z", depth, depth_unit)}


def _ome_metadata(xml: str, index: int) -> tuple[Steps, tuple[str, ...]]:
    image = ElementTree.fromstring(xml).findall("{*}Image")[index]
    (pixels,) = image.findall("{*}Pixels")
    steps = {
        axis: step_along(axis, pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "ZYX"
    }
    steps["T"] = step_along("T", pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    return steps, names if any(names) else ()


def _as_shown(data: Any, axes: str, page: Any) -> tuple[Any, str]:
    """Apply a palette or an inverted grey scale. A palette that only tints a grey ramp is left out."""
    if page.photometric == PHOTOMETRIC.MINISWHITE and data.dtype.kind in "ub":
        return ~data if data.dtype == bool else 2**page.bitspersample - 1 - data, axes
    if page.photometric != PHOTOMETRIC.PALETTE:
        return data, axes
    palette = page.colormap.T
    if (palette[1:] >= palette[:-1]).all():
        return data, axes
    palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    grey = not np.ptp(palette, axis=1).any()
    planes = [
        column.take(data) if isinstance(data, np.ndarray) else data.map_blocks(column.take, dtype=np.uint8)
        for column in palette.T[: 1 if grey else 3]
    ]
    return (planes[0], axes) if grey else (np.stack(planes, axis=-1), axes + "S")


@dataclass(frozen=True)
class _OnDisk:
    """A series that is opened for each read, so that it travels to workers and holds no file open."""

    path: Path
    series: int
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int | None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        if self.offset is not None:
            return np.array(np.memmap(self.path, self.dtype, "r", self.offset, self.shape)[key])
        import zarr

        with _open(self.path) as (_, images), images[self.series].aszarr(level=0) as pages:
            return np.asarray(zarr.open_array(pages, mode="r")[key])


def _lazy(path: Path, series: int, image: Any) -> Any:
    import dask.array as da  # with zarr, a second's start-up that ordinary files do without

    offset = image.dataoffset
    dtype = image.dtype if offset is None else image.dtype.newbyteorder(image.parent.byteorder)
    page, sides = image.keyframe, {"Y": 2048, "X": 2048, "S": -1, "Z": "auto"}
    if offset is None and not page.is_tiled:  # a compressed strip is decoded whole
        sides |= {"Y": page.rowsperstrip * max(1, 2048**2 // (page.rowsperstrip * page.imagewidth)), "X": -1}
    chunks = tuple(sides.get(axis, 1) for axis in image.axes)
    on_disk = _OnDisk(path.resolve(), series, image.shape, dtype, offset)
    return da.from_array(on_disk, chunks, name=False, fancy=False, meta=np.empty((0,) * image.ndim, dtype))
