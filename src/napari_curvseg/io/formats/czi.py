"""Zeiss's CZI. Each scene is a series, with its tiles stitched by libCZI."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw.czi import open_czi

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.parallel import Window
from napari_curvseg.io.formats.pixels import OnDisk, extent, planes_in
from napari_curvseg.io.stored import Series, Stored
from napari_curvseg.io.units import step_along

_PIXEL_TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}
_INFORMATION = "Metadata/Information/Image/Dimensions"
Scene = dict[str, range]


def description(path: Path) -> str:
    return ""


def series(path: Path) -> list[Series]:
    with open_czi(str(path)) as file:
        scenes, described = _scenes(file), _metadata(file).iterfind(f"{_INFORMATION}/S/Scenes/Scene")
    names = {}
    for scene in described:
        well = scene.find("Shape")
        parts = "" if well is None else well.get("Name", ""), scene.get("Name", "")
        names[int(scene.get("Index", -1))] = "/".join(filter(None, parts))
    return [Series(number, names.get(index, ""), (path,)) for number, index in enumerate(scenes)]


def read(path: Path, number: int, lazy_bytes: int) -> Stored:
    with open_czi(str(path)) as file:
        scene, metadata = list(_scenes(file).values())[number], _metadata(file)
        kinds = [file.get_channel_pixel_type(channel) for channel in scene.get("C", [0])]
    kind = max(kinds, key=list(_PIXEL_TYPES).index)
    sizes = {axis: len(scene[axis]) for axis in "BVHIRTCZ" if len(scene.get(axis, ())) > 1}
    reader = partial(_read, path.resolve(), scene, "".join(sizes), kind)
    sizes |= {"Y": len(scene["Y"]), "X": len(scene["X"]), "S": 3 if "Bgr" in kind else 1}
    data = OnDisk(path, reader, tuple(sizes.values()), np.dtype(_PIXEL_TYPES[kind])).pixels(
        "".join(sizes), lazy_bytes
    )
    axes = "".join(axis for axis, size in sizes.items() if size > 1)
    steps = {
        axis: step_along(axis, metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
        for axis in "ZYX"
    }
    steps["T"] = step_along("T", metadata.findtext(f"{_INFORMATION}/T/Positions/Interval/Increment"), "s")
    rgb = "S" in axes and "C" not in axes
    names = tuple(
        channel.get("Name", "") for channel in metadata.iterfind(f"{_INFORMATION}/Channels/Channel")
    )
    return Stored(data.squeeze(), axes.replace("S", "C") if rgb else axes, steps, rgb, () if rgb else names)


def _metadata(file: Any) -> ElementTree.Element:
    return ElementTree.fromstring(file.raw_metadata or "<ImageDocument/>")


def _scenes(file: Any) -> dict[int, Scene]:
    """Each scene's range along each axis, from the stored tiles, since the metadata may omit scenes."""
    places: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))

    def add(_: int, tile: Any) -> bool:
        place, box = tile.coordinate.to_dict(), tile.logicalRect
        ends = [("Y", box.y), ("Y", box.y + box.h - 1), ("X", box.x), ("X", box.x + box.w - 1)]
        for axis, at in [*place.items(), *ends]:
            places[place.get("S", 0)][axis].append(at)
        return True

    file.enumerate_subblocks_subset(add, only_layer0=True)
    return {n: {axis: range(min(at), max(at) + 1) for axis, at in places[n].items()} for n in sorted(places)}


def _read(path: Path, scene: Scene, leading: str, kind: str, window: Window) -> Array:
    values = np.empty(extent(window), _PIXEL_TYPES[kind])
    y, x = scene["Y"][window[-3]], scene["X"][window[-2]]
    area, which = (x.start, y.start, len(x), len(y)), scene["S"].start if "S" in scene else None
    with open_czi(str(path)) as file:
        for index, place in planes_in(window, leading):
            plane = {axis: along[place.get(axis, 0)] for axis, along in scene.items() if axis not in "SYX"}
            values[index] = file.read(area, plane, which, pixel_type=kind)[..., ::-1][
                ..., window[-1]
            ]  # blue first
    return values
