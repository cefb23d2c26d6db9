"""Time `measure` beside scikit-image's `regionprops_table`, which is asked only for columns that both give.

python benchmarks/measure.py [--faster 5]
"""

import argparse
import sys
import time
from functools import partial

import numpy as np
from skimage.measure import marching_cubes, mesh_surface_area, regionprops_table

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

COLUMNS = ["label", "area", "centroid", "axis_major_length", "axis_minor_length", "intensity_mean"]
CASES = {
    "512², cells of 28 pixels": ((512, 512), 28, 1),
    "2048², cells of 28 pixels": ((512, 512), 28, 4),
    "2048², cells of 80 pixels": ((1024, 1024), 80, 2),
    "48×256², cells of 24 pixels": ((48, 128, 128), 24, 2),
}


def total(inside, image):
    return image[inside].sum()


def surface(inside):
    """scikit-image's own way to a surface, which `regionprops_table` lacks."""
    return mesh_surface_area(*marching_cubes(np.pad(inside, 1), 0.5)[:2])


def field(shape, diameter, repeats):
    """A generated tissue, repeated along Y and X with new labels."""
    image, labels = epithelium(shape, diameter)
    offsets = labels.max() * np.arange(repeats**2).reshape(repeats, repeats)
    return np.tile(image, (repeats, repeats)), np.block([[labels + n for n in row] for row in offsets])


def seconds(work, *arguments):
    """The least CPU time of three runs, over all threads, so that a second core is no advantage."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faster", type=float, default=0, help="fail below this ratio")
    least, ratios = parser.parse_args().faster, []
    for name, case in CASES.items():
        image, labels = field(*case)
        flat = image.ndim == 2
        peer = partial(regionprops_table, extra_properties=[total] if flat else [total, surface])
        ours = seconds(cs.measure, labels, cs.Image(image, "ZYX"[-image.ndim :]))
        theirs = seconds(peer, labels, image, COLUMNS + ["perimeter", "orientation"] * flat)
        ratios.append(theirs / ours)
        print(f"{name}: {ours:.3f} s against {theirs:.3f} s, {ratios[-1]:.1f} times as fast")
    sys.exit(min(ratios) < least)


if __name__ == "__main__":
    main()
