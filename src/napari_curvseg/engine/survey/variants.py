"""Images that a preset's variant suits better than the preset."""

import numpy as np

from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.impression import impression
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.smoothing import blur, shrink

SCALE = 26  # pixels a diameter, at which roughness is measured
THIN, WIDE = 0.027, 0.6  # diameters: a thin wall, and most of a cell
NOISELESS, LINELESS = 0.025, 0.09  # a computed map's roughness at most, in single pixels and in thin walls
PLAIN = 0.8  # chance, from which nuclei are plainly dark


def _roughness(patch: Frame, diameter: float) -> float:
    """The detail as fine as a thin wall, beside all that is finer than a cell."""
    factor = max(int(diameter / SCALE), 1)
    grey, diameter = shrink(patch.grey(), (factor, factor)), diameter / factor
    fine = abs(grey - blur(grey, max(THIN * diameter, 0.7))).mean()
    coarse = abs(grey - Grid(grey.shape, (1, 1), diameter, (1, 1)).local_mean(grey, WIDE)).mean()
    return float(fine / coarse) if coarse > 1e-4 else np.inf


def is_computed_map(patch: Frame, diameter: float) -> bool:
    """Walls with no colour, noise or thin lines, which are themselves the best map of the boundaries."""
    if patch.rgb and np.ptp(patch.pixels, axis=0).any():
        return False
    return _roughness(patch.middle(448), SCALE) < NOISELESS and _roughness(patch, diameter) < LINELESS


def has_dark_nuclei(patch: Frame, diameter: float) -> bool:
    """Whether the picture passes for bright nuclei once it is inverted, and not as it is."""
    channels = Shown.of(patch).channels.mean(0, keepdims=True)
    bright = impression(Shown(channels, None), diameter).kinds[
        [KINDS.index("nuclei"), KINDS.index("cytoplasm")]
    ]
    if bright.sum() > 1 - PLAIN:
        return False
    return bool(impression(Shown(1 - channels, None), diameter).kinds[KINDS.index("nuclei")] > 1 - PLAIN)
