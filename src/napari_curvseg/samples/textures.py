"""Generated grains that differ in colour and texture."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.samples.tissue import epithelium


def etched_grains(
    shape: Sequence[int] = (384, 384),
    diameter: float = 56,
    *,
    tint: float = 0.12,
    stripes: float = 0.08,
    noise: float = 0.03,
    seed: int = 0,
) -> tuple[Array, Ints]:
    """An 8-bit colour picture of grains with no line between them, and their true labels.

    The grains' colours vary by `tint`. Each has `stripes` of about that amplitude, in its own direction.
    """
    labels = epithelium(shape, diameter, seed=seed)[1]
    rng, count = np.random.default_rng(seed), labels.max() + 1
    colours = np.array([0.55, 0.5, 0.45]) + tint * rng.uniform(-1.7, 1.7, (count, 3))
    waves = rng.normal(size=(count, labels.ndim))
    waves *= 2 * np.pi / (rng.uniform(4, 7, (count, 1)) * np.linalg.norm(waves, axis=1, keepdims=True))
    wobble = ndi.gaussian_filter(rng.normal(size=shape), 4)
    phase = np.einsum("...k,k...", waves[labels], np.indices(shape)) + wobble / wobble.std()
    relief = stripes * rng.uniform(0.3, 1.7, count)[labels] * np.sin(phase)
    image = ndi.gaussian_filter(colours[labels] + relief[..., None], 0.6, axes=range(labels.ndim))
    return np.rint(255 * (image + rng.normal(0, noise, image.shape)).clip(0, 1)).astype(np.uint8), labels
