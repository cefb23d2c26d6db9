"""Where a result's pixels lie on its image layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer
from scipy.linalg import block_diag

from napari_curvseg.engine.arrays import Floats


def shear_matrix(layer: Layer) -> Any:
    """napari gives an upper triangular shear as a vector."""
    if np.ndim(layer.shear) == 2:
        return layer.shear
    matrix = np.eye(layer.ndim)
    matrix[np.triu_indices(layer.ndim, 1)] = layer.shear
    return matrix


@dataclass(frozen=True)
class Placement:
    """Along each of the image layer's `axes`, result pixel i lies on its pixel `origin + i × step`.

    A result has no channels, and a projection no depth: there it is one pixel, stretched over them all.
    """

    axes: str
    shape: tuple[int, ...]
    origin: tuple[float, ...]
    step: tuple[float, ...]

    @property
    def own(self) -> list[int]:
        """The axes that the labels have."""
        return [axis for axis, role in enumerate(self.axes) if role != "C"]

    @property
    def shown_axes(self) -> str:
        """The axes of a result's layer. napari itself repeats a layer along leading axes that it lacks."""
        return self.axes.removeprefix("C")

    def padded(self, array: Any) -> Any:
        """A view of an array that ends in the labels' axes, with those of its layer."""
        return array[(..., *(None if role == "C" else slice(None) for role in self.shown_axes))]

    def unpadded(self, array: Any) -> Any:
        return array[tuple(0 if role == "C" else slice(None) for role in self.shown_axes)]

    def indices(self, image: Any, world: Sequence[float]) -> Floats:
        """A place in the viewer, in the labels' pixels."""
        return np.asarray((image.world_to_data(world) - np.array(self.origin)) / self.step)[self.own]

    def arguments(self, image: Any, stacked: bool = False, first: int | None = None) -> dict[str, Any]:
        """The arguments that lay a layer on the image's, from its `first` axis on.

        A `stacked` layer has one more, leading axis.
        """
        shear = shear_matrix(image)
        translate = image.translate + image.rotate @ shear @ (image.scale * self.origin)
        first = len(self.axes) - len(self.shown_axes) if first is None else first

        def vector(values: Sequence[Any], leading: Any) -> tuple[Any, ...]:
            return (*[leading] * stacked, *values[first:])

        def matrix(values: Floats) -> Any:
            return block_diag(np.eye(stacked + 0), values[first:, first:])

        return {
            "scale": vector(image.scale * self.step, 1),
            "translate": vector(translate, 0),
            "rotate": matrix(image.rotate),
            "shear": matrix(shear),
            "affine": matrix(image.affine.affine_matrix),
            "units": vector(image.units, "pixel"),
            "axis_labels": vector(image.axis_labels, "index"),
        }
