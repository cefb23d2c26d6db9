"""Open a file as layers that know their axes and pixel size."""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import count_series, image_stem, read_stored
from napari_curvseg.io.labels import read_labels
from napari_curvseg.io.records import read_record
from napari_curvseg.stacks.image import Image
from napari_curvseg.widgets.outputs import pyramid
from napari_curvseg.widgets.source import CHANNEL, FILE, NAMES

LayerData = tuple[Any, dict[str, Any], str]
COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
MOST_SERIES = 24


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Several files as one stack are left to the other readers."""
    return None if isinstance(path, list) else read_layers


def read_layers(path: str | Path) -> list[LayerData]:
    """One layer for each channel of each series. Only the first series is visible."""
    path, count = Path(path), count_series(path)
    if count > MOST_SERIES:
        raise CurvsegError(
            f"{path.name} holds {count} series; export the one to look at, or use Batch on them all."
        )
    return [layer for series in range(max(count, 1)) for layer in _series(path, series, count > 1)]


def _series(path: Path, series: int, several: bool) -> list[LayerData]:
    stored = read_stored(path, series)
    ours = read_record(path).labels is not None
    name = image_stem(path) + (f" series {series}" if several else "")
    common = {"name": name, "visible": not series, "metadata": {FILE: (str(path), series)}}
    try:
        image = read_labels(path) if ours else stored.image(path.name, None, None)
    except CurvsegError:  # the file does not name its axes, so Segment will ask for them
        return [(stored.data, common | {"rgb": stored.rgb}, "image")]
    axes = "".join(role for role in "TZYX" if role in image.axes)
    data = image.data.transpose([image.axes.index(role) for role in axes + "C" if role in image.axes])
    common |= _calibration(image, axes)
    if ours:
        return [_layer(data, axes, common, "labels")]
    if "C" not in image.axes or image.rgb:
        return [_layer(data, axes + "C" * image.rgb, common | {"rgb": image.rgb}, "image")]
    count, layers = data.shape[-1], []
    for channel, colour in zip(range(count), cycle(COLOURS if count > 1 else ["gray"])):
        own = image.channel_names[channel] if len(image.channel_names) == count else ""
        style = {"name": f"{own or f'channel {channel}'} of {name}", "colormap": colour, "rgb": False}
        style |= {"blending": "additive" if channel else "translucent_no_depth"}
        names = style["name"], own or f"c{channel}"
        style |= {"metadata": {FILE: (str(path), series), CHANNEL: channel, NAMES: names}}
        layers.append(_layer(data[..., channel], axes, common | style, "image"))
    return layers


def _calibration(image: Image, axes: str) -> dict[str, Any]:
    steps = dict(zip("XYZ", reversed(image.spacing or ()), strict=False)) | {"T": image.interval}
    return {
        "axis_labels": tuple(axes),
        "scale": [steps.get(role) or 1 for role in axes],
        "units": [("s" if role == "T" else "um") if steps.get(role) else "pixel" for role in axes],
    }


def _layer(data: Any, axes: str, options: dict[str, Any], kind: str) -> LayerData:
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    arrays = pyramid(data, axes)
    return arrays if len(arrays) > 1 else data, options | {"multiscale": len(arrays) > 1}, kind
