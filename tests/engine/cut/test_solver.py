import numpy as np
import psutil
import pytest
from scipy import linalg, sparse

from napari_curvseg.engine.cut import solver
from napari_curvseg.engine.cut.solver import eigenvectors
from napari_curvseg.engine.cut.split import best_split, normalized_cut


def grid(height, width, spread=0.0, seed=0):
    """A four-connected grid whose weights span `spread` decades."""
    index = np.arange(height * width).reshape(height, width)
    first = np.r_[index[:-1].ravel(), index[:, :-1].ravel()]
    second = np.r_[index[1:].ravel(), index[:, 1:].ravel()]
    weights = 10 ** (-spread * np.random.default_rng(seed).random(len(first)))
    upper = sparse.csr_array((weights, (first, second)), (index.size, index.size))
    return upper + upper.T


def exact(weights):
    degrees = np.diag(weights.sum(1))
    return linalg.eigh(degrees - weights.toarray(), degrees)


@pytest.mark.parametrize("factored", [solver.FACTORED, 300], ids=["direct", "multigrid"])
@pytest.mark.parametrize(("shape", "spread"), [((5, 7), 2), ((20, 27), 0), ((20, 27), 6), ((21, 21), 0)])
def test_it_agrees_with_a_dense_solver(shape, spread, factored, monkeypatch):
    monkeypatch.setattr(solver, "FACTORED", factored)
    weights = grid(*shape, spread)
    found, degrees = eigenvectors(weights, 8), weights.sum(1)
    values, vectors = exact(weights)
    assert found.residual <= solver.TOLERANCE
    np.testing.assert_allclose(found.values, values[1:9], rtol=0.01)  # a square's come in pairs
    shares = (vectors[:, 1:12].T * degrees) @ found.vectors / np.sqrt(degrees.sum())
    np.testing.assert_allclose(shares.T @ shares, np.eye(8), atol=0.01)


def test_it_is_seeded_and_has_fixed_signs():
    first, second = (eigenvectors(grid(15, 20, 3), 5).vectors for _ in range(2))
    assert np.array_equal(first, second)
    assert (first.max(0) >= -first.min(0)).all()


@pytest.mark.parametrize("side", [4, 15])
def test_components_and_isolated_nodes_give_no_vectors(side):
    parts = [grid(side, side + 1, 2), grid(side, side + 3, 2, 1)]
    found = eigenvectors(sparse.block_diag([[[0.0]], parts[0], [[3.0]], parts[1]], "csr"), 6)
    wanted = np.sort(np.concatenate([exact(part)[0][1:] for part in parts]))[:6]
    np.testing.assert_allclose(found.values, wanted, rtol=0.01)
    assert len(set(found.components)) == 4
    np.testing.assert_allclose(found.vectors[0], 0, atol=1e-9)


def test_parts_that_are_all_but_detached_do_not_hide_the_rest():
    weights = sparse.block_diag([grid(12, 13, 1, seed) for seed in range(3)], "lil")
    weights[0, 200] = weights[200, 0] = weights[0, 400] = weights[400, 0] = 1e-12
    found = eigenvectors(sparse.csr_array(weights), 8)
    np.testing.assert_allclose(found.values, exact(sparse.csr_array(weights))[0][1:9], rtol=0.01, atol=1e-9)


@pytest.mark.parametrize(("weights", "count"), [(grid(1, 3), 2), (grid(1, 1), 0), (sparse.eye_array(300), 0)])
def test_it_returns_as_many_as_exist(weights, count):
    assert eigenvectors(weights, 10).vectors.shape == (weights.shape[0], count)


def test_a_complete_graph_has_one_repeated_value():
    found = eigenvectors(sparse.csr_array(np.ones((150, 150))), 4)
    np.testing.assert_allclose(found.values, 1)
    np.testing.assert_allclose(found.vectors.T @ found.vectors / 150, np.eye(4), atol=1e-6)


def test_work_is_bounded_and_a_warm_start_needs_less(monkeypatch):
    weights = grid(20, 27, 3)
    settled = eigenvectors(weights, 3)
    monkeypatch.setattr(solver, "MOST_STEPS", 1)
    assert eigenvectors(weights, 3).residual > solver.TOLERANCE
    assert eigenvectors(weights, 3, settled.vectors).residual <= solver.TOLERANCE


def test_solves_give_their_memory_back():
    weights, process, sizes = grid(60, 60), psutil.Process(), []
    for _ in range(3):
        for _ in range(15):
            eigenvectors(weights, 1)
        sizes.append(process.memory_info().vms)
    assert sizes[2] - sizes[1] < 80e6


def test_the_cut_value_is_equation_7():
    weights, side = grid(4, 5, 2), np.random.default_rng(0).random(20) < 0.4
    dense = weights.toarray()
    cut = dense[side][:, ~side].sum()
    assert normalized_cut(weights, side) == pytest.approx(cut / dense[side].sum() + cut / dense[~side].sum())


def test_the_split_follows_the_weak_links():
    left = np.arange(15 * 20) % 20 < 6
    weights = sparse.csr_array(grid(15, 20).toarray() * np.where(left[:, None] == left, 1, 0.01))
    side = best_split(weights).side
    assert np.array_equal(side == side[0], left)


def test_both_sides_touch_themselves():
    row = grid(1, 9)
    weights = row.tolil()
    weights[0, 8] = weights[8, 0] = 100
    assert np.count_nonzero(np.diff(best_split(weights.tocsr()).side)) == 2
    assert np.count_nonzero(np.diff(best_split(weights.tocsr(), row).side)) == 1


def test_a_single_node_has_no_split_and_components_split_for_nothing():
    assert best_split(grid(1, 1)) is None
    split = best_split(sparse.block_diag([grid(2, 2), grid(3, 3)], "csr"))
    assert (split.value, split.side.tolist()) == (0, [False] * 4 + [True] * 9)
