"""Signs that a result is probably wrong, or that a batch's recipe does not fit one of its images."""

import math

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.project import Project
from napari_curvseg.stacks.result import Result

# Set on labelled images, segmented with their own diameter, with a third of it and with three times it:
FITTING_WIDTHS = 0.65, 2  # diameters; the median cell of a fitting recipe lay between 0.95 and 1.2
FAR_BELOW = 0.15  # of confidence, below the batch's median

FEWEST_COMPARED = 3  # images
NO_CELLS = "No cells were found. If there are some, check the channel, the mask and the preset."


def advice_for(project: Project) -> str:
    """Why a project's result needs a look; "" if it needs none."""
    return project.result.advice or (_wrong_size(project.result) if project.corrections.n_cells else NO_CELLS)


def _wrong_size(result: Result) -> str:
    """Judged on pictures and projections alone, since sections and thin stacks cut their cells short."""
    layout, recipe = result.layout, result.recipe
    flat = layout.size("Z") == 1 or layout.flat
    of_cells = recipe.edge_method in ("network", "contours", "nuclei")
    if not (flat and of_cells and result.count) or result.n_segments or result.steering.labels is not None:
        return ""
    frames = zip(result.graphs, result.tables, strict=True)
    areas = np.concatenate([np.bincount(table, graph.extents.sizes)[1:] for graph, table in frames])
    width = 2 * math.sqrt(np.median(areas) * math.prod(layout.spacing) / math.pi)
    ratio = width / result.diameter
    if FITTING_WIDTHS[0] <= ratio <= FITTING_WIDTHS[1]:
        return ""
    return (
        f"Its cells came out {ratio:.1f} times as wide as the recipe's {recipe.diameter:.3g}"
        f" {recipe.diameter_unit}; check the diameter and the magnification."
    )


def below_usual(confidence: float | None, batch: Floats) -> str:
    """Why a confidence stands out among a batch's; "" if it does not."""
    if confidence is None or len(batch) < FEWEST_COMPARED or confidence >= np.median(batch) - FAR_BELOW:
        return ""
    return (
        f"Its confidence is far below the batch's usual {np.median(batch):.2f}, so the recipe may not fit it."
    )
