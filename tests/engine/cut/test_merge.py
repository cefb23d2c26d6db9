from itertools import combinations, pairwise

import numpy as np
import pytest
from agreement import object_f1, same_segments
from hypothesis import given
from hypothesis import strategies as st

import napari_curvseg as cs
from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.affinity.pairs import PairSums
from napari_curvseg.engine.cut import merge as merging
from napari_curvseg.engine.cut.hierarchy import Hierarchy
from napari_curvseg.engine.cut.merge import FAINT, LEAST_DISTANCE, Criterion, merge
from napari_curvseg.samples.tissue import epithelium


def mean_and_covariance(points, weights):
    return np.average(points, 0, weights), np.cov(points.T, aweights=weights, bias=True)


def slow_merges(pairs, cut, length, strength, volumes, floors, weights, samples):
    """The labels after each merge, looking at every pair of segments anew."""
    labels = np.arange(len(volumes))

    def cost(pair):
        a, b = (labels == number for number in pair)
        between = (a[pairs[:, 0]] & b[pairs[:, 1]]) | (b[pairs[:, 0]] & a[pairs[:, 1]])
        if not between.any():
            return np.inf
        total, mean = length[between].sum(), np.average(strength[between], weights=length[between])
        logs = -np.log([cut[between].sum() / total, total, 1 / volumes[a].sum() + 1 / volumes[b].sum()])
        depth, speck = -max(floors[a].min(), floors[b].min()), -np.exp(-logs[2] / 2)
        first, second = (samples[side].reshape(-1, 3) for side in (a, b))
        shares = (volumes[side].repeat(samples.shape[1]) for side in (a, b))
        means, spreads = zip(*map(mean_and_covariance, (first, second), shares), strict=True)
        apart = means[0] - means[1]
        unlikeness = np.log(LEAST_DISTANCE + apart @ np.linalg.solve(sum(spreads), apart)) / 2
        enclosure = -total / min(length[side[pairs[:, 0]] != side[pairs[:, 1]]].sum() for side in (a, b))
        return np.dot(weights, [*logs, mean, np.log(mean + FAINT), depth, speck, unlikeness, enclosure])

    while cost(pair := min(combinations(np.unique(labels), 2), key=cost)) < np.inf:
        labels[labels == pair[1]] = pair[0]
        yield labels.copy()


@given(
    st.integers(0, 999),
    st.sampled_from([Criterion(), Criterion(0, 0, 0, 1), Criterion(1, 0.8, 1, 1, 0.4, 2, 0.3, 2, 3)]),
)
def test_the_cheapest_merge_comes_first(seed, criterion):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(list(combinations(range(1, 11), 2)))[:16].astype(np.int32)
    (cut, length, strength), (volumes, floors) = rng.uniform(0.1, 1, (3, 16)), rng.uniform(0.1, 1, (2, 11))
    seeds = np.zeros(11, np.int32)
    samples = rng.normal(size=(11, 5, 3)) + rng.normal(size=(11, 1, 3))
    moments = np.einsum("n,npi,npj->nij", volumes / 5, samples, np.insert(samples, 0, 1, 2))[:, None]
    graph, borders = PairSums(pairs, cut[:, None]), Borders(pairs, length, strength)
    merges = merge(graph, borders, volumes, seeds, criterion, floors, moments)
    hierarchy = Hierarchy.from_merges(np.arange(11), merges.pairs, np.arange(len(merges.pairs)) / 99, seeds)
    expected = list(slow_merges(pairs, cut, length, strength, volumes, floors, criterion, samples))
    assert len(expected) == len(merges.pairs)
    for count, labels in enumerate(expected, 1):
        assert same_segments(hierarchy.table(n_segments=10 - count), labels)


@pytest.fixture(scope="module")
def result():
    return cs.segment(epithelium((150, 150), 20)[0], "bright-membranes", 20)


def test_levels_are_nested_from_the_fragments_to_one_segment(result):
    stack = [result.hierarchy.labels(level=level) for level in np.linspace(0, 1, 11)]
    np.testing.assert_array_equal(stack[0], result.affinity.fragments)
    np.testing.assert_array_equal(stack[5], result.labels)
    assert stack[-1].max() == 1
    for finer, coarser in pairwise(stack):
        assert len(set(zip(finer.ravel(), coarser.ravel(), strict=True))) == finer.max()


def test_a_count_of_segments_is_met_or_clamped(result):
    counts = [result.hierarchy.labels(n_segments=n).max() for n in (1, 2, 17, 10**9)]
    assert counts == [1, 2, 17, result.affinity.n_nodes]


def test_the_boundary_map_above_a_level_outlines_that_levels_segments(result):
    for level in (0.3, 0.5):
        labels = np.pad(result.hierarchy.labels(level=level), (0, 1), "edge")
        outlines = (labels[:-1, :-1] != labels[1:, :-1]) | (labels[:-1, :-1] != labels[:-1, 1:])
        np.testing.assert_array_equal(result.frames[0].boundary_map() > level, outlines)


def test_filters_drop_small_large_and_cut_off_segments(result):
    filtered = cs.cut(result.affinity, min_diameter=18, max_diameter=22, drop_border=True).labels
    widths = 2 * np.sqrt(np.bincount(result.labels.ravel()) / np.pi)
    keep = (widths >= 18) & (widths <= 22)
    keep[result.labels[[0, -1]]] = keep[result.labels[:, [0, -1]]] = False
    assert same_segments(filtered, result.labels * keep[result.labels])
    assert filtered.max() == keep.sum() > 0


@pytest.mark.parametrize("seeded", [False, True])
def test_merging_band_by_band_gives_the_same_cells(seeded, monkeypatch):
    image, seeds = epithelium((400, 300), 20, noise=0.15)[0], np.zeros((400, 300), int)
    seeds[20:380, 100], seeds[50, 200] = seeded, 2 * seeded
    whole = cs.segment(image, "bright-membranes", 20, seeds=seeds)
    monkeypatch.setattr(merging, "BAND", whole.affinity.n_nodes // 4)
    banded = cs.cut(whole.affinity)
    assert object_f1(banded.labels, whole.labels) > 0.995
    assert banded.hierarchy.labels(level=1).max() == 1 + seeded
