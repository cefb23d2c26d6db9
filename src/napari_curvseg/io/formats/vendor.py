"""The microscope makers' own formats, through BioIO."""

import importlib
from pathlib import Path
from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.stored import Stored, step_along


def count(path: Path) -> int:
    return len(_open(path).scenes)


def description(path: Path) -> str:
    return ""


def read(path: Path, series: int, lazy_bytes: int) -> Stored:
    file = _open(path)
    file.set_scene(series)
    sizes = dict(file.dims.items())  # with the tiles of a mosaic stitched
    native = dict.fromkeys(file.reader.dims.order + file.dims.order)
    axes = "".join(axis for axis in native if axis in "YX" or sizes.get(axis, 1) > 1)
    data = file.get_image_dask_data(axes)
    rgb = "S" in axes and "C" not in axes
    if rgb and path.suffix.lower() == ".czi":  # Zeiss stores blue first
        data = data[..., 2::-1]
    steps = {axis: step_along(axis, getattr(file.physical_pixel_sizes, axis), "um") for axis in "ZYX"}
    if "T" in axes and file.time_interval:
        steps["T"] = file.time_interval.total_seconds()
    return Stored(
        data if data.nbytes > lazy_bytes else data.compute(),
        axes.replace("S", "C") if rgb else axes,
        steps,
        rgb,
        () if rgb else tuple(map(str, file.channel_names)),
    )


def _open(path: Path) -> Any:
    kind = path.suffix.lower()[1:]
    try:
        bioio, plugin = importlib.import_module("bioio"), importlib.import_module(f"bioio_{kind}")
    except ImportError as error:
        raise CurvsegError(
            f'Reading {kind.upper()} files needs the "formats" extra: pip install "napari-curvseg[formats]".'
        ) from error
    # Unless a CZI's colour axis, A, lies within the chunks, bioio-czi repeats the first colour three times.
    options = {"chunk_dims": list("YXA")} if kind == "czi" else {}
    return bioio.BioImage(path, reader=plugin.Reader, **options)
