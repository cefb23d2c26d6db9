"""Random actions, checked against a plain stack of pictures of what the user was promised."""

from functools import cache

import numpy as np
import pytest
from skimage.measure import label

import napari_curvseg as cs
from napari_curvseg.edits import Corrections
from napari_curvseg.samples.tissue import epithelium

RECIPES = [
    {"diameter": 16},
    {"diameter": 12, "gap": 0},
    {"diameter": 20, "preset": "nuclei", "edge_method": "nuclei"},
]
KINDS = ["merge", "drag", "split", "part", "delete", "paint", "keep", "release"]
OTHERS = ["undo", "undo", "redo", "level", "level", "filter", "rerun"]


@cache
def result(axes, recipe):
    if axes == "TYX":
        image = np.stack([epithelium((48, 56), 16, seed=seed)[0] for seed in range(3)])
    else:
        image = epithelium({"YX": (80, 96), "ZYX": (24, 36, 40)}[axes], 16)[0]
    return cs.segment(image, axes=axes, **{"preset": "bright-membranes"} | RECIPES[recipe])


def same_cells(first, second):
    pairs = np.unique(first.astype(np.int64) << 32 | second)
    same_background = np.array_equal(first == 0, second == 0)
    return same_background and len(pairs) == len(np.unique(first)) == len(np.unique(second))


def act(corrections, kind, promised, rng, movie):
    """Make one edit. Returns its change, the pixels that it may alter, and what is promised from now on."""
    before, shape = corrections.labels.copy(), np.array(corrections.labels.shape)
    p = rng.integers(shape)
    q = (p + rng.integers(-12, 13, len(p)) * (np.arange(len(p)) >= movie)).clip(0, shape - 1)
    p, q, promised = tuple(p), tuple(q), promised.copy()
    area = before == before[p]
    if kind == "part":
        q = tuple(rng.choice(np.argwhere(area)))
    if kind == "paint":
        stroke = np.zeros(shape, bool)
        stroke[tuple(slice(min(a, b), max(a, b) + 1) for a, b in zip(p, q, strict=True))] = True
        value = rng.choice([0, before[q], before.max() + 1])
        area = stroke | np.isin(before, np.setdiff1d([*before[stroke], value], 0))
        change = corrections.paint(np.nonzero(stroke), value)
        after = corrections.labels
        assert np.array_equal(after[~stroke & area], before[~stroke & area])
        assert len(np.unique(after[stroke])) == 1 and (after[p] == value or (movie and value))
    elif kind in ("merge", "drag"):
        change = corrections.merge(p, q) if kind == "merge" else corrections.merge_along([p, q])
        edit, area = corrections.edits[-1], np.zeros(shape, bool)
        area[edit.frame][edit.window] = edit.patch > 0
        assert len(np.unique(corrections.labels[area])) == 1
        assert area[np.isin(before, np.setdiff1d([before[p], before[q], *before[area]], 0))].all()
    elif kind in ("split", "part"):
        change = corrections.split(p) if kind == "split" else corrections.part(p, q)
        assert len(np.unique(corrections.labels[area])) == 2
        assert kind == "split" or corrections.labels[p] != corrections.labels[q]
    else:
        change = getattr(corrections, kind)(p)
        assert kind != "delete" or not corrections.labels[area].any()
        assert kind != "keep" or np.array_equal(corrections.labels[area], before[area])
    if kind == "release":
        edit = corrections.edits[-1]
        promised[edit.frame][edit.window][edit.patch != 0] = 0
        return change, np.ones(shape, bool), promised
    promised[area] = np.where(corrections.labels, corrections.labels, -1)[area]
    return change, area, promised


def check_change(change, before, after):
    moved = before != after
    assert set(change.ids) == set(np.union1d(before[moved], after[moved])) - {0}
    for window, ids in (change.region, change.ids), (change.surroundings, change.ids + change.neighbours):
        outside = moved | np.isin(after, ids)
        if window:
            outside[window] = False
        assert not outside.any()


@pytest.mark.parametrize(("axes", "seed"), [(a, s) for a in ("YX", "ZYX", "TYX") for s in (0, 1, 6, 31, 42)])
def test_every_correction_is_honoured(axes, seed):
    rng, movie = np.random.default_rng(seed), axes == "TYX"
    originals = [result(axes, r).affinity.nodes.copy() for r in range(3) if not movie]
    corrections = Corrections(result(axes, 0))
    promises, undone, made = [np.zeros_like(corrections.labels)], [], 0
    for kind in rng.choice(KINDS + OTHERS, 70):
        before = corrections.labels.copy()
        if kind in KINDS:
            try:
                change, area, promised = act(corrections, kind, promises[-1], rng, movie)
            except cs.CurvsegError:
                assert np.array_equal(corrections.labels, before)
                continue
            promises, undone, made = [*promises, promised], [], made + 1
            check_change(change, before, corrections.labels)
            assert np.array_equal(corrections.labels[~area], before[~area])
            if rng.random() < 0.3 and kind != "release":
                after = corrections.labels.copy()
                corrections.undo()
                assert np.array_equal(corrections.labels, before)
                corrections.redo()
                assert np.array_equal(corrections.labels, after)
        elif kind in ("undo", "redo"):
            source, target = (promises, undone) if kind == "undo" else (undone, promises)
            change = getattr(corrections, kind)()
            assert (change is None) == (len(source) == (kind == "undo"))
            if change is not None:
                target.append(source.pop())
                check_change(change, before, corrections.labels)
        elif kind == "level":
            corrections.adjust(level=rng.random())
        elif kind == "filter":
            corrections.adjust(min_diameter=rng.choice([0, 8]), max_diameter=rng.choice([None, 30]))
        else:
            corrections.follow(result(axes, rng.integers(3)))

        labels, promised = corrections.labels, promises[-1]
        assert np.array_equal(labels[promised != 0], np.maximum(promised, 0)[promised != 0])
        automatic = np.where(np.isin(labels, promised), 0, labels)
        frames = automatic if movie else [automatic]
        assert sum(label(frame, connectivity=1).max() for frame in frames) == len(
            set(np.unique(automatic)) - {0}
        )
        assert corrections.n_cells == len(set(np.unique(labels)) - {0})
        assert not corrections.conflicts()
    assert made > 10
    assert same_cells(corrections.on(corrections.result).labels, corrections.labels)
    while corrections.undo() is not None:
        pass
    assert same_cells(corrections.labels, corrections.result.labels)
    assert all(np.array_equal(result(axes, r).affinity.nodes, nodes) for r, nodes in enumerate(originals))
