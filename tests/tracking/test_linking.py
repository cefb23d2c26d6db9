"""The parts of the tracker against slow, obvious references."""

from itertools import product

import numpy as np
import pytest
from skimage.measure import regionprops

from napari_curvseg.samples.tissue import epithelium
from napari_curvseg.tracking.assignment import Hypotheses, choose, probabilities
from napari_curvseg.tracking.cells import describe
from napari_curvseg.tracking.mending import DIVISION, FUSION, _largest_share, is_wall


@pytest.mark.parametrize(("shape", "spacing"), [((50, 60), (1, 1)), ((10, 30, 30), (2, 0.5, 0.5))])
def test_cells_are_measured_as_by_regionprops(shape, spacing):
    image, labels = epithelium(shape, 14)
    labels = labels * 7 * (labels % 4 > 0)
    cells = describe(labels, spacing, image).cells
    regions = regionprops(labels, image, spacing=spacing)
    assert cells.ids.tolist() == [region.label for region in regions]
    assert np.allclose(cells.sizes, [region.area for region in regions])
    assert np.allclose(cells.centres, [region.centroid for region in regions])
    assert np.allclose(cells.brightness, [region.intensity_mean for region in regions], atol=1e-5)
    own = np.diag(np.square(spacing)) / 12
    assert np.allclose(cells.moments, [np.cov(region.coords_scaled.T, bias=True) + own for region in regions])


def test_cells_touch_across_a_drawn_line_but_not_across_a_gap():
    labels = np.repeat([[1] * 9 + [0] * 2 + [2] * 9 + [0] * 6 + [3] * 9], 12, 0)
    cells = describe(labels, (1, 1)).cells
    assert cells.contacts.tolist() == [[0, 1]]
    assert cells.contact_sizes.tolist() == [12]


def test_probabilities_are_those_of_counting_every_assignment():
    rows = [(0, 0, -1), (0, 1, -1), (0, 0, 1), (1, 1, -1), (1, 2, -1), (2, 2, -1), (2, 2, 3), (2, 3, -1)]
    odds = np.random.default_rng(0).normal(1, 2, len(rows))
    total, sums = 0, np.zeros(len(rows))
    for taken in map(np.array, product([False, True], repeat=len(rows))):
        mothers, first, second = np.array(rows)[taken].T
        targets = [*first, *second[second >= 0]]
        if len(set(mothers)) == len(mothers) and len(set(targets)) == len(targets):
            total += np.exp(odds @ taken)
            sums += np.exp(odds @ taken) * taken
    hypotheses = Hypotheses(*np.array(rows).T.copy(), odds)
    assert np.allclose(probabilities(hypotheses, 3, 4), sums / total, atol=0.01)


def test_no_cell_is_chosen_twice():
    hypotheses = Hypotheses(np.array([0, 1, 1]), np.array([0, 0, 1]), np.array([1, -1, -1]), np.zeros(3))
    source, certainty = choose(hypotheses, np.array([0.55, 0.5, 0.45]), 2, 3)
    assert source.tolist() == [0, 0, -1]
    assert np.allclose(certainty, [0.55, 0.55, 1])


def test_a_wall_follows_the_cheapest_history_with_one_change_at_most():
    records = np.array(list(product([-1, 0, 1], repeat=5))) * [1.01, 1.02, 1.3, 1.04, 1.08]
    histories = [(np.full(5, sign), 0) for sign in (-1, 1)]
    for at, (sign, cost) in product(range(1, 5), [(1, DIVISION), (-1, FUSION)]):
        histories.append((np.where(np.arange(5) < at, -sign, sign), cost))
    for record, found in zip(records, is_wall(records, 2), strict=True):
        costs = [(cost + abs(record)[record * history < 0].sum(), history[2]) for history, cost in histories]
        assert found == (min(costs)[1] > 0)


def test_samples_in_the_background_or_beyond_the_view_belong_to_no_cell():
    best, share = _largest_share(np.array([-2, -2, -1, 1]), np.array([0, 0, 0, 2]), np.array([4.0, 2.0]))
    assert (best.tolist(), share.tolist()) == ([-1, 2], [0, 0.5])
