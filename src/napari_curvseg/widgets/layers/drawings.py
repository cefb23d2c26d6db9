"""From the Labels, Points and Shapes that the user drew to a mask, seeds or walls on the result's pixels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Layer, Points, Shapes
from skimage import draw

from napari_curvseg.edits.positions import traced
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.layers.fingerprint import in_memory
from napari_curvseg.widgets.layers.source import LayerSource, levels

OPEN_SHAPES = ("line", "path")


def drawing(layer: Layer, source: LayerSource, *, filled: bool = False) -> Callable[[], Any]:
    """Take a snapshot of a layer, and give the function that draws it: None if it is empty.

    A layer with fewer axes than the image holds for all the planes.
    """
    if layer is None or not len(layer.data):
        return lambda: None
    if not isinstance(layer, Points | Shapes):
        return _pixels(layer, source)
    placement = source.placement
    shape = [placement.shape[axis] for axis in placement.own if axis >= len(placement.axes) - layer.ndim]

    def placed(vertices: Floats) -> Floats:
        indices = [placement.indices(source.layer, layer.data_to_world(vertex)) for vertex in vertices]
        return np.array(indices)[:, -len(shape) :]

    if isinstance(layer, Points):
        points = placed(layer.data)
        return lambda: _marked(shape, np.rint(points), np.arange(1, len(points) + 1, dtype=np.int32))
    paths = [
        _outline(placed(vertices), kind) for vertices, kind in zip(layer.data, layer.shape_type, strict=True)
    ]

    def pixels(path: Floats) -> Any:
        return _inside(path, shape) if filled else traced(np.rint(path).astype(int))

    return lambda: _marked(shape, np.concatenate(list(map(pixels, paths))), np.True_)


def _marked(shape: list[int], pixels: Any, values: Any) -> Any:
    within = ((pixels >= 0) & (pixels < shape)).all(1)
    array = np.zeros(shape, values.dtype)
    array[tuple(pixels[within].astype(int).T)] = np.broadcast_to(values, len(pixels))[within]
    return array


def _outline(vertices: Floats, kind: str) -> Floats:
    if kind == "ellipse":  # napari keeps the corners of its box
        angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)[:, None]
        across, along = (vertices[1] - vertices[0]) / 2, (vertices[3] - vertices[0]) / 2
        vertices = vertices.mean(0) + np.cos(angles) * across + np.sin(angles) * along
    return vertices if kind in OPEN_SHAPES else np.concatenate([vertices, vertices[:1]])


def _inside(path: Floats, shape: list[int]) -> Any:
    rows, columns = draw.polygon(path[:, -2], path[:, -1], shape[-2:])
    return np.column_stack([np.tile(np.rint(path[0, :-2]), (len(rows), 1)), rows, columns])


def _pixels(layer: Layer, source: LayerSource) -> Callable[[], Any]:
    """A Labels or Image layer, pixel for pixel on the image at full resolution."""
    array, full = levels(layer)[0], dict(zip(source.placement.axes, source.layer.data.shape, strict=False))
    for axes in (source.placement.axes, source.placement.axes.replace("C", "")):
        axes = axes[-len(array.shape) :]
        if len(axes) == len(array.shape) and all(
            size == full[role] or (size == 1 and role in "CZ")
            for role, size in zip(axes, array.shape, strict=True)
        ):
            return lambda: _resampled(array, axes, source)
    raise CurvsegError(
        f"{layer.name} has shape {tuple(array.shape)}, and the image {tuple(full.values())};"
        " choose a layer of the image's shape, or of one plane's."
    )


def _resampled(array: Any, axes: str, source: LayerSource) -> Any:
    placement = source.placement
    for axis, role in reversed(list(enumerate(axes))):
        at = placement.axes.index(role)
        count, origin, step = placement.shape[at], placement.origin[at], placement.step[at]
        if role == "C" or (role == "Z" and source.projected):
            array = np.max(array, axis, keepdims=role == "Z")
        elif count != array.shape[axis]:
            nearest = np.rint(origin + step * np.arange(count)).astype(int).clip(0, array.shape[axis] - 1)
            array = array[(slice(None),) * axis + (nearest,)]
    return array.copy() if in_memory(array) else array  # the user may paint on while the stages keep it
