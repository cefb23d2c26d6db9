"""Fits the constants that follow the contour network, on generated pictures alone.

python benchmarks/fitting.py cut           # the values in engine/recipe/presets/network.toml
python benchmarks/fitting.py confidence    # the WEIGHTS in engine/cut/confidence.py
"""

import sys
from itertools import count, islice

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import napari_curvseg as cs
from napari_curvseg.engine.cut.confidence import cell_features
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.samples.simulator import simulate

CELL_KINDS = KINDS[:-1]
FEWEST_CELLS = 12
PRESETS = {  # for each edge method, the kinds of picture and the presets that go with them
    "network": {kind: kind for kind in CELL_KINDS},
    "both": {kind: kind for kind in CELL_KINDS[:3]},
    "contours": {kind: kind for kind in CELL_KINDS[:3]},
    "nuclei": {"nuclei": "nuclei"},
    "regions": {"regions": "regions"},
    "propagation": {"regions": "leung-malik"},
    "pyramid": {"regions": "yu"},
}


def pictures(kind, number):
    """Images with their truth and its median diameter."""
    drawn = (simulate(kind, seed, (240, 240), 26) for seed in count())
    for picture in islice((p for p in drawn if p.labels.max() >= FEWEST_CELLS), number):
        area = np.median(np.bincount(picture.labels.ravel())[1:])
        yield np.moveaxis(picture.pixels, 0, -1).squeeze(), picture.labels, 2 * np.sqrt(area / np.pi)


def overlaps(nodes, truth):
    return sparse.csr_array((np.ones(nodes.size), (nodes.ravel(), truth.ravel()))).tocoo()


def matched(shared, table):
    """Whether each segment matches a true cell."""
    joint = sparse.csr_array((shared.data, (table[shared.row], shared.col))).tocoo()
    iou = joint.data / (joint.sum(1)[joint.row] + joint.sum(0)[joint.col] - joint.data)
    return np.bincount(joint.row, (iou > 0.5) & (joint.col > 0), table.max() + 1)[1:]


def fit_cut():
    names = "length_weight", "strength_weight", "depth_weight", "threshold"
    cases = []
    for kind in CELL_KINDS:
        for image, truth, diameter in pictures(kind, 16):
            affinity = cs.build_affinity(cs.detect_edges(image, preset=kind, diameter=diameter))
            cases.append((affinity, overlaps(affinity.nodes, truth), truth.max()))

    def errors(values):
        values, scores = dict(zip(names, abs(values), strict=True)), []
        for affinity, shared, cells in cases:
            hierarchy = cs.cut(affinity, **values).hierarchy
            for level in (0.48, 0.5, 0.52):  # which evens out luck
                right = matched(shared, hierarchy.table(level))
                scores.append(2 * right.sum() / (len(right) + cells))
        return 1 - np.mean(scores)

    start = np.array([getattr(cs.Recipe(preset="nuclei"), name) for name in names])
    simplex = np.vstack([start, start * (1 + 0.3 * np.eye(len(names)))])
    best = minimize(errors, start, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 70})
    print(
        f"errors {errors(start):.4f} -> {best.fun:.4f}",
        dict(zip(names, best.x.round(2).tolist(), strict=True)),
    )


def fit_confidence(method):
    """Each picture is cut with the right hints, with a diameter three times off, and with any preset."""
    rng, rows, presets = np.random.default_rng(0), [], PRESETS[method]
    for kind, preset in presets.items():
        for image, truth, diameter in pictures(kind, 12 if method == "network" else 8):
            wrong = max(diameter * rng.choice([3, 1 / 3]), 5), rng.choice(list(presets.values()))
            for name, size in ((preset, diameter), (preset, wrong[0]), (wrong[1], diameter)):
                size = None if method in ("propagation", "pyramid") else size
                cut = cs.segment(image, name, size, edge_method=method, variants=False).frames[0]
                right = matched(overlaps(cut.affinity.nodes, truth), cut.table)
                share = np.full(len(right), 1 / (len(right) + 5))
                rows.append(np.c_[cell_features(cut.affinity, cut.table)[1:], right, share])
    features, (right, share) = np.vstack(rows)[:, :-2], np.vstack(rows)[:, -2:].T

    def loss(weights):
        logits, ridge = features @ weights, 0.01 * np.r_[0, weights[1:]]
        value = share @ (np.logaddexp(0, logits) - right * logits) + ridge @ weights / 2
        return value, features.T @ (share * (expit(logits) - right)) + ridge

    weights = minimize(loss, np.zeros(features.shape[1]), jac=True).x
    print(f'    "{method}": {tuple(weights.round(2).tolist())},')


if __name__ == "__main__":
    if sys.argv[1] == "cut":
        fit_cut()
    else:
        for method in sys.argv[2:] or PRESETS:
            fit_confidence(method)
