"""How far two label images agree."""

import numpy as np


def _overlaps(first, second):
    first, second = np.asarray(first, np.int64).ravel(), np.asarray(second, np.int64).ravel()
    keys, counts = np.unique(first << 32 | second, return_counts=True)
    return keys >> 32, keys & 0xFFFFFFFF, counts


def same_segments(first, second):
    """Whether they differ in nothing but their numbering."""
    a, b, _ = _overlaps(first, second)
    return len(set(a)) == len(set(b)) == len(a) and np.array_equal(a == 0, b == 0)


def object_f1(first, second):
    """The share of the objects that have a partner with an IoU above 0.5."""
    a, b, counts = _overlaps(first, second)
    union = np.bincount(a, counts)[a] + np.bincount(b, counts)[b] - counts
    matches = np.sum((2 * counts > union) & (a > 0) & (b > 0))
    return 2 * matches / (len(set(a) - {0}) + len(set(b) - {0}))
