"""Let level 0.5 find regions that are faint, yet clear of the noise.

In most pictures the count of segments falls steadily as the merge cost rises. With regions of even colour
it stands still between the last merge of noise and the first of two regions. If that plateau lies below the
threshold, and its segments are about a diameter wide, all levels shift so that 0.5 lies near its fine end.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from napari_curvseg.engine.cut.hierarchy import Hierarchy
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe.cuts import MergeParameters

STEP = 0.1  # of cost, between the shifts that are tried
SPAN = 0.4  # of cost, over which the fall of the count's logarithm is measured
USUAL, FLAT = 0.64, 0.38  # that fall in a photograph, and at most on a plateau
PRIOR = 2  # segments that vote for the usual fall
RELUCTANCE = 0.04  # added to the fall for each unit of shift
SMALLEST = 0.25  # square (or cubic) diameters; a plateau whose median segment is smaller holds specks
FINE_END = 80  # the percentile of a plateau's shifts that is tried first


def on_plateau(hierarchy: Hierarchy, frame: Frame, diameter: float, parameters: MergeParameters) -> Hierarchy:
    """The hierarchy with level 0.5 on its plateau, if it has one within `plateau_search` of cost."""
    shifts = np.arange(0, parameters.plateau_search, STEP)
    before, after = (
        len(hierarchy.parent) - 1 - np.searchsorted(hierarchy.levels, expit(side - shifts), "right")
        for side in (-SPAN / 2, SPAN / 2)
    )
    fall = np.log((before + PRIOR * np.exp(USUAL)) / (after + PRIOR)) + RELUCTANCE * shifts
    flat = shifts[(fall < FLAT) & (after <= parameters.plateau_share * len(hierarchy.parent))]
    cell = diameter ** len(frame.shape) / np.prod(frame.spacing)
    for shift in sorted(flat, key=lambda shift: abs(shift - np.percentile(flat, FINE_END))):
        report(1)
        sizes = np.bincount(hierarchy.table(expit(-shift)), hierarchy.sizes)[1:]
        if np.median(sizes) >= SMALLEST * cell:
            return replace(hierarchy, levels=expit(logit(hierarchy.levels) + shift))
    return hierarchy
