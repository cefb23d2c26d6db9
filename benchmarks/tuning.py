"""Tunes on each image of a set in turn, and scores the recipe on that image and on the set's others."""

import argparse
import time
from pathlib import Path

import numpy as np
from sets import load

import napari_curvseg as cs


def score(case, recipe, scale):
    labels = cs.segment(case.image, axes=case.axes, recipe=recipe, diameter=scale * case.diameter).labels
    return case.scores(labels)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/")
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--images", type=int, default=6, help="use only the first so many of a set")
    parser.add_argument("--scale", type=float, default=1, help="multiply the diameters by this")
    options = parser.parse_args()
    scale = options.scale
    for name in options.sets:
        cases = load(options.data / "microscopy" / name)[: options.images]
        plain, gains, slowest = (
            np.array([score(case, cs.Recipe(preset=case.preset), scale) for case in cases]),
            [],
            0,
        )
        for case in cases:
            start = time.perf_counter()
            recipe = cs.tune(
                case.image, case.truth, case.preset, scale * case.diameter, axes=case.axes
            ).recipe
            slowest = max(slowest, time.perf_counter() - start)
            gains.append([score(other, recipe, scale) for other in cases] - plain)
        own = np.eye(len(cases), dtype=bool)
        print(
            f"{name:22} F1 {plain.mean():.3f}; tuned image {np.mean(gains, where=own):+.3f},"
            f" the others {np.mean(gains, where=~own):+.3f}; at most {slowest:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
