"""Leung and Malik's equations against slow readings of them."""

import colorsys
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy import sparse

import napari_curvseg as cs
from napari_curvseg.engine.affinity import cues
from napari_curvseg.engine.affinity.nodes import WEAKEST
from napari_curvseg.engine.cut.split import best_split
from napari_curvseg.engine.inspection import affinity_field

IMAGE = ndi.gaussian_filter(np.random.default_rng(0).random((24, 26, 3)), (1.5, 1.5, 0))
WEIGHTS = {"contour_weight": 9, "intensity_weight": 2, "colour_weight": 5}


def slow_contour(energy, fragments, p, q, end_weight):
    """Eqs. 2, 3 and 5."""
    count = abs(q - p).max()
    line = [tuple(p + np.rint((q - p) * t / count).astype(int)) for t in range(count + 1)]
    crossings = [max(energy[a], energy[b]) if fragments[a] != fragments[b] else 0 for a, b in pairwise(line)]
    place = (np.argmax(crossings) + 0.5) / count
    near, far = (energy[fragments == fragments[end]].min() for end in (line[0], line[-1]))
    return max(max(crossings) - end_weight * ((1 - place) * near + place * far), 0)


@pytest.mark.parametrize("end_weight", [0, 1])
def test_links_are_equation_6(end_weight):
    edges = cs.detect_edges(IMAGE, preset="leung-malik", axes="YXC")
    affinity = cs.build_affinity(edges, estimation_steps=0, end_weight=end_weight, **WEIGHTS)
    x, y = cues.chroma(edges.frame.colour())
    grey, colour = edges.frame.grey(), x + 1j * y
    for offset, weights in affinity.links((slice(6, 10), slice(8, 13))):
        assert np.hypot(*offset) <= 5
        for place in np.ndindex(weights.shape):
            p = np.add(place, (6, 8))
            a, b = colour[*p], colour[*(p + offset)]
            by_colour = abs(np.angle(a / b)) * min(abs(a), abs(b)) + abs(abs(a) - abs(b))
            by_contour = slow_contour(edges.completed, affinity.fragments, p, p + offset, end_weight)
            wanted = np.exp(-9 * by_contour - 2 * abs(grey[*p] - grey[*(p + offset)]) - 5 * by_colour)
            assert weights[place] == pytest.approx(max(wanted, WEAKEST), rel=1e-3)


def test_hue_is_an_angle_that_means_nothing_in_grey():
    def between(first, second):
        pair = [cues.chroma(np.float32([[colorsys.hsv_to_rgb(*hsv)]])) for hsv in (first, first, second)]
        x, y = np.reshape(pair, (3, 2)).T[:, None]
        return cues.colour_dissimilarity(np.arctan2(y, x), np.hypot(x, y), [0, 1], np.array([0, 1])).item()

    assert between((0.49, 1, 1), (0.51, 1, 1)) == pytest.approx(between((0.99, 1, 1), (0.01, 1, 1)), rel=1e-3)
    assert between((0, 0.01, 1), (0.5, 0.01, 1)) < between((0, 1, 1), (0.02, 1, 1))


def test_a_pixel_on_a_crest_does_not_join_both_sides():
    image = np.repeat([[0.0] * 20 + [0.5] + [1.0] * 20], 30, 0)
    field = affinity_field(cs.segment(image, "leung-malik", intensity_weight=0).affinity, (15, 20))
    assert min(field[15, 17], field[15, 23]) < 1e-3 < 0.9 < max(field[15, 17], field[15, 23])


def test_descent_lowers_the_cut_and_keeps_the_sum():
    gaps = np.full((2, 39), 0.1)
    gaps[1, 19] = 1  # only the second cue sees the middle of this chain

    def graph(weights):
        links = np.exp(-weights @ gaps)
        return sparse.diags_array([links, links], offsets=[-1, 1], format="csr")

    start = np.array([3.0, 3.0])
    trail = [cues.estimate_weights(graph, start, steps) for steps in range(4)]
    assert np.all(np.diff([best_split(graph(weights)).value for weights in trail]) < 0)
    np.testing.assert_allclose(np.sum(trail, 1), 6)
    assert trail[-1][1] > 3.5
