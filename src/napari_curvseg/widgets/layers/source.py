"""From an image layer, and the user's choices about it, to the pixels that are segmented."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Literal

import dask.array as da
import numpy as np
from napari import Viewer
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_curvseg.batch.choices import LENGTHS
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.stored import Stored
from napari_curvseg.io.units import unit_size
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image
from napari_curvseg.widgets.layers.calibration import calibration, known_axes, possible_roles
from napari_curvseg.widgets.layers.fingerprint import in_memory
from napari_curvseg.widgets.layers.placement import Placement

MARK = "curvseg"  # the key, in a layer's metadata, that marks it as a result
FILE, CHANNEL = "curvseg_file", "curvseg_channel"  # the reader's keys: (path, series), and a channel's number
NAMES = "curvseg_names"  # the reader's name for a channel's layer, and the file's for the channel
TIMES = "curvseg_times"  # the reader's key for frames' times that are not evenly spaced
WIDEST_VIEW = 2048  # pixels around the middle of the view, for the stages of a large image
GROUP = "curvseg_group"  # the same for the channels of one opened project
MOST_SPLIT = 8  # more layers from one array are more likely its frames than its channels


@dataclass(frozen=True)
class Inputs:
    """What the user chose for one image. `axes` and `spacing` overrule the layer's own."""

    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    resolution: int = 0
    extent: Literal["whole", "plane", "view", "middle"] = "whole"
    combine: bool = False
    nuclei: Any = None
    boundary_map: Any = None
    mask: Any = None
    seeds: Any = None
    walls: Any = None
    labels: Any = None


def is_image(layer: Layer) -> bool:
    """Whether a layer is an image of the user's, and not one of the results."""
    return isinstance(layer, ImageLayer) and MARK not in layer.metadata


def levels(layer: Layer) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def channel_layers(viewer: Viewer, layer: Layer) -> list[Any]:
    """The layers that napari split from one image, by their file or their memory; the layer is among them."""

    def origin(other: Any) -> Any:
        data = levels(other)[0]
        base = getattr(data, "base", None)
        return (
            other.metadata.get(GROUP)
            or other.metadata.get(FILE)
            or other.source.path
            or other.source.sample
            or id(data if base is None else base)
        )

    def alike(other: Any) -> bool:
        whole = other.rgb or other.source.reader_plugin == "napari" or other.source.parent
        return not whole and other.data.shape == layer.data.shape

    if not (is_image(layer) and alike(layer)):
        return [layer]
    found = [
        other for other in filter(is_image, viewer.layers) if alike(other) and origin(other) == origin(layer)
    ]
    return found if len(found) <= MOST_SPLIT or CHANNEL in layer.metadata else [layer]


def canvas_corners(viewer: Viewer) -> Floats:
    """The places in the world that the canvas's four corners show. In 3D, all are the sliders' point."""
    camera, corners = viewer.scene.camera, np.tile(viewer.dims.point, (4, 1)).astype(float)
    if viewer.dims.ndisplay == 2:
        half = np.divide(viewer.canvas.size, 2 * camera.zoom)
        corners[:, list(viewer.dims.displayed)] = camera.center[-2:] + half * [
            [-1, -1],
            [-1, 1],
            [1, -1],
            [1, 1],
        ]
    return corners


