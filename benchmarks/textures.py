"""Scores the default result on mosaics of scikit-image's grass, gravel and brick, at equal brightness."""

import argparse
from itertools import permutations

import numpy as np

import napari_curvseg as cs
from napari_curvseg.samples.textures import texture_mosaic


def oval_iou(image, truth, preset):
    labels = cs.segment(image, preset).labels
    shared = np.bincount(labels[truth == 2], minlength=labels.max() + 1)
    return np.max(shared / (np.bincount(labels.ravel()) + shared.sum() - shared))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=["regions", "yu"])
    parser.add_argument("--side", type=int, default=256)
    options = parser.parse_args()

    cases = [
        (*pair, zoom) for pair in permutations(["grass", "gravel", "brick"], 2) for zoom in (0.5, 0.75, 1)
    ]
    mosaics = [texture_mosaic(*case, options.side, seed=100 + i) for i, case in enumerate(cases)]
    brick = np.array(["brick" in case for case in cases])
    for preset in options.presets:
        ious = np.array([oval_iou(*mosaic, preset) for mosaic in mosaics])
        print(
            f"{preset}: median IoU {np.median(ious):.2f}; with brick {np.median(ious[brick]):.2f},"
            f" grass and gravel {np.median(ious[~brick]):.2f}; each {ious.round(2)}"
        )


if __name__ == "__main__":
    main()
