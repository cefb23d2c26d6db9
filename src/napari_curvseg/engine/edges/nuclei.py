"""Bright objects on a dark background, and the necks where they touch."""

import numpy as np
from scipy import ndimage as ndi
from skimage.morphology import remove_small_holes, remove_small_objects

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import filter_bank, propagated, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.working import Grid, with_valid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs, in_background
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur

WORKING_DIAMETER = 20  # pixels
SPECK = 0.36  # objects and holes of less than the square (or cube) of so many diameters are ignored


def background(smooth: Floats, grid: Grid) -> Floats:
    """The darkest value within a nucleus and a half, smoothed."""
    coarse = grid.coarser(8)
    darkest = in_background(ndi.minimum_filter, coarse.shrink(smooth), coarse.window(3))
    return coarse.enlarge(coarse.blur(darkest, 0.5))


def _tidy(mask: Mask, grid: Grid) -> Mask:
    speck = int((SPECK * grid.diameter) ** mask.ndim / np.prod(grid.spacing))
    return np.asarray(remove_small_objects(remove_small_holes(mask, max_size=speck), max_size=speck))


def _excess(grey: Floats, peak: Floats, grid: Grid, recipe: Recipe) -> Floats:
    """How far each pixel is above a threshold that rises with the brightness and the noise around it."""
    noise = grid.local_mean(abs(grey - blur(grey, 1)), 1) * (14 / grid.diameter)
    return by_slabs(
        lambda own, top, around, rough: own - 0.09 * top - 0.33 * around - rough - recipe.faintest_nucleus,
        grid.blur(grey, 0.06),
        peak,
        grid.local_mean(grey, 0.32),
        noise,
    )


def find_nuclei(frame: Frame, recipe: Recipe) -> Edges:
    """The energy is high where a nucleus is thin or dim, and where its outline continues into another."""
    grid = Grid.of(frame, recipe, WORKING_DIAMETER)
    with step(0, 0.3, "Finding nuclei"):
        grey = grid.shrink(frame.grey())
        grey = 1 - grey if recipe.dark_nuclei else grey
        smooth = grid.blur(grey, 0.09)
        dark = background(smooth, grid)
        grey, smooth = grey - dark, np.maximum(smooth - dark, 0)
        peak = grid.blur(in_background(ndi.maximum_filter, smooth, grid.window(0.35)), 0.1)
        excess = _excess(grey, peak, grid, recipe)
        inside = in_background(_tidy, excess > 0, grid)
        body = grid.blur(inside.astype(np.float32), 0.135)
        necks = by_slabs(
            lambda b, s, p: np.maximum(1 - b + 0.85 * (1 - s / (p + 0.02)), 0), body, smooth, peak
        )
    with step(0.3, 0.7, "Filtering"):
        steps, direction = orientation_energy(grey, filter_bank(grid, recipe), "step", inside)
    outlines = by_slabs(lambda s, p, b: np.minimum(4 * s / (p + 0.02), 1) * (b > 0.1), steps, peak, body)
    walled, direction = with_walls(outlines, direction, frame, grid, recipe)
    completed = energy = necks + (walled - outlines)
    if recipe.gap:
        with step(0.7, 1, "Completing contours"):
            completed = energy + propagated(walled, direction, grid, recipe)
    signed = by_slabs(lambda e, i: np.where(i, np.maximum(e, 1e-3), np.minimum(e, -1e-3)), excess, inside)
    foreground = with_valid(grid.enlarge(signed) > 0, frame)
    return Edges(
        frame, recipe, grid.enlarge(energy), grid.repeat(direction), grid.enlarge(completed), foreground
    )