class LayerSource:
    """A snapshot of the layers, taken in the main thread. Only `read` touches their pixels.

    Layers that are channels of the image, its nuclei and its boundary map become channels of one array.
    """

    def __init__(
        self, viewer: Viewer, layer: Layer, inputs: Inputs, header: Stored | None, recipe: Recipe
    ) -> None:
        axes = inputs.axes or known_axes(layer, header)
        if axes is None and not possible_roles(layer):
            raise CurvsegError(
                f"{layer.name} has {layer.ndim} axes; split it into stacks of at most 5, colours included."
            )
        if axes is None:
            raise CurvsegError(
                f"Nothing says whether this {'×'.join(map(str, layer.data.shape))} stack runs through depth,"
                " time or channels; choose its Axes in the Segment widget."
            )
        self.layer, self.inputs, self.axes, self.rgb = layer, inputs, axes, layer.rgb
        data = levels(layer)[inputs.resolution]
        as_image(data, axes)
        if (
            header
            and header.rgb
            and (header.data.shape, header.data.dtype.name) != (layer.data.shape, data.dtype.name)
        ):
            raise CurvsegError("napari changed this picture's values when it opened it; use Open… instead.")
        self.sizes = dict(zip(axes, data.shape, strict=True))
        self.factors = {r: full / n for r, full, n in zip(axes, layer.data.shape, data.shape, strict=True)}
        self.layers = [layer] if "C" in axes else channel_layers(viewer, layer)
        self.layers += [
            extra for extra in (inputs.nuclei, inputs.boundary_map) if extra not in (None, *self.layers)
        ]
        self.arrays = [data if other is layer else self._matching(other) for other in self.layers]
        self.names = list(map(self._name, self.layers))
        self.projected = recipe.z in ("projection", "surface") and "Z" in axes
        self.window = self._window(viewer)
        self.placement = self._placement()
        self._header = header
        self._calibrate(inputs.spacing)

    def _name(self, other: Any) -> Any:
        """A channel's name in its file, which other images' tables share, unless its layer was renamed."""
        given, own = other.metadata.get(NAMES, (None, None))
        unchanged = other.name == given and other.metadata[FILE] == self.layer.metadata.get(FILE)
        return own if unchanged else other.name

    def _matching(self, other: Any) -> Any:
        shape = tuple(size for role, size in self.sizes.items() if role != "C")
        for array in levels(other):
            if tuple(array.shape) == shape:
                return array
        raise CurvsegError(f"{other.name} has shape {other.data.shape}; it needs the image's, {shape}.")

    def _window(self, viewer: Viewer) -> dict[str, slice]:
        """The part of each axis that is segmented."""
        window = {role: slice(0, size) for role, size in self.sizes.items()}
        if self.inputs.extent == "whole":
            return window
        places = np.transpose([self.layer.world_to_data(corner) for corner in canvas_corners(viewer)])
        for role, along in zip(self.axes, places, strict=False):
            pixels = (along + 0.5) / self.factors[role]
            low, high = np.clip([pixels.min(), pixels.max()], 0, self.sizes[role] - 1).astype(int).tolist()
            if role == "T" or (role == "Z" and not self.projected):
                window[role] = slice((low + high) // 2, (low + high) // 2 + 1)
            elif role in "YX" and self.inputs.extent != "plane" and np.ptp(along):
                if low == high:
                    raise CurvsegError("The image is out of sight; move it into view, or run on all of it.")
                excess = max(high - low - WIDEST_VIEW + 1, 0) // 2 * (self.inputs.extent == "middle")
                window[role] = slice(low + excess, high + 1 - excess)
        return window

    def _placement(self) -> Placement:
        axes, rows = self.axes[: self.layer.ndim], []
        for role in axes:
            part, factor = self.window[role], self.factors[role]
            length = part.stop - part.start
            count = 1 if role == "C" or (role == "Z" and self.projected) else length
            step = factor * length / count
            rows.append((count, part.start * factor + (step - 1) / 2, step))
        return Placement(axes, *zip(*rows, strict=True))

    def _calibrate(self, typed: tuple[float, ...] | None) -> None:
        """Set `physical`, the full resolution's pixel size, and for the level that is read its `spacing`.

        Without one, the layer's scale gives the pixels' `proportions`. `unit` names the layer's own unit.
        """
        layer, header, space = self.layer, self._header, [role for role in "ZYX" if role in self.axes]
        own, self.interval = calibration(layer, self.axes, header)
        self.physical = typed or own
        scale = dict(zip(self.axes, abs(layer.scale).tolist(), strict=False))
        if header and {*scale.values()} == {1}:
            scale |= {role: size for role, size in header.scale.items() if size}
        sizes = self.physical or [scale[role] for role in space]
        self.proportions = tuple(size * self.factors[role] for role, size in zip(space, sizes, strict=True))
        self.spacing = self.proportions if self.physical else None
        unit = layer.units[self.axes.index("X")]
        symbol = f"{unit:~}".replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
        self.unit = symbol if unit_size("X", unit) else "um"
        starts = dict(zip(self.axes, layer.translate * (unit_size("X", unit) or 1), strict=False))
        placed = not typed and any(starts[role] for role in space)
        self.origin = tuple(float(starts[role]) for role in space) if placed else None

    def recalibrated(self, typed: tuple[float, ...] | None) -> "LayerSource":
        """The same pixels, with the size that the user has `typed` or the layer now has."""
        other = copy(self)
        other._calibrate(typed)
        return other

    @property
    def whole(self) -> bool:
        return all(self.window[role] == slice(0, size) for role, size in self.sizes.items())

    def read(self) -> Image:
        """The image, still lazy if its layers are."""
        arrays, axes, names = self.arrays, self.axes, self.names
        if not self.whole:
            arrays = [
                (array if in_memory(array) else da.asarray(array))[
                    tuple(self.window[role] for role in axes if role != "C" or array is self.arrays[0])
                ]
                for array in arrays
            ]
        if len(arrays) == 1:
            return self._image(arrays[0], axes, rgb=self.rgb, channel_names=self._channel_names)
        library: Any = np if all(map(in_memory, arrays)) else da
        if "C" in axes:
            names = [f"c{n}" for n in range(self.sizes["C"])] + names[1:]
        axes = axes if "C" in axes else f"C{axes}"
        parts = [library.asarray(array) for array in arrays]
        parts = [p if p.ndim == len(axes) else library.expand_dims(p, axes.index("C")) for p in parts]
        data = library.concatenate(parts, axes.index("C"))
        return self._image(data, axes, channel_names=tuple(names))

    @property
    def _channel_names(self) -> tuple[str, ...]:
        return self._header.channel_names if self._header and self._header.axes == self.axes else ()

    def _image(self, data: Any, axes: str, **facts: Any) -> Image:
        if self.whole:
            times = self.layer.metadata.get(TIMES) or (self._header.times if self._header else ())
            facts |= {
                "origin": self.origin,
                "times": tuple(times) if len(times) == self.sizes.get("T") else (),
            }
        if not self.spacing and {*self.proportions} != {1}:
            facts["proportions"] = self.proportions
        return as_image(Image(data, axes, self.spacing, interval=self.interval, **facts))

    def _channel(self, layer: Layer) -> int | None:
        return None if layer is None else self.layers.index(layer) + self.sizes.get("C", 1) - 1

    def _scaled(self, recipe: Recipe, factor: float) -> dict[str, float]:
        scaled = ("diameter", *LENGTHS) if recipe.diameter_unit == "px" and factor != 1 else ()
        return {name: value * factor for name, value in recipe if name in scaled and value}

    def local(self, recipe: Recipe) -> Recipe:
        """The user's recipe, for the channels and the resolution that `read` gives."""
        changes: dict[str, Any] = self._scaled(recipe, 1 / self.factors["X"])
        split = self.sizes.get("C", 1) == 1
        if split:
            alone = len(self.layers) == 1 or self.inputs.combine
            changes["channel"] = None if alone else self._channel(self.layer)
        if recipe.z == "planes" and self.sizes.get("Z", 1) > 1:
            changes["track"] = False
        if not recipe.applies("nuclei_channel"):
            changes["nuclei_channel"] = None
        elif split or self.inputs.nuclei is not None:
            changes["nuclei_channel"] = self._channel(self.inputs.nuclei)
        if self.inputs.boundary_map is not None:
            changes |= {"channel": self._channel(self.inputs.boundary_map), "boundary": "map"}
        return recipe.replace(**changes)

    def general(self, recipe: Recipe) -> Recipe:
        """A `local` recipe, for the image's file and others like it."""
        changes: dict[str, Any] = self._scaled(recipe, self.factors["X"])
        for name in ("channel", "nuclei_channel"):
            if "C" not in self.axes and (channel := getattr(recipe, name)) is not None:
                changes[name] = self.layers[channel].metadata.get(CHANNEL, channel)
        if "C" not in self.axes and recipe.channel is None and not self.inputs.combine:
            changes["channel"] = self.layer.metadata.get(CHANNEL)
        return recipe.replace(**changes)
