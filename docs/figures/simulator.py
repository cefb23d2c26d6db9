"""Draws docs/images/simulator.jpg: one row of generated pictures for each kind of cell image."""

from itertools import count, islice
from pathlib import Path

import numpy as np
import PIL.Image

from napari_curvseg.samples.simulator import SPECIMENS, simulate


def tile(picture):
    colours = np.moveaxis(picture.pixels, 0, -1) / np.percentile(picture.pixels, 99.8) * np.ones(3)
    if picture.nuclei is not None:
        colours[..., 0] = colours[..., 2] = picture.nuclei
    return np.pad(colours.clip(0, 1), ((1, 1), (1, 1), (0, 0)), constant_values=1)


def row(kind):
    pictures = (simulate(kind, seed, (110, 110), 24) for seed in count())
    return np.hstack([tile(picture) for picture in islice((p for p in pictures if p.labels.max() > 5), 9)])


sheet = np.vstack([row(kind) for kind in SPECIMENS if kind != "regions"])
PIL.Image.fromarray(np.uint8(255 * sheet)).save(
    Path(__file__).parents[1] / "images" / "simulator.jpg", quality=80
)
