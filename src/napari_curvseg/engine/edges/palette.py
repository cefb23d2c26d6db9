"""Histogram gradients, after Martin, Fowlkes and Malik (2004), on a palette fitted to the image.

Each pixel is shared out among a few typical values. A boundary lies where the local shares change. That
saturates with contrast, and a mixture of the same values on both sides, as in a texture, does not count.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.engine.edges.appearance import SAMPLES, sample, slopes
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.parallel import Window, blocks, core, padded, parallel_map
from napari_curvseg.engine.smoothing import blur

Shares = Callable[[Floats], Floats]
"""From features to each pixel's share in each bin. Both have their channels first."""

SOFTNESS = 0.3  # of the palette's mean squared error: how far a pixel is shared with the next nearest entry
FINEST = 0.01  # no palette tells apart values nearer than this
RARE = 0.01  # a share below this hardly counts
LEAST_SIDE = 4  # a square with a palette of its own is at least 2 to this power pixels wide
BLOCK = {2: 160, 3: 32}


def _distances(centres: Floats, features: Floats) -> Floats:
    """Squared, from each centre to each column of features, less a constant for each column."""
    return np.asarray((-2 * centres) @ features + (centres * centres).sum(1, keepdims=True))


def _nearest_shares(centres: Floats, spread: float, features: Floats) -> Floats:
    distances = _distances(centres, features.reshape(len(features), -1))
    shares = np.exp(np.maximum((distances.min(0) - distances) / spread, -30))
    return np.asarray(shares / shares.sum(0)).reshape(-1, *features.shape[1:])


def fitted_palette(features: Floats, valid: Mask | None, size: int, samples: int = SAMPLES) -> Shares:
    """Bins by k-means on some samples, started from the quantiles of the first feature."""
    points = sample(features, valid, samples)
    centres = points[
        np.argsort(points[:, 0], kind="stable")[(2 * np.arange(size) + 1) * len(points) // (2 * size)]
    ]
    for _ in range(8):
        nearest = _distances(centres, points.T).argmin(0)
        members = (nearest == np.arange(size)[:, None]).astype(np.float32)
        counts = members.sum(1, keepdims=True)
        centres = np.where(counts, members @ points / np.maximum(counts, 1), centres)
    error = float(np.square(points - centres[nearest]).sum(1).mean())
    return partial(_nearest_shares, centres, SOFTNESS * error + FINEST**2)


def even_palette(size: int) -> Shares:
    """Bins spread evenly from 0 to 1, for one feature."""

    def shares(features: Floats) -> Floats:
        steps = np.subtract.outer(np.arange(size, dtype=np.float32), features[0].clip(0, 1) * (size - 1))
        return np.asarray(np.maximum(1 - abs(steps), 0))

    return shares


def squares(grid: Grid, origin: Sequence[int], diameters: float) -> list[Window]:
    """Windows of at most so many diameters a side. They are alike in every tile that starts at `origin`."""
    sides = [2 ** max(int(np.log2(diameters * grid.diameter / step)), LEAST_SIDE) for step in grid.spacing]
    parts = (
        [slice(max(at, 0), min(at + side, length)) for at in range(-(start % side), length, side)]
        for start, side, length in zip(origin, sides, grid.counts, strict=True)
    )
    return list(product(*parts))


def histogram_gradient(
    features: Floats,
    palette: Callable[[Window], Shares],
    grid: Grid,
    width: float,
    windows: Sequence[Window] = (),
) -> Floats:
    """The Hellinger distance between the histograms on either side, taken over `width` diameters (σ).

    It is about 0.5 where the two sides have no value in common. `palette` gives the bins for each of the
    `windows` with its surroundings; left out, those are of a convenient size.
    """
    sigma, shape = width * grid.diameter, features.shape[1:]
    halo = [int(3 * sigma / step + 0.5) + 1 for step in grid.spacing]
    result = np.empty(shape, np.float32)

    def fill(window: Window) -> None:
        block = np.stack([padded(feature, window, halo) for feature in features])
        shares = palette(
            tuple(slice(max(p.start - n, 0), p.stop + n) for p, n in zip(window, halo, strict=True))
        )
        roots = np.sqrt(blur(shares(block), sigma, (np.inf, *grid.spacing)) + RARE)
        squared = sum(np.einsum("k...,k...", part, part) for part in slopes(roots, grid.spacing))
        result[window] = max(sigma, 0.5) * np.sqrt(squared)[core(window, halo)]

    parallel_map(fill, windows or blocks(shape, [max(BLOCK[len(shape)], 4 * margin) for margin in halo]))
    return result
