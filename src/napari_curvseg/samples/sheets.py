"""A picture of a tissue draped over a dome in a Z stack, under a second sheet and debris."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.samples.tissue import epithelium

THICKNESS = 0.9  # planes: the standard deviation of a sheet's brightness along Z
HAZE = 0.25  # the share of a sheet's light that is seen out of focus


def dome(shape: tuple[int, ...], top: float, rise: float) -> Floats:
    """A depth that is `top` in the middle, and `rise` planes more in the corners."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij")
    return np.asarray(top + rise * (y**2 + x**2) / 2, np.float32)


def draped(
    picture: Array,
    height: Floats,
    planes: int,
    *,
    second: float = 1.0,
    gap: float = 7,
    debris: int = 6,
    noise: float = 0.03,
    seed: int = 0,
) -> Floats:
    """A ZYX stack that shows the picture at `height`.

    A sheet of large cells, `second` times as bright, lies `gap` planes before it, and bright specks of
    `debris` float between the two.
    """
    rng, z = np.random.default_rng(seed), np.arange(planes, dtype=np.float32)[:, None, None]

    def sheet(flat: Array, depth: Floats) -> Floats:
        dark, bright = np.percentile(flat, [1, 99.5])
        flat = ((flat - dark) / (bright - dark)).astype(np.float32)
        sharp, hazy = (np.exp(-0.5 * ((z - depth) / (width * THICKNESS)) ** 2) for width in (1, 4))
        return np.asarray(flat * sharp + HAZE * ndi.gaussian_filter(flat, 5) * hazy)

    large = epithelium(picture.shape, 70, broken=0, noise=0, seed=seed + 1)[0]
    stack = sheet(picture, height) + second * sheet(large, height - gap)
    rows, columns = np.indices(picture.shape)
    for y, x in rng.integers(0, picture.shape, (debris, 2)):
        speck = 4 * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 50)
        stack += speck * np.exp(-0.5 * ((z - height[y, x] + 0.65 * gap) / THICKNESS) ** 2)
    return np.asarray(0.1 + stack + rng.normal(0, noise, stack.shape), np.float32)
