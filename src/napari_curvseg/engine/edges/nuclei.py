"""Bright objects on a dark background, and the necks where they touch."""

import numpy as np
from scipy import ndimage as ndi
from skimage.morphology import remove_small_holes, remove_small_objects

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import filter_bank, propagated, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.grid import Grid, with_valid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs, in_background
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import NucleiParameters
from napari_curvseg.engine.smoothing import blur

WORKING_DIAMETER = 20  # pixels
SPECK = 0.36  # objects and holes of less than the square (or cube) of so many diameters are ignored

# Fitted to labelled images. Blurs (σ) and windows are in diameters.
SMOOTHING = 0.09  # evens out the chromatin
OUTLINE_BLUR = 0.06  # of the picture that is thresholded
BACKGROUND_WINDOW, BACKGROUND_BLUR = 3, 0.5
PEAK_WINDOW, PEAK_BLUR = 0.35, 0.1  # the brightest value nearby
MEAN_BLUR = 0.32  # the mean value nearby
PEAK_SHARE, MEAN_SHARE = 0.09, 0.33  # of those two, in the threshold
NOISE_MARGIN = 14  # pixels; over the diameter, the multiple of the noise in the threshold
BODY_BLUR = 0.135  # the blurred foreground is low where a nucleus is thin
NEAR_BODY = 0.1  # steps count where the blurred foreground is above this
DIMNESS_WEIGHT = 0.85  # of being dimmer than the peak nearby, beside being thin
STEP_GAIN = 4  # a step of the peak's height over this has full energy
LEAST_PEAK = 0.02  # of the intensity range; added to a peak before dividing by it


def background(smooth: Floats, grid: Grid) -> Floats:
    """The darkest value within a nucleus and a half, smoothed."""
    coarse = grid.coarser(8)
    darkest = in_background(ndi.minimum_filter, coarse.shrink(smooth), coarse.window(BACKGROUND_WINDOW))
    return coarse.enlarge(coarse.blur(darkest, BACKGROUND_BLUR))


def _tidy(mask: Mask, grid: Grid) -> Mask:
    speck = int((SPECK * grid.diameter) ** mask.ndim / np.prod(grid.spacing))
    return np.asarray(remove_small_objects(remove_small_holes(mask, max_size=speck), max_size=speck))


def _excess(grey: Floats, peak: Floats, grid: Grid, parameters: NucleiParameters) -> Floats:
    """How far each pixel is above a threshold that rises with the brightness and the noise around it."""
    noise = grid.local_mean(abs(grey - blur(grey, 1)), 1) * (NOISE_MARGIN / grid.diameter)
    return by_slabs(
        lambda smoothed, peak, local_mean, noise: (
            smoothed - PEAK_SHARE * peak - MEAN_SHARE * local_mean - noise - parameters.faintest_nucleus
        ),
        grid.blur(grey, OUTLINE_BLUR),
        peak,
        grid.local_mean(grey, MEAN_BLUR),
        noise,
    )


def find_nuclei(frame: Frame, diameter: float, parameters: NucleiParameters) -> Edges:
    """The energy is high where a nucleus is thin or dim, and where its outline continues into another."""
    grid = Grid.of(frame, diameter, WORKING_DIAMETER)
    with step(0, 0.3, "Finding nuclei"):
        grey = grid.shrink(frame.grey())
        grey = 1 - grey if parameters.dark_nuclei else grey
        smooth = grid.blur(grey, SMOOTHING)
        dark = background(smooth, grid)
        grey, smooth = grey - dark, np.maximum(smooth - dark, 0)
        peak = grid.blur(in_background(ndi.maximum_filter, smooth, grid.window(PEAK_WINDOW)), PEAK_BLUR)
        excess = _excess(grey, peak, grid, parameters)
        inside = in_background(_tidy, excess > 0, grid)
        body = grid.blur(inside.astype(np.float32), BODY_BLUR)
        necks = by_slabs(
            lambda b, s, p: np.maximum(1 - b + DIMNESS_WEIGHT * (1 - s / (p + LEAST_PEAK)), 0),
            body,
            smooth,
            peak,
        )
    with step(0.3, 0.7, "Filtering"):
        steps, direction = orientation_energy(grey, filter_bank(grid, parameters), "step", inside)
    outlines = by_slabs(
        lambda s, p, b: np.minimum(STEP_GAIN * s / (p + LEAST_PEAK), 1) * (b > NEAR_BODY), steps, peak, body
    )
    walled, direction = with_walls(outlines, direction, frame, grid, parameters)
    completed = energy = necks + (walled - outlines)
    if parameters.gap:
        with step(0.7, 1, "Completing contours"):
            completed = energy + propagated(walled, direction, grid, parameters)
    signed = by_slabs(lambda e, i: np.where(i, np.maximum(e, 1e-3), np.minimum(e, -1e-3)), excess, inside)
    foreground = with_valid(grid.enlarge(signed) > 0, frame)
    return Edges(frame, grid.enlarge(energy), grid.repeat(direction), grid.enlarge(completed), foreground)
