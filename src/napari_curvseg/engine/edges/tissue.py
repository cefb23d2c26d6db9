"""Where there are cells at all: the margin of a tissue, or a wound in it, has no walls."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.edges.brightness import SCALES, Blurs
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import in_background

ABOVE_NOISE = 1.3  # tissue has this many times the contrast that noise alone would give
LEAST_CONTRAST = 0.013  # and this share of the intensity range besides
SHADOW = 0.005  # and more near black, where gamma lifts the camera's own pattern
RIM = 0.1  # diameters by which the background runs on, so that no sliver is left outside the last wall
WINDOW = 0.35  # diameters
DARKEST = 0.2  # of the intensity range; SHADOW grows no further below this
WALL_SHARE, WALL_WINDOW = 0.5, 2  # a wall has this share of the strongest line within so many diameters
WALL_ABOVE_NOISE = 2  # and is brighter than its surroundings by so many standard deviations of the noise


def _noise_gain(grid: Grid) -> float:
    """In white noise, the power between the fine and the coarse blur over that of the finest detail."""
    waves = np.ix_(*[np.linspace(0, np.pi, 48, endpoint=False) + np.pi / 96] * len(grid.spacing))
    squared = sum((k * grid.diameter / step) ** 2 for k, step in zip(waves, grid.spacing, strict=True))
    fine, coarse = (np.exp(-(sigma**2) * squared / 2) for sigma in SCALES[::2])
    return float(np.mean((fine - coarse) ** 2) / np.mean((1 - fine) ** 2))


def _beyond(mask: Mask, diameters: float, grid: Grid) -> Floats:
    """How much further than so many diameters each pixel is from the mask."""
    distance = in_background(ndi.distance_transform_edt, ~mask, grid.spacing)
    return np.asarray(distance - diameters * grid.diameter, np.float32)


def find_tissue(
    picture: Floats, blurs: Blurs, lines: Floats, valid: Mask | None, grid: Grid, width: float
) -> Mask | None:
    """What no ball `width` diameters wide can reach without touching a wall; None if that is everything.

    Walls are the stronger `lines` of the places whose contrast noise does not explain. What is not
    `valid` stops the ball too.
    """
    coarse = grid.coarser(6)

    def power(a: Floats, b: Floats) -> Floats:
        return coarse.blur(coarse.sampled(lambda x, y: (x - y) ** 2, a, b), WINDOW)

    noise = _noise_gain(grid) * power(picture, blurs.fine)
    shadow = SHADOW / coarse.sampled(np.positive, blurs.coarse).clip(DARKEST)
    lively = power(blurs.fine, blurs.coarse) > ABOVE_NOISE**2 * noise + LEAST_CONTRAST**2 + shadow**2
    if lively.all() or not lively.any():
        return None if lively.all() else np.zeros(picture.shape, bool)
    lines = coarse.shrink(lines)
    walls = lively & (
        lines > WALL_SHARE * in_background(ndi.maximum_filter, lines, coarse.window(WALL_WINDOW))
    )
    walls &= coarse.shrink(blurs.fine - blurs.coarse) > WALL_ABOVE_NOISE * np.sqrt(noise)
    walls |= False if valid is None else coarse.any(~valid)
    centres = _beyond(walls, width / 2, coarse) > 0
    return coarse.enlarge(_beyond(centres, width / 2 + RIM, coarse)) > 0 if centres.any() else None
