"""Regions that differ in colour and texture: generated grains, and mosaics of photographed textures."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi
from skimage import data
from skimage.transform import rescale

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


def texture_mosaic(
    inside: str, outside: str, zoom: float = 1, side: int = 256, *, seed: int = 0
) -> tuple[Array, Ints]:
    """An oval (label 2) of one of scikit-image's `grass`, `gravel` and `brick` on another, equally bright.

    The textures are resized by `zoom`, and mirrored if that leaves too little. The seed places the crops.
    """
    rng, (y, x) = np.random.default_rng(seed), np.indices((side, side)) / side - 0.5
    middle, turn = rng.uniform(-0.08, 0.08, 2), np.exp(1j * rng.uniform(0, np.pi))
    place = (x - middle[1] + 1j * (y - middle[0])) * turn
    oval, image = np.hypot(place.real / 0.32, place.imag / 0.25) < 1, np.empty((side, side), np.float32)
    for name, area in ((inside, oval), (outside, ~oval)):
        whole = rescale(getattr(data, name)(), zoom, anti_aliasing=zoom < 1)
        whole = np.pad(whole, (0, max(side - len(whole), 0)), "symmetric")
        top, left = rng.integers(len(whole) - side + 1, size=2)
        values = whole[top : top + side, left : left + side][area]
        image[area] = values - values.mean() + 0.5
    return image, oval.astype(np.int32) + 1
