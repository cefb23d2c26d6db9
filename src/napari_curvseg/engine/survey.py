"""What `auto` sees in an image, and how wide its objects are."""

from collections.abc import Sequence

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur, shrink


def choose_preset(frames: Sequence[Frame]) -> str:
    """Thin lines skew the fine detail towards their own side."""
    detail = np.concatenate([(blur(grey, 1) - blur(grey, 4)).ravel() for grey in map(Frame.grey, frames)])
    return "bright-membranes" if np.mean(detail**3) >= 0 else "dark-membranes"


def estimate_diameter(frame: Frame, recipe: Recipe) -> float:
    """The scale, in pixels along X, at which the pattern of lines is strongest."""
    grey = frame.grey() * (-1 if recipe.boundary == "dark-ridge" else 1)
    lines = np.maximum(blur(grey, 1) - blur(grey, 2), 0)
    lines /= blur(lines, 16) + 1e-3
    scores = {}
    for factor in (1, 2, 4, 8):
        small = shrink(lines, [factor] * lines.ndim)
        for sigma in (2, 2.4, 2.8, 3.4):
            scores[sigma * factor * 5] = (
                sigma * factor * (blur(small, sigma) - blur(small, 1.4 * sigma)).std()
            )
    return float(max(scores, key=lambda size: scores[size] / size**0.5))
