"""The layers in which each stage shows what it did."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.utils.color import ColorArray
from napari.utils.colormaps import Colormap

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.inspection import pictures
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.widgets.layers.palette import NUCLEUS, outlined_in

FAINTEST_ANGLE = 0.25  # the energy below which a pixel has no contour to give the angle of
PERCENTILES = (50, 99.5)  # of a picture's values, at the ends of its colour scale
SAMPLE = 2**18  # values that those are taken from


def _glow(name: str, *colours: str) -> Colormap:
    """A colour scale that lets the image through at its low end."""
    table = ColorArray([colours[0], *colours])
    table[0, 3] = 0
    return Colormap(table, name=f"CurvSeg {name}")


HEAT = _glow("heat", "#b5179e", "#ff5a1f", "#ffe94d")
LINES = _glow("lines", "#3a7bff", "#b5179e", "#ff5a1f", "#ffe94d")
LINES.colors[1:3, 3] = 0.6
LINES.controls = np.array([0, 0.001, 1 / 3, 2 / 3, 1], np.float32)  # even the weakest line shows
GREEN = _glow("green", "#00e676")


class View(NamedTuple):
    """`reading` says how to read the picture. Without `limits`, its colour scale fits its values.

    A `rare` view is not offered until a run has had it.
    """

    stage: Stage
    reading: str
    colormap: Colormap | str | None = HEAT
    limits: tuple[float, float] | None = None
    opacity: float = 1
    rare: bool = False

    @property
    def style(self) -> dict[str, Any]:
        """The arguments of its layer. One without a colour scale shows outlines."""
        if self.colormap is None:
            return outlined_in(NUCLEUS) | {"visible": False}
        return {"colormap": self.colormap, "opacity": self.opacity, "visible": False}

    def limits_for(self, picture: Array) -> tuple[float, float]:
        if self.limits:
            return self.limits
        values = picture.ravel()[:: max(picture.size // SAMPLE, 1) | 1]
        low, high = np.percentile(values, PERCENTILES if self.colormap is HEAT else (0, 100))
        return float(low), float(high if high > low else max(values.max(), low + 1e-3))


# From the bottom of the layer list to its top.
VIEWS = {
    "network contours": View(
        "edges",
        "Yellow where the network is sure of a wall, and clear where it sees none.",
        HEAT,
        (0, 1),
        rare=True,
    ),
    "foreground": View(
        "edges", "Green where the network sees cells; the rest becomes background.", GREEN, (0, 1), 0.4, True
    ),
    "orientation": View(
        "edges", "Each contour's angle, in degrees anticlockwise from the X axis.", "hsv", (0, 180)
    ),
    "edges by scale": View("edges", "The contours at each scale; move the first slider.", rare=True),
    "edge energy": View("edges", "The contours that were seen: yellow is clear, and purple is faint."),
    "completed contours": View(
        "edges", "The contours with their gaps closed. A wall that is missing here can only be guessed."
    ),
    "closed gaps": View(
        "edges", "Green where completion added a contour that was not seen.", GREEN, (0, 0.5)
    ),
    "external scale": View(
        "affinity", "How far each pixel sees before a contour, by scale.", "viridis", None, 0.7, True
    ),
    "interior-friend votes": View(
        "affinity", "How many pixels chose each as their friend, by scale.", "viridis", None, 0.7, True
    ),
    "fragments": View(
        "affinity", "The pieces that cells are made of. A cell's wall must be among these lines.", None
    ),
    "border strength": View(
        "affinity",
        "Each line parts two fragments. Yellow ones hold them apart; faint ones give way.",
        LINES,
        (0, 1),
    ),
    "eigenvectors": View(
        "cut", "The graph's smoothest modes; cuts run between green and pink.", "PiYG", None, 0.7, True
    ),
    "k-way boundaries": View("cut", "How many of the k-way cuts have each border.", LINES, rare=True),
    "boundary map": View(
        "cut",
        "The granularity at which each border goes: faint ones first, and yellow ones last.",
        LINES,
        (0, 1),
    ),
}
FIELD = "affinity field"  # the probe's picture
PICTURES = VIEWS | {
    FIELD: View(
        "affinity", "Yellow pixels hold fast to the one that you clicked; clear ones do not.", opacity=0.6
    )
}
USUAL: dict[Stage, str] = {
    "edges": "completed contours",
    "affinity": "border strength",
    "cut": "boundary map",
}
STEPS = ("edge energy", *USUAL.values())  # between the bare image and the cells


def offered(value: Any) -> Mapping[str, Callable[[], Any]]:
    """The function that draws each view of one frame's edges, affinity or segmentation."""
    own: dict[str, Callable[[], Any]] = {}
    if isinstance(value, Edges):
        own = {
            "edge energy": lambda: value.energy,
            "completed contours": lambda: value.completed,
            "closed gaps": lambda: np.maximum(value.completed - value.energy, 0),
            "orientation": lambda: np.where(value.completed > FAINTEST_ANGLE, value.orientation, np.nan),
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
