from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi
from skimage.measure import label

from napari_curvseg.engine import parallel
from napari_curvseg.engine.affinity.borders import find_borders
from napari_curvseg.engine.affinity.fragments import find_fragments
from napari_curvseg.engine.affinity.intervening import contour_links, neighbourhood, open_weights, sum_links

SHAPES = st.lists(st.integers(1, 9), min_size=2, max_size=3).map(tuple)


@pytest.fixture(autouse=True)
def several_slabs(monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK", 30)


def scene(shape, seed):
    rng = np.random.default_rng(seed)
    energy, zones = rng.random(shape, np.float32), rng.choice([0, 1, 1, 1, 2], shape)
    return energy, zones, find_fragments(energy, (1,) * len(shape), 4, zones)


def pixel_pairs(fragments, offset):
    for p in np.ndindex(fragments.shape):
        q = tuple(np.add(p, offset))
        if all(0 <= i < n for i, n in zip(q, fragments.shape, strict=True)) and fragments[p] and fragments[q]:
            yield p, q, tuple(sorted((fragments[p], fragments[q])))


@given(SHAPES, st.integers(0, 99))
def test_fragments_are_connected_basins_within_their_zones(shape, seed):
    energy, zones, fragments = scene(shape, seed)
    np.testing.assert_array_equal(fragments, label(fragments, connectivity=1))
    np.testing.assert_array_equal(fragments == 0, zones == 0)
    for number in range(1, fragments.max() + 1):
        inside = fragments == number
        assert np.ptp(zones[inside]) == 0
        rim = ndi.binary_dilation(energy == energy[inside].min()) & (zones == zones[inside][0])
        assert energy[rim].min() > energy[inside].min() - 0.01


def test_a_flat_area_breaks_into_small_fragments():
    assert np.bincount(find_fragments(np.zeros((64, 64), np.float32), (1, 1), 8).ravel()).max() <= 81


@given(SHAPES, st.integers(0, 99), st.sampled_from([1, 1.5, 2.3]))
def test_the_graph_is_the_pixel_matrix_summed_onto_fragments(shape, seed, radius):
    (energy, _, fragments), spacing = scene(shape, seed), (2, 1, 1)[-len(shape) :]
    offsets, expected = neighbourhood(radius, len(shape)), Counter()
    for offset, weight in zip(offsets, open_weights(offsets, spacing), strict=True):
        shares = np.linspace(0, 1, abs(offset).max() + 1)
        for p, _, pair in pixel_pairs(fragments, offset):
            line = [tuple(p + np.rint(share * offset).astype(int)) for share in shares]
            steps = pairwise(line)
            crossed = [max(energy[a], energy[b]) for a, b in steps if fragments[a] != fragments[b]]
            expected[pair] += weight * np.exp(-3 * max(crossed, default=0))
    pairs, sums = sum_links(fragments, contour_links(energy, fragments, spacing, radius, 3), int(radius))
    assert dict(zip(map(tuple, pairs), sums[:, 0], strict=True)) == pytest.approx(dict(expected), rel=1e-4)


@given(SHAPES, st.integers(0, 99))
def test_borders_have_their_area_and_mean_energy(shape, seed):
    (energy, _, fragments), spacing = scene(shape, seed), (2, 1, 1)[-len(shape) :]
    length, total = Counter(), Counter()
    for offset, step in zip(np.eye(len(shape), dtype=int), spacing, strict=True):
        for p, q, pair in pixel_pairs(fragments, offset):
            if pair[0] != pair[1]:
                length[pair] += np.prod(spacing) / step
                total[pair] += np.prod(spacing) / step * max(energy[p], energy[q])
    borders = find_borders(fragments, energy, spacing)
    pairs = list(map(tuple, borders.pairs))
    assert dict(zip(pairs, borders.length, strict=True)) == pytest.approx(dict(length))
    assert dict(zip(pairs, borders.length * borders.strength, strict=True)) == pytest.approx(
        dict(total), rel=1e-4
    )
