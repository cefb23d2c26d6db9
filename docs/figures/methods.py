"""The pictures of docs/methods.md.

python docs/figures/methods.py
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage as ndi
from skimage.color import gray2rgb, label2rgb

import napari_curvseg as cs
from napari_curvseg.engine.inspection import affinity_field, pictures
from napari_curvseg.samples import figures

IMAGES = Path(__file__).parents[1] / "images"


def panel(picture, height):
    if picture.dtype.kind == "i":
        picture = 0.35 + 0.55 * label2rgb(picture)
    elif picture.ndim == 2:
        picture = gray2rgb((picture - picture.min()) / np.ptp(picture))
    size = (height * picture.shape[1] // picture.shape[0], height)
    resized = Image.fromarray(np.uint8(255 * picture.clip(0, 1))).resize(size, Image.Resampling.BOX)
    return np.pad(resized, ((2, 2), (2, 2), (0, 0)), constant_values=160)


def save(name, rows, height):
    sheet = np.vstack([np.hstack([panel(picture, height) for picture in row]) for row in rows])
    Image.fromarray(sheet).quantize(128, Image.Quantize.MAXCOVERAGE).save(IMAGES / name, optimize=True)


rows = []
for figure, k in ((figures.kanizsa_triangle, 5), (figures.two_fish, 4), (figures.line_drawing, 4)):
    image = figure()[0]
    result = cs.segment(image, "leung-malik", n_segments=k)
    rows.append([image, result.edges.energy, result.edges.completed, result.labels])
save("methods-leung-malik.png", rows, 170)

image = figures.patch_and_texture()[0]
result = cs.segment(image, "yu", n_segments=11, most_segments=12)
stages = pictures(result.edges) | pictures(result.affinity) | pictures(result.frames[0])
drawn = {name: draw() for name, draw in stages.items()}
field = sum(affinity_field(result.affinity, pixel) for pixel in ((56, 14), (56, 168), (20, 200)))
votes = np.log1p(drawn["interior-friend votes"][1])
save(
    "methods-yu.png",
    [
        [image, drawn["edges by scale"][0], drawn["edges by scale"][2]],
        [drawn["external scale"][0], -votes, 0.15 * image + ndi.maximum_filter(field, 2) ** 0.4],
        [drawn["eigenvectors"][9], -drawn["k-way boundaries"], result.labels],
    ],
    112,
)
