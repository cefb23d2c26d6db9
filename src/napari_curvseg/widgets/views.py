"""What each stage can show of itself."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.layout import Layout


class View(NamedTuple):
    """`draw` takes one frame's value of the stage, and gives an image of it, or a stack of them.

    A view that is `usual` is ticked at first. `style` holds the arguments of its layer.
    """

    stage: Stage
    description: str
    draw: Callable[[Any], Any]
    style: Mapping[str, Any]
    usual: bool = True
    applies: Callable[[Recipe], bool] = lambda _: True

    def picture(self, layout: Layout, frames: Sequence[Any]) -> Array:
        drawn = [np.asarray(self.draw(frame)) for frame in frames]
        if drawn[0].ndim == len(layout.space):
            return layout.assemble(drawn)
        return np.stack([layout.assemble(planes) for planes in zip(*drawn, strict=False)])


def _heat(colormap: str, high: float = 1, *, visible: bool = False) -> dict[str, Any]:
    return {"colormap": colormap, "contrast_limits": (0, high), "visible": visible}


# From the bottom of the layer list to its top.
VIEWS = {
    "orientation": View(
        "edges",
        "The angle of the strongest contour, in degrees anticlockwise from the X axis.",
        lambda edges: edges.orientation,
        _heat("twilight", 180),
    ),
    "edge energy": View(
        "edges", "The contours that the filters saw.", lambda edges: edges.energy, _heat("inferno")
    ),
    "completed contours": View(
        "edges",
        "The contours after their gaps were closed.",
        lambda edges: edges.completed,
        _heat("inferno", visible=True),
    ),
    "closed gaps": View(
        "edges",
        "What completion added to the contours, in green over the image.",
        lambda edges: np.maximum(edges.completed - edges.energy, 0),
        _heat("green", 0.5, visible=True) | {"blending": "additive"},
        usual=False,
    ),
    "fragments": View(
        "affinity",
        "The small pieces that cells are merged from. A border that they lack cannot appear later.",
        lambda affinity: affinity.fragments,
        {"opacity": 0.4, "visible": True},
    ),
    "border strength": View(
        "affinity",
        "The mean contour energy of each border between fragments.",
        lambda affinity: affinity.border_strength(),
        _heat("inferno", visible=True) | {"blending": "additive"},
    ),
    "boundary map": View(
        "cut",
        "The granularity at which each border disappears.",
        lambda segmentation: segmentation.boundary_map(),
        _heat("inferno", visible=True) | {"blending": "additive"},
    ),
}
