"""Trial segmentations of a few dozen cells."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.confidence import cell_confidence, overall_confidence
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.impression import lively_windows
from napari_curvseg.engine.network.layers import DIAMETER
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import shrink

CELLS = 100  # square diameters in a trial for each of the preset's scales, so a like share of its time
SMALLEST = 5.0  # pixels
SETTLED, MOST_ROUNDS = 1.2, 3  # a trial is repeated until its diameter changes by less than this factor
CUT_OFF = 0.1  # how much a cell counts that the rim cuts
TYPICAL = 30  # percentile by width, which is about the median by count


class Trial(NamedTuple):
    diameter: float
    confidence: float = 0
    cells: int = 0


def trial_cut(frame: Frame, recipe: Recipe) -> Segmentation:
    with step(0, 0):
        return stages.cut(stages.build_affinity(stages.detect_edges(frame, recipe), recipe), recipe)


def segment_widths(cut: Segmentation) -> Floats:
    """The segments' diameters, in pixels along X."""
    areas = np.bincount(cut.table, cut.hierarchy.sizes)[1:]
    return np.asarray(2 * np.sqrt(areas * np.prod(cut.affinity.edges.frame.spacing) / np.pi))


def _typical_width(cut: Segmentation) -> float:
    """The median, in which scraps and doubtful cells count little, and those that the rim cuts hardly."""
    widths, sure = segment_widths(cut), cell_confidence(cut.confidence, cut.table, cut.hierarchy.sizes)[1:]
    whole = np.bincount(cut.table, cut.hierarchy.on_border)[1:] == 0
    weights = widths * (sure + 1e-6) * np.where(whole, 1, CUT_OFF)
    return float(np.percentile(widths, TYPICAL, weights=weights, method="inverted_cdf"))


def _sample(patch: Frame, side: float, factor: int) -> Frame:
    """The liveliest part of a patch, shrunk. Its nuclei stay its last channel."""
    shown = Shown.of(patch)
    pixels = shown.channels if shown.nuclei is None else np.concatenate([shown.channels, shown.nuclei[None]])
    pixels = shrink(pixels, (1, factor, factor))
    (window,) = lively_windows(pixels[0], int(side / factor), 1)
    inside = None if patch.valid is None else patch.valid[::factor, ::factor][window]
    return Frame(
        pixels[:, *window], np.tile([0.0, 1], (len(pixels), 1)), patch.spacing, patch.rgb, mask=inside
    )


def settled(measure: Callable[[float], Trial], diameter: float) -> Trial:
    """Repeat a trial from the diameter that it finds."""
    for _ in range(MOST_ROUNDS):
        found = measure(diameter)
        before, diameter = diameter, max(found.diameter, SMALLEST)
        if 1 / SETTLED < diameter / before < SETTLED:
            break
    return found._replace(diameter=diameter)


def trial(patch: Frame, kind: str, diameter: float) -> Trial:
    """The median diameter of the cells that the network finds from this one, and their confidence."""
    recipe = Recipe(preset=kind, network_scales=1, gap=0, nuclei_channel=patch.nuclei and 1)
    across = (CELLS * Recipe(preset=kind).network_scales) ** 0.5

    def measure(diameter: float) -> Trial:
        factor = max(int(diameter / DIAMETER), 1)
        cut = trial_cut(_sample(patch, across * diameter, factor), recipe.replace(diameter=diameter / factor))
        width = factor * _typical_width(cut) if cut.table.any() else diameter
        return Trial(
            width, overall_confidence(cut.confidence, cut.table, cut.hierarchy.sizes), int(cut.table.max())
        )

    return settled(measure, diameter)
