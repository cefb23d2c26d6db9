"""Yu's k-way cuts, and the hierarchy from their boundary map (section 2.5 and figure 15)."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from napari_curvseg.engine.affinity import Affinity, symmetric_matrix
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.hierarchy import Hierarchy
from napari_curvseg.engine.cut.levels import merge_hierarchy
from napari_curvseg.engine.cut.solver import Spectrum, eigenvectors, membership
from napari_curvseg.engine.progress import each, report, step
from napari_curvseg.engine.recipe.cuts import KWayParameters

MOST_ROTATIONS = 30
MOST_WAYS = 64  # more segments than this are read from the hierarchy


def discretise(vectors: Floats, sizes: Floats) -> Ints:
    """Yu and Shi (2003): rotate the unit rows until each lies near an axis, which is its node's class."""
    lengths = np.linalg.norm(vectors, axis=1)
    placed = lengths > 1e-6  # the background, and components beyond the first k, have only rounding errors
    rows = vectors / np.where(placed, lengths, np.inf)[:, None]
    axes, overlap = [rows[(sizes * placed).argmax()]], np.where(placed, 0, np.inf)
    while len(axes) < rows.shape[1]:
        overlap += abs(rows @ axes[-1])
        axes.append(rows[overlap.argmin()])
    classes = (rows @ np.transpose(axes)).argmax(1)
    for _ in range(MOST_ROTATIONS):
        sums = membership(classes).T @ (sizes[:, None] * rows)
        left, _, right = np.linalg.svd(sums, full_matrices=False)
        classes, earlier = (rows @ (left @ right).T).argmax(1), classes
        if np.array_equal(classes, earlier):
            break
        report(0)
    return np.asarray(classes)


def connected_segments(affinity: Affinity, classes: Ints, k: int) -> Ints:
    """Keep k pieces: each class's largest, then the largest others. The rest join across weak borders."""
    pairs, size = affinity.borders.pairs, len(classes)
    inner = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    pieces = connected_components(symmetric_matrix(pairs[inner], np.ones(inner.sum()), size), directed=False)[
        1
    ]
    firsts = np.unique(pieces, return_index=True)[1]
    firsts = firsts[np.argsort(-np.bincount(pieces, affinity.degrees), kind="stable")]
    firsts = firsts[firsts > 0]
    leading = np.isin(np.arange(len(firsts)), np.unique(classes[firsts], return_index=True)[1])
    kept, anchors = firsts[np.argsort(~leading, kind="stable")][:k], np.zeros(size, np.int32)
    anchors[kept] = kept
    levels = np.where(inner, 0, expit(affinity.borders.strength))
    return Hierarchy.from_merges(affinity.nodes, pairs, levels, anchors).table(1)


def k_way(affinity: Affinity, spectrum: Spectrum, k: int) -> Ints:
    """Each node's segment in the k-way cut. The first vectors are the constants on the largest components."""
    volumes = np.bincount(spectrum.components, affinity.degrees)
    largest = np.argsort(-volumes, kind="stable")[: min(k, np.count_nonzero(volumes))]
    constants = (spectrum.components[:, None] == largest) * np.sqrt(volumes.sum() / volumes[largest])
    vectors = np.hstack([constants, spectrum.vectors])[:, :k]
    classes = discretise(vectors, affinity.degrees) if vectors.size else spectrum.components
    return connected_segments(affinity, classes, k)


def boundary_votes(affinity: Affinity, spectrum: Spectrum, most: int) -> Floats:
    """Figure 15: for each border, the share of the cuts into 2 to `most` segments that have it."""
    first, second = affinity.borders.pairs.T
    cuts = each(lambda k: k_way(affinity, spectrum, k), range(2, most + 1))
    return np.asarray(np.mean([table[first] != table[second] for table in cuts], 0))


def k_way_cut(affinity: Affinity, diameter: float, parameters: KWayParameters) -> Segmentation:
    """Merge with the boundary map added to the borders' strengths."""
    with step(0, 0.6, "Finding eigenvectors"):
        spectrum = eigenvectors(affinity.weights, parameters.most_segments - 1)
    with step(0.6, 0.8, "Cutting"):
        votes = boundary_votes(affinity, spectrum, parameters.most_segments)
    borders = affinity.borders._replace(strength=affinity.borders.strength + parameters.vote_weight * votes)
    with step(0.8, 1, "Merging"):
        hierarchy = merge_hierarchy(affinity, diameter, parameters, borders)
    return Segmentation(affinity, hierarchy, hierarchy.parent, spectrum, votes)


def direct_cut(segmentation: Segmentation, k: int) -> Hierarchy:
    """A hierarchy whose k segments are the k-way cut. It honours the seeds, which the eigenvectors do not."""
    affinity, spectrum = segmentation.affinity, segmentation.spectrum
    if spectrum is None or len(spectrum.values) < k - 1:
        spectrum = eigenvectors(affinity.weights, k - 1)
    pairs, table = affinity.borders.pairs, k_way(affinity, spectrum, k)
    levels = np.minimum(segmentation.hierarchy.joining_levels(pairs), 1) + (np.diff(table[pairs])[:, 0] != 0)
    return Hierarchy.from_merges(affinity.nodes, pairs, levels / 2, affinity.seeds)
