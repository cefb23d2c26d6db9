"""Generated tissue, in two or three dimensions."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Floats, Ints


def epithelium(
    shape: Sequence[int] = (512, 512),
    diameter: float = 28,
    *,
    broken: float = 0.4,
    noise: float = 0.06,
    spacing: Sequence[float] | None = None,
    seed: int = 0,
) -> tuple[Floats, Ints]:
    """Cells with bright junctions under uneven light, and their true labels.

    The share `broken` of the junctions has a gap in its middle.
    """
    rng, ndim = np.random.default_rng(seed), len(shape)
    steps = np.array(spacing or [1] * ndim, float) / (spacing[-1] if spacing else 1)
    pixels = np.indices(shape, np.float32).reshape(ndim, -1).T * steps
    centres = _even_points(rng, np.multiply(shape, steps), diameter)
    distance, nearest = KDTree(centres).query(pixels, 3)
    span = np.linalg.norm(centres[nearest[:, :1]] - centres[nearest[:, 1:]], axis=2)
    to_wall, to_corner = ((distance[:, 1:] ** 2 - distance[:, :1] ** 2) / (2 * span)).T
    luck = rng.random((2, len(centres)))
    brightness, chance = (luck[:, nearest[:, 0]] + luck[:, nearest[:, 1]]) % 1
    gap = (chance < broken) * np.clip(to_corner / (0.04 * diameter) - 3.5, 0, 1)
    walls = np.exp(-0.5 * (to_wall / max(0.035 * diameter, 0.8)) ** 2) * (0.6 + 0.4 * brightness) * (1 - gap)
    light = 0.75 + 0.25 * np.cos(pixels[:, -1] / (6 * diameter)) * np.cos(pixels[:, -2] / (9 * diameter))
    image = ndi.gaussian_filter((light * (0.15 + walls)).reshape(shape), 0.5 / steps)
    labels = np.unique(nearest[:, 0], return_inverse=True)[1].reshape(shape) + 1
    return (image + rng.normal(0, noise, shape)).astype(np.float32), labels.astype(np.int32)


def _even_points(rng: np.random.Generator, extent: Floats, diameter: float) -> Floats:
    """Random centres, moved apart by a few of Lloyd's iterations."""
    ndim = len(extent)
    count = max(3, round(np.prod(extent) / (np.pi / (2 * ndim) * diameter**ndim)))
    centres, probes = rng.random((count, ndim)) * extent, rng.random((40 * count, ndim)) * extent
    for _ in range(5):
        owner = KDTree(centres).query(probes)[1]
        sums = np.stack([np.bincount(owner, column, count) for column in probes.T], 1)
        centres = (sums + centres) / (np.bincount(owner, minlength=count)[:, None] + 1)
    return centres


def nuclei(labels: Ints, diameter: float, *, noise: float = 0.03, seed: int = 0) -> tuple[Floats, Ints]:
    """A round nucleus in the middle of each labelled cell, and their true labels. Wide ones touch."""
    rng, ids = np.random.default_rng(seed), np.arange(1, labels.max() + 1)
    centres = np.array(ndi.center_of_mass(labels > 0, labels, ids))
    distance, nearest = KDTree(centres).query(np.indices(labels.shape).reshape(labels.ndim, -1).T)
    depth = (1 - (2 * distance / diameter) ** 2).clip(0).reshape(labels.shape)
    truth = ids[nearest].reshape(labels.shape) * (depth > 0)
    image = ndi.gaussian_filter(rng.uniform(0.5, 1, len(ids) + 1)[truth] * depth**0.25, 1)
    return (0.05 + image + rng.normal(0, noise, labels.shape)).astype(np.float32), truth.astype(np.int32)
