"""The layers in which each stage shows what it did."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.inspection import pictures
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.layout import Layout


class View(NamedTuple):
    """`style` holds the arguments of its layer. A `usual` view is ticked at first; a `rare` one is not
    offered until a run has had it."""

    stage: Stage
    description: str
    style: Mapping[str, Any]
    usual: bool = True
    rare: bool = False


def _heat(colormap: str, high: float | None = None, *, visible: bool = False) -> dict[str, Any]:
    return {"colormap": colormap, "contrast_limits": high and (0, high), "visible": visible}


_OVERLAY = {"blending": "additive", "visible": True}

# From the bottom of the layer list to its top.
VIEWS = {
    "orientation": View("edges", "The contour's angle, in degrees from the X axis.", _heat("twilight", 180)),
    "edges by scale": View("edges", "The contours at each scale, as a stack.", _heat("inferno"), False, True),
    "edge energy": View("edges", "The contours that the filters saw.", _heat("inferno")),
    "completed contours": View(
        "edges", "The contours with their gaps closed.", _heat("inferno", visible=True)
    ),
    "closed gaps": View("edges", "What completion added, in green.", _heat("green", 0.5) | _OVERLAY, False),
    "external scale": View(
        "affinity",
        "How far each pixel sees before a contour, by scale.",
        {"colormap": "viridis"},
        False,
        True,
    ),
    "interior-friend votes": View(
        "affinity",
        "How many pixels chose each as their friend, by scale.",
        {"colormap": "viridis"},
        False,
        True,
    ),
    "fragments": View("affinity", "The pieces that cells are made of.", {"opacity": 0.3}),
    "border strength": View("affinity", "The mean energy of each border.", _heat("inferno") | _OVERLAY),
    "eigenvectors": View(
        "cut", "The graph's smoothest modes, as a stack.", {"colormap": "PiYG"}, False, True
    ),
    "k-way boundaries": View(
        "cut", "How many of the k-way cuts have each border.", _heat("inferno") | _OVERLAY, False, True
    ),
    "boundary map": View("cut", "The granularity at which each border goes.", _heat("inferno", 1) | _OVERLAY),
}


def offered(value: Any) -> Mapping[str, Callable[[], Any]]:
    """The function that draws each view of one frame's edges, affinity or segmentation."""
    own: dict[str, Callable[[], Any]] = {}
    if isinstance(value, Edges):
        own = {
            "edge energy": lambda: value.energy,
            "completed contours": lambda: value.completed,
            "closed gaps": lambda: np.maximum(value.completed - value.energy, 0),
        }
    elif isinstance(value, Affinity):
        own = {"fragments": value.fragments.copy}  # a brush must not reach the stage's own
    return {**pictures(value), **own}


def picture(name: str, layout: Layout, frames: Sequence[Any]) -> Array:
    """A view of all the frames, with the labels' axes; a stack has one more in front."""
    drawn = [offered(frame)[name]() for frame in frames]
    if drawn[0].ndim == len(layout.space):
        return layout.assemble(drawn)
    return np.stack([layout.assemble(planes) for planes in zip(*drawn, strict=False)])
