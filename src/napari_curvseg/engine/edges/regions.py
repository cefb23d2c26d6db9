"""Boundaries between regions of colour and texture.

The cues are added as logarithms, so a boundary is strong only where they agree, and none can drown the rest.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import WORKING_DIAMETER, colours, texture
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.palette import even_palette, fitted_palette, histogram_gradient
from napari_curvseg.engine.edges.surprise import surprise
from napari_curvseg.engine.edges.working import Grid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe

TONES, COLOURS, TEXTURES = 12, 24, 12  # bins in each histogram
CLEAR = 16  # the cues' weighted sum at a clear boundary


def _evidence(cue: Floats, floor: float) -> Floats:
    return by_slabs(lambda part: np.log1p(part / floor), cue)


def _histogram_cues(picture: Floats, detail: Floats, frame: Frame, grid: Grid, recipe: Recipe) -> Floats:
    """The changes in tone, colour and texture, found at half the working resolution."""
    half = grid.coarser(WORKING_DIAMETER / 2.4)
    small = np.stack([half.shrink(colour) for colour in picture])
    valid = None if frame.valid is None else half.any(grid.any(frame.valid))
    total = np.zeros(small.shape[1:], np.float32)
    cues = [
        (recipe.tone_weight, small[:1], even_palette(TONES), 2),
        (recipe.palette_weight, small, fitted_palette(small, valid, COLOURS), 4),
        (recipe.texture_weight, detail, fitted_palette(detail, valid, TEXTURES), 6),
    ]
    for index, (weight, features, shares, widths) in enumerate(cues):
        with step(index / len(cues), (index + 1) / len(cues)):
            if weight:
                total += weight * _evidence(
                    histogram_gradient(features, shares, half, widths * recipe.width), 0.03
                )
    return half.enlarge(total)


def find_region_edges(frame: Frame, recipe: Recipe) -> Edges:
    """Sharp outlines and surprising steps place a boundary; histograms say whether it parts two regions."""
    diameter = recipe.diameter_in_pixels(frame.pixel_size)
    grid, half = (Grid.over(frame.shape, diameter, frame.spacing, WORKING_DIAMETER / k) for k in (1, 2.4))
    with step(0, 0.2, "Reading colour and texture"):
        picture = colours(frame)
        detail = texture(picture[0], frame.spacing, half)
        picture = np.stack([grid.shrink(colour) for colour in picture])
    with step(0.2, 0.6, "Comparing histograms"):
        energy = _histogram_cues(picture, detail, frame, grid, recipe)
    with step(0.6, 0.9, "Filtering"):
        outlines, direction = orientation_energy(picture[0], filter_bank(grid, recipe))
        energy += recipe.outline_weight * _evidence(outlines, 0.005)
    with step(0.9, 1):
        energy += recipe.surprise_weight * _evidence(surprise(picture, grid, recipe.width, 2), 0.3)
    energy, direction = with_walls(energy / CLEAR, direction, frame, grid, recipe)
    energy = grid.enlarge(energy)
    return Edges(frame, recipe, energy, grid.repeat(direction), energy, frame.valid)
