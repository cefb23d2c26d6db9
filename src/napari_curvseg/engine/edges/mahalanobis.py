"""Steps in colour and texture, each measured against the steps around it.

A step counts by its Mahalanobis distance under the local covariance of steps. So a texture silences
steps like its own, while a step in another direction of colour space stands out however faint it is.
"""

from itertools import combinations_with_replacement

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.appearance import dot, slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs, in_background
from napari_curvseg.engine.smoothing import blur

WINDOW = 2  # diameters (σ)
LEAST_STEP = 0.003  # steps below this are not lifted, however quiet the neighbourhood
LEAK = 0.02  # the share of the steps' variance that silences every direction of colour


def mahalanobis_gradient(features: Floats, grid: Grid, width: float) -> Floats:
    """Steps at a scale of `width` diameters (σ), in standard deviations of those nearby."""
    sigma, count, coarse = width * grid.diameter, len(features), grid.coarser(2 / WINDOW)
    steps = [slopes(sigma * blur(feature, sigma, grid.spacing), grid.spacing) for feature in features]
    pairs = list(combinations_with_replacement(range(count), 2))
    means = {(a, b): coarse.blur(coarse.shrink(dot(steps[a], steps[b])), WINDOW) for a, b in pairs}
    covariance = np.empty((*means[0, 0].shape, count, count))
    for (a, b), mean in means.items():
        covariance[..., a, b] = covariance[..., b, a] = mean
    floor = LEAST_STEP**2 + LEAK * np.trace(covariance, axis1=-2, axis2=-1)
    inverse = in_background(np.linalg.inv, covariance + floor[..., None, None] * np.eye(count)).astype(
        np.float32
    )
    squared = np.zeros(features.shape[1:], np.float32)
    for a, b in pairs:
        squared += coarse.enlarge((1 + (a != b)) * inverse[..., a, b]) * dot(steps[a], steps[b])
    return by_slabs(lambda part: np.sqrt(np.maximum(part, 0)), squared)
