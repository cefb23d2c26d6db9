"""Open a file as layers that know their axes and pixel size."""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import image_stem, list_series, read_stored
from napari_curvseg.io.labels import label_groups, read_labels
from napari_curvseg.io.records import read_record
from napari_curvseg.io.stored import Series
from napari_curvseg.stacks.axes import in_order, ordered
from napari_curvseg.stacks.image import Image
from napari_curvseg.widgets.layers.outputs import pyramid
from napari_curvseg.widgets.layers.source import CHANNEL, FILE, NAMES, TIMES

LayerData = tuple[Any, dict[str, Any], str]
COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
MOST_SERIES = 24
# These stand for their folder, since napari asks at every folder or at none.
ZARR_HEADERS = ("zarr.json", ".zattrs")


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Several files as one stack are left to the other readers."""
    return None if isinstance(path, list) else read_layers


def read_layers(path: str | Path) -> list[LayerData]:
    """A layer for each channel and stored label image of each series. Only the first series is visible."""
    path = Path(path).parent if Path(path).name in ZARR_HEADERS else Path(path)
    found = list_series(path) or [Series(0, "", (path,))]  # which `read_stored` refuses in its own words
    if len(found) > MOST_SERIES:
        raise CurvsegError(
            f"{path.name} holds {len(found)} series; export the one to look at, or use Batch on them all."
        )
    layers = []
    for series in found:
        name = image_stem(path) + (f" {series.name or f'series {series.number}'}" if found[1:] else "")
        layers += _layers(path, series.number, name, series is found[0])
        for group in label_groups(series):
            layers += _layers(group, 0, f"{group.name} of {name}", series is found[0])
    return layers


def _layers(path: Path, series: int, name: str, visible: bool) -> list[LayerData]:
    stored = read_stored(path, series)
    is_labels = stored.is_labels or read_record(path).labels is not None
    common = {"name": name, "visible": visible, "metadata": {FILE: (str(path), series)}}
    try:
        image = read_labels(path) if is_labels else stored.image(path.name, None, None)
    except CurvsegError:  # the file does not name its axes, so Segment will ask for them
        return [(stored.data, common | {"rgb": stored.rgb}, "image")]
    return image_layers(image, common, is_labels=is_labels)


def image_layers(image: Image, common: dict[str, Any], *, is_labels: bool = False) -> list[LayerData]:
    """A calibrated layer for each channel. `common` holds the name, and metadata with the image's `FILE`."""
    axes, name = ordered(image.axes).replace("C", ""), common["name"]
    metadata = common["metadata"] | ({TIMES: image.times} if image.times else {})
    data = in_order(image.data, image.axes, axes + "C" * ("C" in image.axes))
    common = common | _calibration(image, axes) | {"metadata": metadata}
    if is_labels:
        return [_layer(data, axes, common, "labels")]
    if "C" not in image.axes or image.rgb:
        return [_layer(data, axes + "C" * image.rgb, common | {"rgb": image.rgb}, "image")]
    count, layers = data.shape[-1], []
    for channel, colour in zip(range(count), cycle(COLOURS if count > 1 else ["gray"])):
        own = image.channel_names[channel] if len(image.channel_names) == count else ""
        style = {"name": f"{own or f'channel {channel}'} of {name}", "colormap": colour, "rgb": False}
        style |= {"blending": "additive" if channel else "translucent_no_depth"}
        names = style["name"], own or f"c{channel}"
        style |= {"metadata": metadata | {CHANNEL: channel, NAMES: names}}
        layers.append(_layer(data[..., channel], axes, common | style, "image"))
    return layers


def _calibration(image: Image, axes: str) -> dict[str, Any]:
    steps = dict(zip("XYZ", reversed(image.spacing or ()), strict=False)) | {"T": image.interval}
    scales = dict(zip("XYZ", reversed(image.proportions or ()), strict=False))
    origin = dict(zip("XYZ", reversed(image.origin or ()), strict=False))
    return {
        "axis_labels": tuple(axes),
        "scale": [steps.get(role) or scales.get(role, 1) for role in axes],
        "translate": [origin.get(role, 0) for role in axes],
        "units": [("s" if role == "T" else "um") if steps.get(role) else "pixel" for role in axes],
    }


def _layer(data: Any, axes: str, options: dict[str, Any], kind: str) -> LayerData:
    data = pyramid(data.astype(data.dtype.newbyteorder("="), copy=False), axes)
    return data, options | {"multiscale": isinstance(data, list)}, kind
