"""Boundaries between regions of colour and texture.

The cues are added as logarithms, so a boundary is strong only where they agree, and none can drown the rest.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import appearance
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.palette import even_palette, fitted_palette, histogram_gradient
from napari_curvseg.engine.edges.surprise import surprise
from napari_curvseg.engine.edges.working import Grid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe

TONES, LOOKS = 12, 24  # bins in the histograms of lightness, and of colour and texture together
CLEAR = 12  # the cues' weighted sum at a clear boundary


def _evidence(cue: Floats, floor: float) -> Floats:
    return by_slabs(lambda part: np.log1p(part / floor), cue)


def _histogram_evidence(features: Floats, frame: Frame, grid: Grid, recipe: Recipe) -> Floats:
    """The changes in the mixture of tones, and in that of the palette, at half the working resolution."""
    half = grid.coarser(10)
    small = np.stack([half.shrink(feature) for feature in features])
    valid = None if frame.valid is None else half.any(grid.any(frame.valid))
    with step(0, 0.3):
        tones = histogram_gradient(small[:1], even_palette(TONES), half, 2 * recipe.width)
    with step(0.3, 1):
        looks = histogram_gradient(small, fitted_palette(small, valid, LOOKS), half, 4 * recipe.width)
    return half.enlarge(
        recipe.tone_weight * _evidence(tones, 0.03) + recipe.palette_weight * _evidence(looks, 0.03)
    )


def find_region_edges(frame: Frame, recipe: Recipe) -> Edges:
    """Sharp outlines and surprising steps place a boundary; histograms say whether it parts two regions."""
    with step(0, 0.25, "Reading colour and texture"):
        features, grid = appearance(frame, recipe)
    with step(0.25, 0.5, "Comparing histograms"):
        energy = _histogram_evidence(features, frame, grid, recipe)
    with step(0.5, 0.7, "Filtering"):
        outlines, direction = orientation_energy(features[0], filter_bank(grid, recipe))
        energy += recipe.outline_weight * _evidence(outlines, 0.005)
    with step(0.7, 1, "Comparing steps"):
        energy += recipe.surprise_weight * _evidence(surprise(features, grid, recipe.width), 0.3)
    energy, direction = with_walls(energy / CLEAR, direction, frame, grid, recipe)
    energy = grid.enlarge(energy)
    return Edges(frame, recipe, energy, grid.repeat(direction), energy, frame.valid)
