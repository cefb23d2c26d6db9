"""Leica's LIF. Tiles that touch are laid at their stage positions, and the others are separate series."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import liffile
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window
from napari_curvseg.io.formats.pixels import OnDisk, check_size, extent, planes_in
from napari_curvseg.io.stored import Series, Steps, Stored
from napari_curvseg.io.units import step_along

_DESCRIPTION = "Data/Image/ImageDescription"
_AXES = {"1": "X", "2": "Y", "3": "Z", "4": "T"}
TOUCHING = 1.02  # tiles whose corners are no further apart than so many of their sides belong to one mosaic
Tiles = dict[int, tuple[int, int]]
"""The top left corner of each tile, by its number."""


class _Field(NamedTuple):
    image: int
    name: str
    tiles: Tiles


def description(path: Path) -> str:
    return ""


def series(path: Path) -> list[Series]:
    with liffile.LifFile(path) as file:
        return [Series(number, field.name, (path,)) for number, field in enumerate(_fields(file))]


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    with liffile.LifFile(path) as file:
        field = _fields(file)[number]
        image = file.images[field.image]
        if (
            image.nbytes > image.memory_block.size
            or image.memory_block.offset + image.nbytes > path.stat().st_size
        ):
            raise ValueError("some of its pixels are missing")
        sizes, steps, dtype = {a: n for a, n in image.sizes.items() if a != "M"}, _steps(image), image.dtype
        times, names = _times(image, min(field.tiles)), _channel_names(image)
    for axis, corners in zip("YX", zip(*field.tiles.values(), strict=True), strict=True):
        if axis in sizes:
            sizes[axis] += max(corners)
    axes = "".join(axis[0] for axis in sizes)
    data = OnDisk(path, partial(_read, path.resolve(), field), tuple(sizes.values()), dtype).pixels(
        axes, lazy_bytes
    )
    rgb = "S" in axes and "C" not in axes
    axes = axes if "C" in axes else axes.replace("S" if rgb else "λ", "C")
    return Stored(data, axes, steps, rgb, names if "C" in sizes else (), times=times)


def _fields(file: Any) -> list[_Field]:
    fields = []
    for index, image in enumerate(file.images):
        if not image.is_flim:  # photon counts, which LAS X stores beside the images that it makes of them
            groups = _mosaics(image)
            names = [image.path] if len(groups) == 1 else [f"{image.path}/{min(tiles)}" for tiles in groups]
            fields += [_Field(index, name, tiles) for name, tiles in zip(names, groups, strict=True)]
    return fields


def _mosaics(image: Any) -> list[Tiles]:
    count, scan, steps = image.sizes.get("M", 1), image.tilescan, _steps(image)
    check_size([count], "M")
    apart = [{tile: (0, 0)} for tile in range(count)]
    if count == 1 or scan is None or len(scan) < count or not (steps.get("Y") and steps.get("X")):
        return apart
    y, x = (scan.tiles[name][:count] for name in (("pos_x", "pos_y") if scan.swap_xy else ("pos_y", "pos_x")))
    metres = np.column_stack([-y if scan.flip_y else y, -x if scan.flip_x else x])
    corners = metres * 1e6 / np.array([steps["Y"], steps["X"]], float)
    if len(np.unique(corners.round(), axis=0)) < count:  # no positions, or one field taken again
        return apart
    tree = KDTree(corners / (image.sizes["Y"], image.sizes["X"]))
    near = tree.query_pairs(TOUCHING, np.inf, output_type="ndarray")
    groups, group = connected_components(coo_array((np.ones(len(near)), near.T), (count, count)), False)
    members = [np.flatnonzero(group == n) for n in range(groups)]
    placed = [(corners[tiles] - corners[tiles].min(0)).round().astype(int).tolist() for tiles in members]
    return [dict(zip(t.tolist(), map(tuple, p), strict=True)) for t, p in zip(members, placed, strict=True)]


def _steps(image: Any) -> Steps:
    return {
        axis: step_along(axis, float(along.get("Length")) / gaps, along.get("Unit"))
        for along in image.xml_element.iterfind(f"{_DESCRIPTION}/Dimensions/DimensionDescription")
        if (axis := _AXES.get(along.get("DimID"))) and (gaps := int(along.get("NumberOfElements")) - 1) > 0
    }


def _times(image: Any, tile: int) -> list[float]:
    """When each frame's first plane was taken, if every plane has its time stamp."""
    stamps, planes = image.timestamps, {a: n for a, n in image.sizes.items() if a not in ("Y", "X", "S")}
    if stamps is None or "T" not in planes or stamps.size != np.prod(list(planes.values())):
        return []
    first = tuple({"T": slice(None), "M": tile}.get(axis, 0) for axis in planes)
    return list((stamps.reshape(list(planes.values()))[first] - stamps[0]) / np.timedelta64(1, "s"))


def _channel_names(image: Any) -> tuple[str, ...]:
    """Each channel's colour, with its contrast method and filter cube on a wide-field microscope."""
    names: dict[str, str] = {}
    for setting in image.xml_element.iterfind(".//WideFieldChannelInfo"):
        parts = [setting.get(key, "") for key in ("LUT", "ContrastingMethodName", "FluoCubeName")]
        names.setdefault(parts[0], "--".join(parts))
    channels = image.xml_element.iterfind(f"{_DESCRIPTION}/Channels/ChannelDescription")
    return tuple(names.get(colour := channel.get("LUTName", ""), colour) for channel in channels)


def _read(path: Path, field: _Field, window: Window) -> Array:
    with liffile.LifFile(path) as file:
        image: Any = file.images[field.image]
        in_frame = image.frames.frame_sizes
        leading = [axis for axis in image.sizes if axis not in in_frame and axis != "M"]
        values, wanted = np.zeros(extent(window), image.dtype), window[len(leading) :]
        start, stop = np.array([(part.start, part.stop) for part in wanted]).T
        for tile, (top, left) in field.tiles.items():
            corner = np.array([{"Y": top, "X": left}.get(axis, 0) for axis in in_frame])
            low, high = np.maximum(start, corner), np.minimum(stop, corner + list(in_frame.values()))
            if (low < high).all():
                target, source = (tuple(map(slice, low - at, high - at)) for at in (start, corner))
                for index, place in planes_in(window, leading):
                    place |= {"M": tile} if "M" in image.sizes else {}
                    values[index][target] = image.frame(**place)[source]
    return values
