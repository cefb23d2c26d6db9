"""How well segments match labelled objects, where most of the image may be unlabelled."""

import numpy as np
from scipy import sparse

from napari_curvseg.engine.arrays import Floats, Ints


def overlaps(nodes: Ints, labels: Ints) -> sparse.coo_array:
    """The pixels that each node shares with each label, 0 included."""
    return sparse.csr_array((np.ones(nodes.size), (nodes.ravel(), labels.ravel()))).tocoo()


def match_counts(shared: sparse.coo_array, table: Ints) -> Floats:
    """Matches at IoU > 0.5, matches graded by IoU, objects and segments that could match, and all segments.

    `table` gives each node's segment. One that lies mostly on unlabelled pixels is no error of its own.
    """
    joint = sparse.csr_array((shared.data, (table[shared.row], shared.col))).tocoo()
    segments, objects = joint.sum(1), joint.sum(0)
    real = (joint.row > 0) & (joint.col > 0)
    iou = (joint.data / (segments[joint.row] + objects[joint.col] - joint.data))[real]
    judged = np.bincount(joint.row, joint.data * real) > segments / 2
    graded = np.clip((iou - 0.35) / 0.4, 0, 1).sum()
    return np.array(
        [(iou > 0.5).sum(), graded, judged.sum() + np.count_nonzero(objects[1:]), table.max()], float
    )


def f1(counts: Floats) -> Floats:
    return 2 * counts[:, 0] / counts[:, 2]


def soft_f1(counts: Floats) -> Floats:
    return 2 * counts[:, 1] / counts[:, 2]
