"""Scores `cs.tune` as a user would meet it: 20 labelled cells in each of up to three images of a set.

The cells lie together in the middle of each image, and the background beside them is marked too. The
set's other images are then scored before and after, with the preset and their diameter.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from sets import Case, load
from skimage.measure import regionprops

import napari_curvseg as cs

CELLS = 20
SETS = [
    "microscopy/endothelium-junctions",
    "microscopy/plant-walls",
    "microscopy/isbi2012-em",
    "microscopy/dsb2018-nuclei",
    "variety/adipocytes-he",
    "variety/bacteria-phase",
    "variety/cornea-specular",
    "variety/cultured-phase",
    "variety/cyto-two-channel",
    "variety/monuseg-he",
]


def example(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The labelled cells, and the pixels that are marked as background."""
    cells = regionprops(case.truth)
    centres = np.array([cell.centroid for cell in cells])
    nearest = np.argsort(np.linalg.norm(centres - np.median(centres, 0), axis=1))[:CELLS]
    chosen = np.isin(case.truth, [cells[index].label for index in nearest])
    beside = ndi.distance_transform_edt(~chosen) < case.diameter
    return case.truth * chosen, beside & (case.truth == 0) & case.zero_is_background


def mean_f1(cases: list[Case], **options: object) -> float:
    results = (cs.segment(case.image, axes=case.axes, diameter=case.diameter, **options) for case in cases)
    return float(
        np.mean([case.scores(np.asarray(r.labels))[0] for case, r in zip(cases, results, strict=True)])
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds microscopy/ and variety/")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--errors", type=float, default=np.inf, help="fail above this share of the untaught")
    options = parser.parse_args()

    rows = []
    for name in options.sets:
        cases = load(options.data / name)
        taught = cases[::2][:3] if len(cases) > 3 else cases[:-1]
        scored = [case for case in cases if all(case is not used for used in taught)]
        labels, background = map(list, zip(*map(example, taught), strict=True))
        hints = {"preset": cases[0].preset, **cases[0].hints}
        start = time.perf_counter()
        images = [case.image for case in taught]
        tuned = cs.tune(images, labels, background=background, axes=cases[0].axes, **hints)
        seconds = time.perf_counter() - start
        peers = json.loads((options.data / name).with_name("peers.json").read_text())[Path(name).name]
        rows.append([mean_f1(scored, **hints), mean_f1(scored, recipe=tuned.recipe), max(peers.values())[0]])
        print(
            "{:34} untaught {:.3f} taught {:.3f} peer {:.3f}".format(name, *rows[-1]), f"in {seconds:.0f} s"
        )
    before, after, peer = (1 - np.array(rows)).sum(0)
    loss = max(row[0] - row[1] for row in rows)
    print(f"errors {after / before:.2f} of the untaught, {after / peer:.2f} of the peers'; loss {loss:.3f}")
    return int(after / before > options.errors or loss > 0.01)


if __name__ == "__main__":
    sys.exit(main())
