"""Boundaries between regions of colour and texture.

The cues are added as logarithms, so a boundary is strong only where they agree, and none can drown the rest.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import appearance
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.edges.mahalanobis import mahalanobis_gradient
from napari_curvseg.engine.edges.palette import even_palette, fitted_palette, histogram_gradient
from napari_curvseg.engine.edges.texture_areas import texture_areas
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe.edges import RegionParameters

TONES, LOOKS = 12, 24  # bins in the histograms of lightness, and of colour and texture together
CLEAR = 14  # the cues' weighted sum at a clear boundary
QUIET = 0.4  # the usual energy within an area of texture
SHARPENING = 0.4  # of the energy's rise above its surroundings, which keeps a strong boundary's flanks low

# Fitted to labelled images:
TONE_WIDTH, LOOK_WIDTH, SHARPENING_WIDTH = 2, 4, 4.5  # filter widths (σ)
HISTOGRAM_FLOOR, FILTER_FLOOR, MAHALANOBIS_FLOOR = 0.03, 0.005, 0.3  # a cue below its floor hardly counts


def _evidence(cue: Floats, floor: float) -> Floats:
    return by_slabs(lambda part: np.log1p(part / floor), cue)


def _coarse_evidence(features: Floats, frame: Frame, grid: Grid, parameters: RegionParameters) -> Floats:
    """The cues found at half the working resolution: two histograms, and steps in hue and texture."""
    half = grid.coarser(10)
    small = np.stack([half.shrink(feature) for feature in features])
    valid = None if frame.valid is None else half.any(grid.any(frame.valid))
    with step(0, 0.2):
        tones = histogram_gradient(small[:1], even_palette(TONES), half, TONE_WIDTH * parameters.width)
    with step(0.2, 0.6):
        looks = histogram_gradient(
            small, fitted_palette(small, valid, LOOKS), half, LOOK_WIDTH * parameters.width
        )
    with step(0.6, 1):
        hues = each(
            lambda hue: orientation_energy(hue, filter_bank(half, parameters), "step")[0] ** 2,
            list(small[1:]),
        )
    return half.enlarge(
        parameters.tone_weight * _evidence(tones, HISTOGRAM_FLOOR)
        + parameters.palette_weight * _evidence(looks, HISTOGRAM_FLOOR)
        + parameters.hue_weight * _evidence(np.sqrt(sum(hues, np.zeros_like(tones))), FILTER_FLOOR)
    )


def find_region_edges(frame: Frame, diameter: float, parameters: RegionParameters) -> Edges:
    """Sharp outlines and unusual steps place a boundary; histograms say whether it parts two regions."""
    with step(0, 0.2, "Reading colour and texture"):
        features, grid = appearance(frame, diameter, parameters)
    with step(0.2, 0.55, "Comparing histograms"):
        energy = _coarse_evidence(features, frame, grid, parameters)
    with step(0.55, 0.75, "Filtering"):
        outlines, direction = orientation_energy(features[0], filter_bank(grid, parameters))
        energy += parameters.outline_weight * _evidence(outlines, FILTER_FLOOR)
    with step(0.75, 1, "Comparing steps"):
        steps = mahalanobis_gradient(features, grid, parameters.width)
        energy += parameters.surprise_weight * _evidence(steps, MAHALANOBIS_FLOOR)
    energy = by_slabs(
        lambda own, near: np.maximum(own + SHARPENING * (own - near), 0) / CLEAR,
        energy,
        grid.blur(energy, SHARPENING_WIDTH * parameters.width),
    )
    with step(1, 1, "Comparing textures"):
        wanted = parameters.texture_areas and parameters.texture_weight
        textures = texture_areas(frame, diameter) if wanted else None
    drawn, direction = with_walls(0 * energy if textures else energy, direction, frame, grid, parameters)
    if textures:
        energy = np.maximum(textures.applied(grid.enlarge(energy), QUIET), grid.enlarge(drawn))
    else:
        energy = grid.enlarge(drawn)
    return Edges(frame, energy, grid.repeat(direction), energy, frame.valid)
