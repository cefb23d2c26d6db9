"""Brightness at coarser scales as a cue, in so far as it agrees with the thin lines.

Walls that are thick or out of focus are brighter than their surroundings at several scales. So are
nuclei and starch grains, but no thin lines come with them. A regression of the line energy on two bands
of brightness, over the nearest few cells, tells the one from the other without training.
"""

from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs

SCALES = 0.045, 0.12, 0.33  # diameters
SURROUNDINGS = 0.6  # diameters over which a band's mean and amplitude are taken
NEIGHBOURHOOD = {2: 1.6, 3: 0.8}  # diameters over which weights are fitted
LEAST_AMPLITUDE = 0.02  # of the intensity range; weaker bands are not lifted to full amplitude
RIDGE_FACTOR, RIDGE_TERM = 1.01, 1e-4  # a little ridge regression keeps the fit stable

# Fitted to labelled images:
LIGHTING_SHARE = 0.8  # of the coarse blur that is taken for uneven lighting
OFFSET = 0.3  # of the intensity range; keeps the relative brightness above 0
LINE_BLUR = 0.07  # diameters (σ); spreads the thin lines to the width of a band


class Blurs(NamedTuple):
    """A picture at the scale of a wall, of a nucleus, and of a cell."""

    fine: Floats
    middle: Floats
    coarse: Floats

    @classmethod
    def of(cls, picture: Floats, grid: Grid) -> "Blurs":
        fine, middle, coarse = SCALES
        return cls(grid.blur(picture, fine), grid.blur(picture, middle), grid.local_mean(picture, coarse))


def relative_brightness(blurs: Blurs) -> Floats:
    """Brightness with most of the uneven lighting taken out."""
    return by_slabs(
        lambda fine, coarse: np.maximum(fine - LIGHTING_SHARE * coarse + OFFSET, 0), blurs.fine, blurs.coarse
    )


def agreeing_brightness(blurs: Blurs, energy: Floats, grid: Grid) -> Floats:
    """The local least-squares fit to the energy, in standard deviations, times its share of the variance."""
    lines = grid.blur(by_slabs(np.square, energy), LINE_BLUR)
    lines -= grid.local_mean(lines, SURROUNDINGS)
    amplitude = grid.local_mean(by_slabs(lambda a, b: abs(a - b), blurs.fine, blurs.coarse), SURROUNDINGS)
    thin, thick = (
        by_slabs(lambda a, b, scale: (a - b) / (scale + LEAST_AMPLITUDE), sharper, softer, amplitude)
        for sharper, softer in (blurs[:2], blurs[1:])
    )
    coarse = grid.coarser(3)

    def mean(a: Floats, b: Floats) -> Floats:
        return coarse.blur(coarse.sampled(np.multiply, a, b), NEIGHBOURHOOD[energy.ndim])

    aa, bb = (RIDGE_FACTOR * mean(band, band) + RIDGE_TERM for band in (thin, thick))
    ab, ay, by, yy = mean(thin, thick), mean(thin, lines), mean(thick, lines), mean(lines, lines) + 1e-5
    weights = np.stack([bb * ay - ab * by, aa * by - ab * ay]) / (aa * bb - ab * ab)
    weights *= (weights[0] * ay + weights[1] * by) / yy**1.5
    return by_slabs(lambda a, b, u, v: a * u + b * v, thin, thick, *map(coarse.enlarge, weights))
