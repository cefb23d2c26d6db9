"""The picture in regions.md: python docs/figures/regions.py"""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
from skimage.segmentation import find_boundaries

import napari_curvseg as cs
from napari_curvseg.samples.textures import etched_grains

image, _ = etched_grains((240, 240), 50, tint=0.05)
energy = cs.detect_edges(image, preset="regions", diameter=50).energy
grey = np.rint(255 * (1 - energy / energy.max())).astype(np.uint8)
outlined = image * ~find_boundaries(cs.segment(image, "regions", 50).labels)[..., None]
panels = [
    np.pad(panel, [(0, 0), (3, 3), (0, 0)], constant_values=255)
    for panel in (image, np.dstack([grey] * 3), outlined)
]
iio.imwrite(Path(__file__).parents[1] / "images" / "regions.jpg", np.hstack(panels), quality=88)
