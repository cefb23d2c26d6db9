"""Steps in colour and texture, each measured against the steps around it.

A step counts by its Mahalanobis distance under the local covariance of steps. So a texture silences
steps like its own, while a step in another direction of colour space stands out however faint it is.
"""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges.appearance import slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import by_slabs, in_background
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

WINDOW = 2  # diameters (σ)
LEAST_STEP = 0.003  # steps below this are not lifted, however quiet the neighbourhood
LEAK = 0.02  # the share of the steps' variance that silences every direction of colour


def _covariance(steps: Floats, coarse: Grid) -> Floats:
    """The local mean of the products of `steps[axis, feature]`, on a coarse grid with the matrices last."""
    count = steps.shape[1]
    rows = (np.einsum("x...,xb...->b...", steps[:, a], steps[:, a:]) for a in range(count))
    products = np.concatenate([shrink(row, (1, *coarse.factors)) for row in rows])
    means = blur(products, WINDOW * coarse.diameter, (np.inf, *coarse.spacing))
    covariance, (a, b) = np.empty((*coarse.counts, count, count)), np.triu_indices(count)
    covariance[..., a, b] = covariance[..., b, a] = np.moveaxis(means, 0, -1)
    return covariance


def mahalanobis_gradient(features: Floats, grid: Grid, width: float) -> Floats:
    """Steps at a scale of `width` diameters (σ), in standard deviations of those nearby."""
    sigma, count, coarse = width * grid.diameter, len(features), grid.coarser(2 / WINDOW)
    steps = np.empty((len(grid.spacing), *features.shape), np.float32)
    for index, feature in enumerate(features):
        steps[:, index] = slopes(sigma * blur(feature, sigma, grid.spacing), grid.spacing)
    covariance = _covariance(steps, coarse)
    floor = LEAST_STEP**2 + LEAK * np.trace(covariance, axis1=-2, axis2=-1)
    inverse = in_background(np.linalg.inv, covariance + floor[..., None, None] * np.eye(count))
    inverse = np.moveaxis(inverse * (2 - np.eye(count)), (-2, -1), (0, 1))  # each pair is visited once
    squared = np.zeros(features.shape[1:], np.float32)
    for row in range(count):
        weights = enlarge(inverse[row, row:].astype(np.float32), (1, *coarse.factors), features[row:].shape)
        squared += np.einsum("x...,b...,xb...->...", steps[:, row], weights, steps[:, row:])
    return by_slabs(lambda part: np.sqrt(np.maximum(part, 0)), squared)
