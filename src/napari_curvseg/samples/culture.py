"""A culture in which a stain has moved into some of the nuclei."""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.samples.tissue import epithelium, nuclei

RATIOS = (0.6, 2.0)  # of nucleus to cytoplasm, in resting and in responding cells
COVERED = 0.7  # the share of places that hold a cell
NUCLEUS = 0.38  # diameters


def culture(
    shape: tuple[int, int] = (320, 320), diameter: float = 40, *, noise: float = 0.02, seed: int = 0
) -> tuple[Floats, Ints]:
    """A stain of the cytoplasm and one of the nuclei, channels first, and the cells' true labels."""
    rng, (_, places) = np.random.default_rng(seed), epithelium(shape, diameter, seed=seed)
    count, labels, thickness = places.max() + 1, np.zeros_like(places), np.zeros(shape)
    for label, place in enumerate(np.flatnonzero(rng.random(count - 1) < COVERED) + 1, 1):
        body = ndi.gaussian_filter((places == place).astype(float), diameter / 12)
        inside = body > 0.55
        labels[inside], thickness[inside] = label, body[inside]
    dapi, inside = nuclei(labels, NUCLEUS * diameter, noise=noise, seed=seed)
    brightness, ratio = rng.uniform(0.3, 0.5, count), rng.choice(RATIOS, count)
    stain = ndi.gaussian_filter(thickness * brightness[labels] * np.where(inside, ratio[labels], 1), 0.8)
    return np.stack([stain + rng.normal(0, noise, shape), dapi]).astype(np.float32), labels
