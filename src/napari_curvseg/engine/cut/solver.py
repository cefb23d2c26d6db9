"""The eigensolver: the smallest solutions of (D - W) y = λ D y, which relax the normalized cut.

It is a block method (LOBPCG), so it finds repeated eigenvalues and can start from an earlier answer.
"""

from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.parallel import in_background

TOLERANCE = 0.02  # of each residual, in the norm that the preconditioner gives, relative to √λ
MOST_STEPS = 60
DENSE = 100  # nodes; so few are solved in one step
FACTORED = 150_000  # entries; a larger matrix is coarsened before it is factored
SHIFT = 1e-10  # makes the Laplacian definite; smaller eigenvalues are not told apart
DAMPING = 0.7


class Spectrum(NamedTuple):
    """Eigenvalues in rising order, and a column of `vectors` for each, with a row for each node.

    The trivial solutions are left out: those are constant on each of the graph's `components`.
    Each vector has mean 0 and variance 1, weighted by degree, and its largest entry is positive.
    A `residual` above TOLERANCE says that the work ran out, and these are the best vectors found.
    """

    values: Floats
    vectors: Floats
    components: Ints
    residual: float = 0


def membership(groups: Ints) -> sparse.csr_array:
    """The matrix P with a 1 for each node in its group's column, so that PᵀWP is the groups' graph."""
    return sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))


def _aggregates(matrix: sparse.csr_array) -> Ints:
    """Groups in which each node is joined to its strongest neighbour. Nodes with none share a group."""
    count = matrix.shape[0]
    rows = np.repeat(np.arange(count), np.diff(matrix.indptr))
    least = np.minimum.reduceat(matrix.data, matrix.indptr[:-1])
    strongest = np.flatnonzero(matrix.data == least[rows])
    partner = np.empty(count, int)
    partner[rows[strongest]] = matrix.indices[strongest]
    partner[least > 0] = least.argmax()
    pairs = sparse.csr_array((np.ones(count), partner, np.arange(count + 1)), matrix.shape)
    return np.asarray(connected_components(pairs, directed=False)[1])


def _inverse(matrix: sparse.csr_array) -> Callable[[Floats], Floats]:
    """Solves with a definite Laplacian: exactly if it is small, else roughly by one multigrid cycle."""
    if matrix.nnz <= FACTORED:
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        return lambda right: np.asarray(factors.solve(right))
    groups = membership(_aggregates(matrix))
    spread = matrix @ groups
    coarse, jacobi = _inverse(groups.T.tocsr() @ spread), DAMPING / matrix.diagonal()[:, None]

    def cycle(right: Floats) -> Floats:
        smooth = jacobi * right
        left = right - matrix @ smooth
        correction = coarse(groups.T @ left)
        return np.asarray(smooth + groups @ correction + jacobi * (left - spread @ correction))

    return cycle


def _rayleigh_ritz(basis: Floats, images: Floats, degrees: Floats, count: int) -> tuple[Floats, Floats]:
    """The lowest eigenvalues within the span of `basis`, and the mixtures of its columns that have them."""
    gram = basis.T @ (degrees * basis)
    scale = 1 / np.sqrt(gram.diagonal() + 1e-300)
    sizes, axes = np.linalg.eigh(gram * np.outer(scale, scale))
    independent = sizes > 1e-9
    whiten = scale[:, None] * axes[:, independent] / np.sqrt(sizes[independent])
    values, mixtures = np.linalg.eigh(whiten.T @ (basis.T @ images) @ whiten)
    return values[:count], whiten @ mixtures[:, :count]


def _iterate(
    laplacian: sparse.csr_array,
    degrees: Floats,
    centred: Callable[[Floats], Floats],
    block: Floats,
    count: int,
    abandoned: Event,
) -> tuple[Floats, Floats, float]:
    """Improve a block of vectors until its first `count` have small residuals."""
    inverse, width = _inverse(laplacian + sparse.diags_array(SHIFT * degrees[:, 0])), block.shape[1]

    def advance(basis: Floats, images: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        values, mixtures = _rayleigh_ritz(basis, images, degrees, width)
        if basis.shape[1] > width:  # keep this step's direction beside its result
            mixtures = np.hstack([mixtures, mixtures * (np.arange(len(mixtures)) >= width)[:, None]])
        basis, images = basis @ mixtures, images @ mixtures
        residuals = images[:, : len(values)] - degrees * basis[:, : len(values)] * values
        search = centred(inverse(residuals))
        errors = np.sqrt(abs(np.einsum("ij,ij->j", residuals, search)) / (abs(values) + SHIFT))
        search = search[:, errors > TOLERANCE / 2]
        return values, errors, np.hstack([basis, search]), np.hstack([images, laplacian @ search])

    basis = centred(inverse(degrees * centred(block)))
    images = laplacian @ basis
    for _ in range(MOST_STEPS):
        values, errors, basis, images = advance(basis, images)
        if abandoned.is_set() or (errors[:count].max() <= TOLERANCE and len(values) >= count):
            break
        if len(values) < width:  # one inverse iteration left the block with too few directions
            basis = np.hstack([basis, centred(block)])
            images = laplacian @ basis
    return values[:count], basis[:, :count], float(errors[:count].max())


def _solve(weights: sparse.csr_array, count: int, start: Floats | None, abandoned: Event) -> Spectrum:
    weights, size = sparse.csr_array(weights, dtype=np.float64), weights.shape[0]
    n_components, components = connected_components(weights > 0, connection="strong")
    count = min(count, size - n_components)
    if count < 1:
        return Spectrum(np.zeros(0), np.zeros((size, 0)), components)
    sums = weights.sum(1)
    laplacian = sparse.csr_array(sparse.diags_array(sums) - weights)
    degrees, groups = np.where(sums > 0, sums, sums.max())[:, None], membership(components)
    volumes = groups.T @ degrees

    def centred(vectors: Floats) -> Floats:
        return np.asarray(vectors - (groups.T @ (degrees * vectors) / volumes)[components])

    vectors: Floats
    width, residual = count + 1 + count // 4, 0.0
    if size <= DENSE or size - n_components <= 4 * width:
        linked = np.flatnonzero(np.bincount(components)[components] > 1)
        basis = centred(sparse.eye_array(size, format="csc")[:, linked].toarray())
        values, mixtures = _rayleigh_ritz(basis, laplacian @ basis, degrees, count)
        vectors = basis @ mixtures
    else:
        block = np.random.default_rng(0).standard_normal((size, width))
        if start is not None:
            block[:, : start.shape[1]] = start[:, :width]
        values, vectors, residual = _iterate(laplacian, degrees, centred, block, count, abandoned)
    signs = np.sign(vectors[abs(vectors).argmax(0), np.arange(len(values))])
    return Spectrum(np.maximum(values, SHIFT), vectors * signs * np.sqrt(sums.sum()), components, residual)


def eigenvectors(weights: sparse.csr_array, count: int, start: Floats | None = None) -> Spectrum:
    """The first `count` solutions for a symmetric matrix of weights, or as many as exist.

    `start` holds guesses at the first of them. A node without links is a component, and 0 in each vector.
    """
    abandoned = Event()
    try:  # all in one call: SuperLU's memory is freed only on the thread that took it
        return in_background(_solve, weights, count, start, abandoned)
    finally:
        abandoned.set()
