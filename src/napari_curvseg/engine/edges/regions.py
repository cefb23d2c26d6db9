"""Boundaries between regions of colour and texture.

The cues are added as logarithms, so a boundary is strong only where they agree, and none can drown the rest.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.appearance import appearance
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.edges.mahalanobis import mahalanobis_gradient
from napari_curvseg.engine.edges.palette import (
    Shares,
    even_palette,
    fitted_palette,
    histogram_gradient,
    squares,
)
from napari_curvseg.engine.edges.texture_areas import texture_areas
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.layers import KINDS, MAPS
from napari_curvseg.engine.network.maps import Working, network_maps
from napari_curvseg.engine.network.runtime import network
from napari_curvseg.engine.parallel import Window, by_slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import RegionParameters
from napari_curvseg.engine.smoothing import shrink

TONES, LOOKS = 12, 24  # bins in the histograms of lightness, and of colour and texture together
SQUARE_SAMPLES = 1000  # pixels that a square's own palette is fitted to
HALF_DIAMETER = 10  # pixels; the least for the cues that are found at about half the working resolution
CLEAR = 14  # the cues' weighted sum at a clear boundary
QUIET = 0.4  # the usual energy within an area of texture
SHARPENING = 0.4  # of the energy's rise above its surroundings, which keeps a strong boundary's flanks low

# Fitted to labelled images:
TONE_WIDTH, LOOK_WIDTH, SHARPENING_WIDTH = 2, 4, 4.5  # filter widths (σ)
HISTOGRAM_FLOOR, FILTER_FLOOR = 0.03, 0.005  # a cue below its floor hardly counts
MAHALANOBIS_FLOOR, NETWORK_FLOOR = 0.3, 0.05


def _evidence(cue: Floats, floor: float) -> Floats:
    return by_slabs(lambda part: np.log1p(part / floor), cue)


class Cues(NamedTuple):
    """Each cue's evidence of a boundary on the grid."""

    features: Floats
    frame: Frame
    grid: Grid
    parameters: RegionParameters

    @property
    def half(self) -> Grid:
        return self.grid.coarser(HALF_DIAMETER)

    def _halved(self, features: Floats) -> Floats:
        return shrink(features, (1, *self.half.factors))

    def _histograms(
        self,
        small: Floats,
        palette: Callable[[Window], Shares],
        widths: float,
        windows: Sequence[Window] = (),
    ) -> Floats:
        change = histogram_gradient(small, palette, self.half, widths * self.parameters.width, windows)
        return self.half.enlarge(_evidence(change, HISTOGRAM_FLOOR))

    def tone(self) -> Floats:
        return self._histograms(self._halved(self.features[:1]), lambda _: even_palette(TONES), TONE_WIDTH)

    def palette(self) -> Floats:
        small, valid = self._halved(self.features), self.frame.valid
        valid = None if valid is None else self.half.any(self.grid.any(valid))

        if not self.parameters.palette_width:
            shares = fitted_palette(small, valid, LOOKS)
            return self._histograms(small, lambda _: shares, LOOK_WIDTH)

        def fitted(window: Window) -> Shares:
            inside = None if valid is None else valid[window]
            return fitted_palette(small[:, *window], inside, LOOKS, SQUARE_SAMPLES)

        origin = np.floor_divide(self.frame.origin or 0, np.multiply(self.grid.factors, self.half.factors))
        windows = squares(self.half, origin.tolist(), self.parameters.palette_width)
        return self._histograms(small, fitted, LOOK_WIDTH, windows)

    def network(self) -> Floats:
        working = Working.of(
            self.frame, self.grid.diameter * self.grid.factors[-1], self.parameters.network_scales
        )
        trained = network(self.parameters.weights, KINDS.index("regions"))
        maps = network_maps(trained, self.frame, working)
        return _evidence(self.grid.shrink(working.grid.back(maps[MAPS.boundary])), NETWORK_FLOOR)

    def hue(self) -> Floats:
        bank, squared = filter_bank(self.half, self.parameters), np.zeros(self.half.counts, np.float32)
        for feature in self.features[1:]:
            squared += orientation_energy(self.half.shrink(feature), bank, "step")[0] ** 2
        return self.half.enlarge(_evidence(np.sqrt(squared), FILTER_FLOOR))

    def surprise(self) -> Floats:
        steps = mahalanobis_gradient(self.features, self.grid, self.parameters.width)
        return _evidence(steps, MAHALANOBIS_FLOOR)


def find_region_edges(frame: Frame, diameter: float, parameters: RegionParameters) -> Edges:
    """Sharp outlines and unusual steps place a boundary; wider windows say whether it parts two regions."""
    with step(0, 0.2, "Reading colour and texture"):
        features, grid = appearance(frame, diameter, parameters)
    with step(0.2, 0.35, "Filtering"):
        outlines, direction = orientation_energy(features[0], filter_bank(grid, parameters))
    energy = parameters.outline_weight * _evidence(outlines, FILTER_FLOOR)
    cues = Cues(features, frame, grid, parameters)
    weighted = [
        (parameters.tone_weight, cues.tone),
        (parameters.palette_weight, cues.palette),
        (parameters.hue_weight, cues.hue),
        (parameters.surprise_weight, cues.surprise),
        (parameters.network_weight, cues.network),
    ]
    weighted = [(weight, cue) for weight, cue in weighted if weight]
    for index, (weight, cue) in enumerate(weighted):
        with (
            step(0.35, 1, "Comparing colour and texture"),
            step(index / len(weighted), (index + 1) / len(weighted)),
        ):
            energy += weight * cue()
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
