"""What a layer, or the file behind it, says about its axes and pixel sizes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any

from napari.layers import Layer

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.images import is_image, read_stored
from napari_curvseg.io.stored import Stored, spacing_of
from napari_curvseg.io.units import step_along
from napari_curvseg.stacks.axes import plain_axes, valid_axes

ROLE_NAMES = {"T": "time", "C": "channel", "Z": "depth"}
_ROLES = {name: role for role, name in ROLE_NAMES.items()} | {"ch": "C", "channels": "C", "frame": "T"}
MOST_CHANNELS = 64  # a last axis that is longer is not offered as channels


@cache  # spelling out a unit is slow, and the widgets ask at every move of the slider
def _is_time(unit: Any) -> bool:
    return bool(step_along("T", 1, unit))


def named_axes(names: Sequence[Any], units: Sequence[Any]) -> str | None:
    """The roles that a layer's axis labels and units give. Its last two axes need no name."""
    roles = [
        "T" if _is_time(unit) else _ROLES.get(str(name).lower(), str(name).upper())
        for name, unit in zip(names, units, strict=True)
    ]
    if not {*"TCZYX"} & {*roles[-2:]}:
        roles[-2:] = "YX"
    return "".join(roles) if valid_axes(roles) else None


def file_header(layer: Layer) -> Stored | None:
    """The header of the file that the layer shows. napari's own reader leaves it unread."""
    path = Path(layer.source.path or "")
    with suppress(CurvsegError):
        if layer.source.reader_plugin == "napari" and is_image(path):
            stored = read_stored(path, lazy=True)
            picture = stored.rgb and layer.rgb and stored.data.shape[:-1] == layer.data.shape[:-1]
            return stored if picture or stored.data.shape == layer.data.shape else None
    return None


def known_axes(layer: Layer, header: Stored | None) -> str | None:
    """The roles of the axes of a layer's array; None if nothing says what they are."""
    given = layer.metadata.get("axes")
    fitting = given[: layer.ndim] if isinstance(given, str) and len(given) == len(layer.data.shape) else ""
    for names in (layer.axis_labels, fitting, header.axes[: layer.ndim] if header else ""):
        if len(names) == layer.ndim and (axes := named_axes(names, layer.units)) in possible_roles(layer):
            return f"{axes}C" if layer.rgb else axes
    with suppress(CurvsegError):
        return plain_axes(layer.data.shape)
    return None


def possible_roles(layer: Layer) -> list[str]:
    """Each way to name a layer's own axes, which leave out the colours of an RGB layer."""
    leading = permutations("ZT" if layer.rgb else "ZTC", layer.ndim - 2)
    choices = ["".join(roles) + "YX" for roles in leading]
    if layer.ndim > 2 and not layer.rgb and layer.data.shape[-1] <= MOST_CHANNELS:
        choices += ["".join(roles) + "YXC" for roles in permutations("ZT", layer.ndim - 3)]
    return choices


def physical_steps(axes: str, scale: Sequence[float], units: Sequence[Any]) -> dict[str, float | None]:
    """Each axis's step in micrometres or seconds, where its unit is one of length or time."""
    return {role: step_along(role, size, unit) for role, size, unit in zip(axes, scale, units, strict=False)}


def calibration(
    layer: Layer, axes: str, header: Stored | None
) -> tuple[tuple[float, ...] | None, float | None]:
    """The pixel size and the time between frames: the layer's, or its file's if it has no scale."""
    steps: Mapping[str, float | None] = physical_steps(axes, layer.scale, layer.units)
    if header and all(layer.scale == 1) and not steps["X"]:
        steps = header.steps
    return spacing_of(steps, axes, layer.data.shape), steps.get("T") if "T" in axes else None
