"""Nikon's ND2. Each stage position is a series."""

from functools import partial
from pathlib import Path

import nd2
import numpy as np

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window
from napari_curvseg.io.formats.pixels import OnDisk, extent, planes_in
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.io.units import step_along

_IN_FRAME = "CYXS"


def description(path: Path) -> str:
    return ""


def series(path: Path) -> list[Series]:
    with nd2.ND2File(path) as file:
        points = [
            point for loop in file.experiment if loop.type == "XYPosLoop" for point in loop.parameters.points
        ]
        names = dict(enumerate(point.name or "" for point in points))
        return [Series(number, names.get(number, ""), (path,)) for number in range(file.sizes.get("P", 1))]


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    with nd2.ND2File(path) as file:
        sizes = {axis: size for axis, size in file.sizes.items() if axis != "P"}
        axes, dtype, channels = "".join(sizes), file.dtype, file.metadata.channels or []
        known = channels[0].volume.axesCalibrated if channels and not file.is_legacy else [True] * 3
        sides = zip("XYZ", file.voxel_size(), known, strict=True)
        steps = {axis: step_along(axis, size, "um") for axis, size, calibrated in sides if calibrated}
        times = []
        for loop in file.experiment:
            if loop.type == "TimeLoop":
                steps["T"] = step_along("T", loop.parameters.periodMs, "ms")
        if "T" in sizes and not file.is_legacy:
            frames = [file.frame_metadata(_frame(file, {"P": number, "T": t})) for t in range(sizes["T"])]
            times = [
                frame.channels[0].time.relativeTimeMs / 1000
                for frame in frames
                if not isinstance(frame, dict)
            ]
    data = OnDisk(path, partial(_read, path.resolve(), number), tuple(sizes.values()), dtype)
    rgb = "S" in axes and "C" not in axes
    return Stored(
        data.pixels(axes, lazy_bytes),
        axes.replace("S", "C") if rgb else axes,
        steps,
        rgb,
        () if rgb else tuple(channel.channel.name for channel in channels),
        times=times,
    )


def _frame(file: nd2.ND2File, place: dict[str, int]) -> int:
    loops = {axis: size for axis, size in file.sizes.items() if axis not in _IN_FRAME}
    return (
        int(np.ravel_multi_index([place.get(axis, 0) for axis in loops], tuple(loops.values())))
        if loops
        else 0
    )


def _read(path: Path, position: int, window: Window) -> Array:
    with nd2.ND2File(path) as file:
        loops = [axis for axis in file.sizes if axis not in _IN_FRAME + "P"]
        values = np.empty(extent(window), file.dtype)
        for index, place in planes_in(window, loops):
            values[index] = file.read_frame(_frame(file, place | {"P": position}))[window[len(loops) :]]
    return values
