"""Times 16 eigenvectors of a radius-5 graph on a 321 × 481 photograph, beside scikit-learn's AMG solver.

scikit-learn is given the finished matrix of pixels. The product's time includes finding the fragments,
computing the same weights, summing them, and drawing the vectors at full size.
"""

import argparse
import sys
import time
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import linalg, sparse
from sklearn.manifold import spectral_embedding

import napari_curvseg as cs
from napari_curvseg.engine.cut.solver import eigenvectors

COUNT, LEAST = 16, 30


def on_fragments(edges):
    affinity = cs.build_affinity(edges)
    return eigenvectors(affinity.weights, COUNT).vectors[affinity.nodes.ravel()]


def relaxed_cut(matrix, vectors):
    """The sum of the eigenvalues within the vectors' span, on the pixels' own matrix. Lower is better."""
    weighted = np.asarray(matrix.sum(1)) * vectors
    return linalg.eigvalsh(vectors.T @ (weighted - matrix @ vectors), vectors.T @ weighted).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bsds500/")
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter

    photo = iio.imread(min((options.data / "bsds500").glob("*.jpg")))
    edges = cs.detect_edges(photo, preset="leung-malik", axes="YXC", radius=5, estimation_steps=0)
    matrix = sparse.csr_matrix(cs.build_affinity(edges, nodes="pixels").weights[1:, 1:])
    matrix = sparse.csr_matrix((matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")))
    on_fragments(edges)
    start = clock()
    ours = on_fragments(edges)
    middle = clock()
    theirs = spectral_embedding(matrix, n_components=COUNT, eigen_solver="amg", random_state=0)
    own, peer = middle - start, clock() - middle

    root = np.sqrt(np.asarray(matrix.sum(1)))
    cosines = np.cos(linalg.subspace_angles(root * ours, root * theirs))
    print(
        f"{matrix.nnz:,} weights: {own:.2f} s, scikit-learn {peer:.1f} s: {peer / own:.0f}x, target {LEAST}x"
    )
    print(f"{np.sum(cosines >= 0.9)} of {COUNT} directions agree at cosine 0.9 or more")
    print(f"relaxed cut {relaxed_cut(matrix, ours):.2e}, scikit-learn {relaxed_cut(matrix, theirs):.2e}")
    return int(peer / own < LEAST)


if __name__ == "__main__":
    sys.exit(main())
