"""Tunes on each image of a set in turn, and scores the recipe on that image and on the set's others."""

import argparse
import time
from pathlib import Path

import numpy as np
from sets import load

import napari_curvseg as cs


def score(case, recipe):
    return case.scores(cs.segment(case.image, axes=case.axes, recipe=recipe, diameter=case.diameter).labels)[
        0
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/")
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--images", type=int, default=6, help="use only the first so many of a set")
    options = parser.parse_args()
    for name in options.sets:
        cases = load(options.data / "microscopy" / name)[: options.images]
        plain, gains, slowest = (
            np.array([score(case, cs.Recipe(preset=case.preset)) for case in cases]),
            [],
            0,
        )
        for case in cases:
            start = time.perf_counter()
            recipe = cs.tune(case.image, case.truth, case.preset, case.diameter, axes=case.axes).recipe
            slowest = max(slowest, time.perf_counter() - start)
            gains.append([score(other, recipe) for other in cases] - plain)
        own = np.eye(len(cases), dtype=bool)
        print(
            f"{name:22} F1 {plain.mean():.3f}; tuned image {np.mean(gains, where=own):+.3f},"
            f" the others {np.mean(gains, where=~own):+.3f}; at most {slowest:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
