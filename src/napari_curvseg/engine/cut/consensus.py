"""The mean of several mergings, which evens out the chance in any one of them.

One early merge across a gap in a contour takes the whole contour with it. Mergings that weigh size and
unlikeness differently make different mistakes, so each border gets the mean of the costs at which they
remove it. A last merging, by that mean alone, nests the result again.
"""

import numpy as np
from scipy.special import logit

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.levels import merge_hierarchy
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe.cuts import CostParameters

FACTORS = (1 / 3, 1), (5 / 3, 1), (1, 7 / 4)  # of the weights of size and of unlikeness
SUREST = 1e-9  # how near to 0 or 1 a level counts
BY_STRENGTH = CostParameters(affinity_weight=0, size_weight=0, length_weight=0, strength_weight=1)


def consensus_cut(affinity: Affinity, diameter: float, parameters: CostParameters) -> Segmentation:
    """Merge with each pair of `FACTORS`, and then by the borders' mean costs."""

    def costs(factors: tuple[float, float]) -> Floats:
        size, unlikeness = factors[0] * parameters.size_weight, factors[1] * parameters.unlikeness_weight
        varied = parameters.model_copy(update={"size_weight": size, "unlikeness_weight": unlikeness})
        levels = merge_hierarchy(affinity, diameter, varied).joining_levels(affinity.borders.pairs)
        return np.asarray(logit(levels.clip(SUREST, 1 - SUREST)), np.float32)

    with step(0, 0.85, "Merging"):
        mean = np.mean(each(costs, FACTORS), 0)
    with step(0.85, 1):
        hierarchy = merge_hierarchy(affinity, diameter, BY_STRENGTH, affinity.borders._replace(strength=mean))
    return Segmentation(affinity, hierarchy, hierarchy.parent)
