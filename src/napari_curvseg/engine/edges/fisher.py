"""Changes in the local mean of colour and texture, each measured against the spread in the same window.

Like a distance between histograms, this saturates with contrast and ignores a mixture that goes on unchanged.
It needs no palette, so it depends on nothing but the pixels nearby.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.appearance import dot, slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs

LEAST_SPREAD = 0.012  # added to each feature's standard deviation, in quadrature


def fisher_gradient(features: Floats, grid: Grid, width: float) -> Floats:
    """The Fisher distance over `width` diameters (σ). It is at most about 0.8 for each feature that steps."""
    squared = np.zeros(features.shape[1:], np.float32)
    for feature in features:
        mean = grid.blur(feature, width)
        parts = slopes(mean, grid.spacing)
        squared += by_slabs(
            lambda change, first, second: change / (np.maximum(second - first**2, 0) + LEAST_SPREAD**2),
            dot(parts, parts),
            mean,
            grid.blur(feature * feature, width),
        )
    return np.asarray(width * grid.diameter * np.sqrt(squared))
