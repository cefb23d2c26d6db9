"""The layers that hold one image's results."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from napari_curvseg.widgets.layers.fingerprint import fingerprint, in_memory
from napari_curvseg.widgets.layers.outlined import Labels
from napari_curvseg.widgets.layers.placement import Placement, shear_matrix
from napari_curvseg.widgets.layers.source import MARK
from napari_curvseg.widgets.layers.views import PICTURES

# From the bottom of the layer list to its top. Each channel's projection lies below all of these.
ROLES = ("height", *PICTURES, "nuclei", "cells", "tracks", "preview")
OVERVIEW = 2048  # pixels; a lazy result gets coarser levels down to this size


def thinning_steps(shape: Sequence[int], axes: str) -> list[int]:
    """The steps along Y and X of the scales without which napari would draw all of a large lazy array."""
    steps, widest = [1], max(shape[axes.index(role)] for role in "YX")
    while widest > OVERVIEW * steps[-1]:
        steps.append(2 * steps[-1])
    return steps


def pyramid(array: Any, axes: str) -> Any:
    """A layer's data: the array or, of a large lazy one, a list of its scales."""
    steps = [] if in_memory(array) else thinning_steps(array.shape, axes)[1:]
    coarser = [array[tuple(slice(None, None, n if role in "YX" else 1) for role in axes)] for n in steps]
    return [array, *coarser] if coarser else array


def set_visible(layer: Layer, visible: bool = True) -> None:
    """napari draws a layer anew even if it was visible already."""
    if layer is not None and layer.visible != visible:
        layer.visible = visible


class Outputs:
    """One layer for each role, updated in place. Labels that the user painted on are set aside instead."""

    def __init__(self, layers: Any, image: Any) -> None:
        self._layers, self._image = layers, image
        self.inserting = False
        self._shown: dict[str, Any] = {}
        self._unpainted: dict[str, Hashable] = {}

    def get(self, role: str) -> Any:
        """The role's layer, if the viewer still has it."""
        layer = self._shown.get(role)
        return layer if layer is not None and layer in self._layers else None

    @property
    def layers(self) -> list[Any]:
        return [layer for layer in map(self.get, self._shown) if layer is not None]

    def __contains__(self, layer: Layer) -> bool:
        return any(layer is shown for shown in self._shown.values())

    def show(self, role: str, array: Any, placement: Placement, *, guard: bool = True, **style: Any) -> Any:
        """Show an array with the labels' axes, a stack of them, or a list of scales.

        `style` applies to a new layer only. Without `guard`, the caller has seen to the user's paint.
        """
        arrays = [placement.padded(scale) for scale in (array if isinstance(array, list) else [array])]
        kind, multiscale = Labels if arrays[0].dtype.kind in "iu" else Image, len(arrays) > 1
        arguments = placement.arguments(self._image, stacked=arrays[0].ndim > len(placement.shown_axes))
        data, old = (arrays if multiscale else arrays[0]), self.get(role)
        if old is not None and (
            self._painted(role) or (old.ndim, old.multiscale) != (arrays[0].ndim, multiscale)
        ):
            self.discard(role)
        layer = self.get(role)
        if layer is None:
            style |= {
                "name": f"{self._image.name} {role}",
                "metadata": {MARK: {"axes": placement.shown_axes}},
            }
            style |= {"multiscale": multiscale} | ({"rgb": False} if kind is Image else {})
            layer = self._shown[role] = kind(data, **arguments, **style | {"visible": False})
            self._insert(layer, role)
            set_visible(
                layer, style.get("visible", True)
            )  # napari draws a visible layer four times on its way
        else:
            layer.data = data
            self._place(layer, arguments)
        self._unpainted[role] = fingerprint(arrays[0]) if guard and kind is Labels else None
        return layer

    def add(self, role: str, layer: Layer) -> None:
        """Show a layer that holds no pixels. The selection stays."""
        selected = list(self._layers.selection)
        self._shown[role], self._unpainted[role] = layer, None
        self._insert(layer, role)
        self._layers.selection = selected

    def discard(self, role: str) -> None:
        """Remove the role's layer, unless the user painted on it."""
        if self.get(role) is not None and self._painted(role):
            self.set_aside(role)
        elif self.get(role) is not None:
            self._layers.remove(self._shown.pop(role))

    def set_aside(self, role: str) -> None:
        """Leave the role's layer to the user."""
        if self.get(role) is not None:
            layer = self._shown.pop(role)
            layer.name, layer.visible = f"{layer.name} (your edits)", False

    def _painted(self, role: str) -> bool:
        layer, unpainted = self._shown[role], self._unpainted[role]
        return unpainted is not None and not layer.multiscale and fingerprint(layer.data) != unpainted

    def _insert(self, layer: Layer, role: str) -> None:
        higher = map(self.get, ROLES[ROLES.index(role) + 1 if role in ROLES else 0 :])
        above = [self._layers.index(other) for other in higher if other is not None]
        selected = list(self._layers.selection)
        self.inserting = True
        self._layers.insert(min(above, default=len(self._layers)), layer)
        if above:
            self._layers.selection = selected
        self.inserting = False

    @staticmethod
    def _place(layer: Layer, arguments: dict[str, Any]) -> None:
        matrices = {"affine": layer.affine.affine_matrix, "shear": shear_matrix(layer)}
        for name, value in arguments.items():
            if not np.array_equal(matrices.get(name, getattr(layer, name)), value):
                setattr(layer, name, value)
