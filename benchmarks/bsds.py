"""Scores a preset's hierarchy on BSDS500, at the best level shared by all images (ODS).

On the validation split, gPb-owt-ucm scores boundary F 0.708, covering 0.587, Rand index 0.808 and
variation of information 1.653.
"""

import argparse
import json
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from metrics import boundary_counts, boundary_f, region_scores
from scipy.io import loadmat

import napari_curvseg as cs


def score(path, options):
    truths = loadmat(path.with_suffix(".mat"))["groundTruth"][0]
    drawings = [truth["Boundaries"][0, 0] > 0 for truth in truths]
    changes = {name: json.loads(value) for name, value in (item.split("=") for item in options.set)}
    hierarchy = cs.segment(iio.imread(path), preset=options.preset, axes="YXC", **changes).hierarchy
    counts, regions = [], []
    for level in options.levels:
        found = hierarchy.labels(level=level)
        counts.append(boundary_counts(drawings, found))
        regions.append(np.mean([region_scores(truth["Segmentation"][0, 0], found) for truth in truths], 0))
    return counts, regions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bsds500/")
    parser.add_argument("--preset", default="regions")
    parser.add_argument("--levels", type=float, nargs="+", default=np.linspace(0.25, 0.75, 11))
    parser.add_argument("--every", type=int, default=1, help="score every n-th image")
    parser.add_argument("--first", type=int, default=0, help="start at this image, counted from 0")
    parser.add_argument("--set", action="append", default=[], help="a parameter, such as texture_weight=0")
    parser.add_argument("--f", type=float, default=0, help="fail below this boundary F")
    parser.add_argument("--covering", type=float, default=0, help="fail below this covering")
    options = parser.parse_args()

    paths = sorted((options.data / "bsds500").glob("*.jpg"))[options.first :: options.every]
    if not paths:
        parser.error(f"there are no images in {options.data / 'bsds500'}")
    counts, regions = zip(*(score(path, options) for path in paths), strict=True)
    f, (covering, rand, variation) = boundary_f(np.sum(counts, 0)), np.mean(regions, 0).T
    for row in zip(options.levels, f, covering, rand, variation, strict=True):
        print("level {:.2f}  F {:.3f}  covering {:.3f}  Rand {:.3f}  VI {:.3f}".format(*row))
    print(
        f"{options.preset}, {len(paths)} images: boundary F {f.max():.3f}, covering {covering.max():.3f},"
        f" Rand {rand.max():.3f}, VI {variation.min():.3f}"
    )
    return int(f.max() < options.f or covering.max() < options.covering)


if __name__ == "__main__":
    sys.exit(main())
