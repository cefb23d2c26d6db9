"""Fit the weights of the tracker's terms, to real and generated movies together, and print them.

    python benchmarks/link_weights.py MOVIES [--without NAME]

MOVIES holds a folder for each movie, with labels.tif (one id a track) and tracks.csv (id, parent). The fit
is Newton's method on the conditional likelihood of the true links. Weights of 0 stay 0.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from napari_curvseg.samples.movies import living_tissue, nuclei_of
from napari_curvseg.tracking import linking
from napari_curvseg.tracking.assignment import Hypotheses, probabilities
from napari_curvseg.tracking.cells import describe
from napari_curvseg.tracking.odds import Pair

GENERATED = 0.3  # how much a generated cell counts against a real one
DENSITIES = ["rates", "place", "size", "shape", "brightness", "sisters"]


def movies(folder, without):
    for path in sorted(folder.glob("*/labels.tif")):
        if path.parent.name != without:
            parents = pd.read_csv(path.with_name("tracks.csv"), index_col="id").parent.to_dict()
            yield tifffile.imread(path), parents, 1
    flat = living_tissue(25, (300, 300), turnover=0.02, seed=100)
    deep = living_tissue(5, (40, 70, 70), 14, turnover=0.03, seed=100)
    for labels in flat.labels[:12], flat.labels[::3], nuclei_of(flat, 10)[::2], nuclei_of(flat, 14)[1::2]:
        yield labels, flat.parents, GENERATED
    yield deep.labels, deep.parents, GENERATED


def examples(labels, parents):
    """For each pair of frames: its hypotheses, their terms by the weights' columns, and which are true."""
    frames = [describe(frame, (1,) * frame.ndim) for frame in labels]
    for earlier, later in pairwise(frames):
        before, after = earlier.cells, later.cells
        guess = linking.best_guess(earlier, later, Pair(before, after))
        mother, first, second, _ = guess.hypotheses
        source = before.rows(np.array([i if i in before.ids else parents.get(i, 0) for i in after.ids]))
        counts = np.bincount(source + 1, minlength=len(before) + 1)[1:]
        true = (source[first] == mother) & (counts[mother] == 1 + (second >= 0))
        true &= (second < 0) | (source[second] == mother)
        column = np.eye(4)[(second >= 0) + (0 if before.is_tissue else 2)]
        terms = np.hstack([guess.terms.get(name, 0 * mother)[:, None] * column for name in linking.WEIGHTS])
        yield (mother, first, second), (len(before), len(after)), terms, true


def fit(movies):
    data = [(*example, share) for labels, parents, share in movies for example in examples(labels, parents)]
    start = np.ravel(list(linking.WEIGHTS.values())).astype(float)
    pull = np.repeat([10 if name in DENSITIES else 0.1 for name in linking.WEIGHTS], 4) + 1e9 * (start == 0)
    weights = start.copy()
    for _ in range(15):
        gradient, curvature = pull * (start - weights), np.diag(pull)
        for rows, counts, terms, true, share in data:
            chance = probabilities(Hypotheses(*rows, terms @ weights), *counts)
            means = np.stack([np.bincount(rows[0], chance * term, counts[0]) for term in terms.T], 1)
            gradient += share * (true - chance) @ terms
            curvature += share * ((terms.T * chance) @ terms - means.T @ means)
        change = 0.6 * np.linalg.solve(curvature, gradient)
        weights += change / max(1, abs(change).max())
    return dict(zip(linking.WEIGHTS, map(tuple, (weights.reshape(-1, 4).round(2) + 0).tolist()), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("movies", type=Path)
    parser.add_argument("--without", help="a movie to leave out, to score the weights on it afterwards")
    options = parser.parse_args()
    linking.LEAST_ODDS = -8
    for name, row in fit(movies(options.movies, options.without)).items():
        print(f'    "{name}": {row},')
