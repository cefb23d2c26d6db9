"""Yu's equations against slow readings of them."""

from functools import cache
from itertools import islice

import numpy as np
import pytest

from napari_curvseg.engine.affinity import elongated, friends, scales
from napari_curvseg.engine.affinity.elongated import DIRECTIONS

SHAPE, RADIUS = (27, 29), 3
RANDOM = np.random.default_rng(0)
EDGES = (RANDOM.random(SHAPE) ** 12).astype(np.float32)
PIECES = RANDOM.integers(1, 3, SHAPE)
KERNEL = elongated.edge_kernel(EDGES, PIECES, 0.3, 1)
MIDDLE = [np.array(p) for p in np.ndindex(SHAPE) if min(p) >= 12 and max(p) < 15]


def inside(p):
    return bool((p >= 0).all() and (p < SHAPE).all())


def slow_eic(kernel, p, index, n, stride=1):
    """Eqs. 4 to 6."""
    d = stride * DIRECTIONS[index]
    aside = np.array([d[1], -d[0]])

    @cache
    def lengthened(q, m):
        if m == 1:
            return kernel[index][q]
        return min(lengthened(tuple(q + k * aside), m - 1) for k in (-1, 0, 1))

    return min(lengthened(tuple(p + t * d), n) for t in range(n))


def dense(field):
    """The matrix of a field, with each pixel's affinity of 1 with itself."""
    matrix, index = np.eye(EDGES.size), np.arange(EDGES.size).reshape(SHAPE)
    for offset, weights in field.items():
        for p in np.argwhere(weights):
            matrix[index[*p], index[*(p + offset)]] = weights[*p]
    return matrix


def test_the_kernel_is_equation_3_between_fragments():
    for p in np.argwhere(np.ones(SHAPE))[::7]:
        for index, d in enumerate(DIRECTIONS):
            crossing = inside(p + d) and PIECES[*p] != PIECES[*(p + d)]
            wanted = np.exp(-(max(EDGES[*p], EDGES[*(p + d)]) ** 2) / 0.3) if crossing else 1
            assert KERNEL[index][*p] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("stride", [1, 2])
def test_elongated_contours_are_equations_4_to_6(stride):
    for index, d in enumerate(DIRECTIONS):
        for n, found in enumerate(islice(elongated.elongated_affinities(KERNEL[index], stride * d), 4), 1):
            assert [found[*p] for p in MIDDLE] == [slow_eic(KERNEL, p, index, n, stride) for p in MIDDLE]


def test_the_neighbourhood_is_log_polar_and_ends_with_the_image():
    field = elongated.log_polar_field(KERNEL, 1, 6)
    assert set(field) == {tuple(n * d) for d in DIRECTIONS for n in (1, 2, 4, 6)}
    assert field[4, -4][13, 13] == slow_eic(KERNEL, np.array([13, 13]), 3, 4)
    assert not field[0, 6][:, -6:].any()


def test_external_scale_and_pullback_are_equations_7_and_8():
    scale = elongated.external_scale(KERNEL, 1, 6, 0.5)
    pulled = elongated.pullback_kernel(KERNEL, 1, scale)
    assert len({scale[*p] for p in MIDDLE}) > 1
    for p in MIDDLE:
        trivial = [r for r in range(1, 6) if all(slow_eic(KERNEL, p, i, r + 1) < 0.5 for i in range(8))]
        assert scale[*p] == min(trivial, default=6)
        assert pulled[:, *p].tolist() == [slow_eic(KERNEL, p, i, int(scale[*p])) for i in range(8)]


def test_best_friends_are_equations_9_and_10():
    field = elongated.log_polar_field(KERNEL, 1, RADIUS)
    matrix = dense(field)
    wanted = np.linalg.matrix_power(matrix / matrix.sum(1, keepdims=True), 5) @ np.argwhere(np.ones(SHAPE))
    assert abs(friends.best_friends(field, SHAPE, 5).reshape(2, -1).T - wanted).max() <= 0.501


def test_backprojection_is_equation_12_for_friends_on_a_ray():
    moved = (2 * np.indices(SHAPE) - 13).clip(0, 26).astype(np.int32)
    projected = friends.backprojected_kernel(KERNEL, moved, 2)
    for p in MIDDLE:
        assert projected[:, *p].tolist() == [slow_eic(KERNEL, 2 * p - 13, i, 4) for i in range(8)]


def test_friends_on_no_ray_are_parted_by_a_contour_between_them():
    right = np.indices(SHAPE)[1] > 13
    kernel = elongated.edge_kernel(np.ones(SHAPE, np.float32), 1 + right, 0.1, 1)
    places = np.where(right, np.reshape([16, 18], (2, 1, 1)), np.reshape([13, 10], (2, 1, 1)))
    projected = friends.backprojected_kernel(kernel, places.astype(np.int32), 2)
    np.testing.assert_allclose(projected[0, 5, 10:16], np.exp([0, 0, -10, -10, 0, 0]), rtol=1e-5)


def test_the_summed_graph_is_equation_16_and_scores_a_grouping_as_equations_13_to_15():
    pulled = elongated.pullback_kernel(KERNEL, 1, elongated.external_scale(KERNEL, 1, RADIUS, 0.5))
    fields, total = [elongated.log_polar_field(kernel, 1, RADIUS) for kernel in (KERNEL, pulled)], {}
    for field in fields:
        scales.add_graph(total, field, np.ones(SHAPE, bool))
    found = dense(total) + dense(total).T
    shares = [matrix / matrix.sum(1, keepdims=True) for matrix in map(dense, fields)]
    np.testing.assert_allclose(found, sum(share + share.T for share in shares), atol=1e-6)
    group = np.arange(EDGES.size) < 300
    satisfaction = sum(share[group][:, group].sum(1) for share in shares)
    assert found[group][:, group].sum() / 2 / 300 == pytest.approx(satisfaction.mean())
