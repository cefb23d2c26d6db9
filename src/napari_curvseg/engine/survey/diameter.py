"""The objects' diameter, from trial segmentations of a few dozen of them."""

from typing import NamedTuple

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.edges.contours import WORKING_DIAMETER
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur, shrink
from napari_curvseg.engine.survey.kinds import blobs

LADDER = 224, 112, 56, 28, 14  # pixels
SMALLEST = 5
REGIONS = 27  # pixels; suits photographs and micrographs whose boundaries are a few pixels wide
DECISIVE = 0.17  # a trial is believed from this margin on


class Trial(NamedTuple):
    """The segments' median diameter, the one that 30% of the area lies below, and by how much the borders
    that were kept are stronger than those that were only just merged."""

    median: float
    lower: float
    margin: float


def _shrunk(patch: Frame, factor: int) -> Frame:
    """The grey patch at the filters' own resolution, which is enough for counting cells."""
    if factor == 1:
        return patch
    factors = (factor, factor)
    inside = None if patch.valid is None else shrink(patch.valid.astype(np.float32), factors) > 0.5
    return Frame(shrink(patch.grey(), factors)[None], np.array([[0.0, 1]]), patch.spacing, mask=inside)


def _trial(patch: Frame, recipe: Recipe, diameter: float, across: float) -> Trial:
    factor = 2 ** max(int(np.log2(diameter / WORKING_DIAMETER)), 0) if recipe.edge_method == "contours" else 1
    recipe = recipe.replace(diameter=max(diameter / factor, SMALLEST))
    with step(0, 0):
        edges = stages.detect_edges(_shrunk(patch.middle(max(int(across * diameter), 200)), factor), recipe)
        result = stages.cut(stages.build_affinity(edges, recipe), recipe)
    areas, borders = np.bincount(result.table, result.hierarchy.sizes)[1:], result.affinity.borders
    if len(areas) < 2:
        return Trial(diameter, diameter, -1)
    levels = result.hierarchy.joining_levels(borders.pairs)
    kept, merged = (
        borders.length[chosen] @ borders.strength[chosen] / (borders.length[chosen].sum() + 1e-9)
        for chosen in (levels > 0.5, (levels > 0.27) & (levels <= 0.5))
    )
    widths = 2 * factor * np.sqrt(areas * np.prod(patch.spacing) / np.pi)
    lower = np.percentile(widths, 30, weights=areas, method="inverted_cdf")
    return Trial(float(np.median(widths)), float(lower), float(kept - merged))


def _of_cells(patch: Frame, recipe: Recipe) -> float:
    """Come down from above, since a trial that is too fine finds grains and noise and believes them."""
    trials = []
    for diameter in [d for d in LADDER if 3.5 * d <= np.sqrt(np.prod(patch.shape))] or LADDER[-1:]:
        trials.append(_trial(patch, recipe, diameter, 7))
        if trials[-1].margin >= DECISIVE:
            break
    trial = max(trials, key=lambda trial: trial.margin)
    trial = _trial(patch, recipe, 0.9 * trial.lower, 11)
    return float(np.sqrt(trial.median * trial.lower))


def _of_nuclei(patch: Frame, recipe: Recipe) -> float:
    """Start from the bright pieces' thickness, which touching changes little."""
    _, areas, perimeters = blobs(blur(patch.grey(), 1.5) * (-1 if recipe.dark_nuclei else 1), 0.25)
    if not len(areas):
        return LADDER[-2]
    thickness = np.percentile(4 * areas / perimeters, 50, weights=areas, method="inverted_cdf")
    return _trial(patch, recipe, float(thickness), 24).median


def _of_any_size(patch: Frame, recipe: Recipe) -> float:
    """Without a preference for one size, a trial comes nearer to the truth than it started."""
    return _trial(patch, recipe, _trial(patch, recipe, 40, 10).median, 12).median


def _of_regions(patch: Frame, recipe: Recipe) -> float:
    """A photograph has no typical object, and grains vary widely, so only a clear misfit changes the size."""
    trial = _trial(patch, recipe, REGIONS, 9)
    fits = trial.lower > 0.65 * REGIONS and trial.median < 1.6 * REGIONS  # a few small details prove nothing
    return REGIONS if fits else _trial(patch, recipe, trial.median, 12).median


def estimate_diameter(patch: Frame, recipe: Recipe) -> float:
    """The typical object's width in pixels, for a recipe that holds only a preset and its boundary."""
    of_walls = _of_cells if recipe.adaptation else _of_any_size
    estimate = {"nuclei": _of_nuclei, "regions": _of_regions}.get(recipe.edge_method, of_walls)
    return max(estimate(patch, recipe), SMALLEST)
