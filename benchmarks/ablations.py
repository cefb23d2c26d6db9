"""Measures what each ingredient of the two papers adds, by turning it off.

Prints boundary F on BSDS500 at the best of a few levels, and for each generated figure the IoU of its
worst-found region, over the cuts into 2 to 12 segments.
"""

import argparse
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from metrics import boundary_counts, boundary_f
from scipy.io import loadmat

import napari_curvseg as cs
from napari_curvseg.samples import figures
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.pipeline import Pipeline

LEVELS = (0.4, 0.5, 0.6)
REGIONS = {
    "leung-malik": {figures.kanizsa_triangle: [2], figures.two_fish: [2, 3], figures.hues: [2, 3]},
    "yu": {figures.illusory_patch: [2], figures.texture_patch: [2], figures.patch_and_texture: [2, 4]},
}
BASES = {"leung-malik": {}, "yu": {"texture_areas": False, "vote_weight": 1, "threshold": 0.9}}
CHANGES = {
    "leung-malik": [
        {},
        {"estimation_steps": 0},
        {"end_weight": 0},
        {"colour_weight": 0},
        {"intensity_weight": 0},
        {"gap": 0},
        {"orientations": 12},
    ],
    "yu": [
        {},
        {"vote_weight": 0},
        {"vote_weight": 30, "strength_weight": 0.1, "size_weight": 0.003, "threshold": 0.25},
        {"pullback": False},
        {"friend_steps": 0},
        {"scales": 1},
        {"contrast_window": 0},
        {"boundary": "any"},
    ],
}


def worst_overlap(figure, wanted, recipe):
    image, truth = figure()
    pipeline, best = Pipeline(as_image(image, "YXC"[: image.ndim])), np.zeros(len(wanted))
    for k in range(2, 13):
        labels = pipeline.result(recipe, k).labels
        for i, label in enumerate(wanted):
            shared = np.bincount(labels[truth == label], minlength=labels.max() + 1)
            union = np.bincount(labels.ravel()) + np.sum(truth == label) - shared
            best[i] = max(best[i], np.max(shared / union))
    return best.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bsds500/")
    parser.add_argument("--every", type=int, default=10, help="score every n-th photograph")
    options = parser.parse_args()

    paths = sorted((options.data / "bsds500").glob("*.jpg"))[:: options.every]
    pipelines = [Pipeline(as_image(iio.imread(path), "YXC")) for path in paths]
    truths = [loadmat(path.with_suffix(".mat"))["groundTruth"][0] for path in paths]
    drawings = [[person["Boundaries"][0, 0] > 0 for person in truth] for truth in truths]
    for preset, changes in CHANGES.items():
        print(f"{preset}: boundary F,", ", ".join(figure.__name__ for figure in REGIONS[preset]))
        for change in changes:
            recipe, counts = cs.Recipe(preset=preset, **BASES[preset] | change), []
            for pipeline, drawn in zip(pipelines, drawings, strict=True):
                hierarchy = pipeline.result(recipe).hierarchy
                counts.append([boundary_counts(drawn, hierarchy.labels(level)) for level in LEVELS])
            overlaps = [f"{worst_overlap(*region, recipe):.2f}" for region in REGIONS[preset].items()]
            print(f"  {boundary_f(np.sum(counts, 0)).max():.3f}", *overlaps, change or "as it is", flush=True)


if __name__ == "__main__":
    main()
