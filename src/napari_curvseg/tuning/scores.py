"""How well segments match labelled objects, where most of the image may be unlabelled."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from napari_curvseg.engine.arrays import Floats, Ints

UNLABELLED, BACKGROUND = 0, 1  # in an example's marks; its objects count on from 2
MATCH = 0.5  # IoU above which a segment is an object
POOR, PERFECT = 0.35, 0.9  # IoU between which a match is graded


class Counts(NamedTuple):
    """One value of each for each level. `judged` are the objects and the segments that could match one."""

    matches: Floats
    graded: Floats
    judged: Floats
    segments: Floats

    @property
    def f1(self) -> Floats:
        return 2 * self.matches / np.maximum(self.judged, 1)

    @property
    def soft_f1(self) -> Floats:
        return 2 * self.graded / np.maximum(self.judged, 1)


def overlaps(nodes: Ints, marks: Ints) -> sparse.coo_array:
    """The pixels that each node shares with each mark."""
    return sparse.csr_array((np.ones(nodes.size), (nodes.ravel(), marks.ravel()))).tocoo()


def match_counts(shared: sparse.coo_array, table: Ints) -> Floats:
    """The fields of `Counts`, where `table` gives each node's segment.

    A segment that lies mostly on unlabelled pixels is no error of its own.
    """
    joint = sparse.csr_array((shared.data, (table[shared.row], shared.col))).tocoo()
    segments, objects = joint.sum(1), joint.sum(0)
    iou = joint.data / (segments[joint.row] + objects[joint.col] - joint.data)
    iou = iou[(joint.row > 0) & (joint.col > BACKGROUND)]
    judged = (np.bincount(joint.row, joint.data * (joint.col != UNLABELLED)) > segments / 2)[1:].sum()
    graded = np.clip((iou - POOR) / (PERFECT - POOR), 0, 1).sum()
    count = judged + np.count_nonzero(objects[BACKGROUND + 1 :])
    return np.array([(iou > MATCH).sum(), graded, count, table.max()], float)
