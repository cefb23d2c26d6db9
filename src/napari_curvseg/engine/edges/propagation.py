"""Leung and Malik's edges: orientation energy (section 3.1), and its propagation (section 3.2)."""

import numpy as np

from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.completion import Elastica, complete_contours
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.planes import filter_bank, with_walls, without_holes
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import enlarge, shrink

UNIT_STEP = 1 / np.pi  # the filters' response to a step from dark to bright
FAINTEST_SENDER = 0.2
LONGEST_REACH = 200  # filter widths


def propagated_edges(frame: Frame, recipe: Recipe) -> Edges:
    """OE_con as the energy, and OE_tot = max(OE_con, OE_cp) as the completed energy."""
    bank, factor = filter_bank(frame, recipe)
    reach, factors = recipe.gap * recipe.diameter_in_pixels(frame.pixel_size) / factor, [factor] * 2
    if reach > LONGEST_REACH * max(bank.sigma, 1):
        raise CurvsegError(f"The gap is over {LONGEST_REACH} filter widths long; shorten it, or widen them.")
    with step(0, 0.3, "Filtering"):
        energy, direction = orientation_energy(shrink(without_holes(frame.grey(), frame), factors), bank)
    completed = energy = energy / np.float32(UNIT_STEP)
    if reach >= 1:
        rule = Elastica(reach, recipe.gap_decay * reach, recipe.bend, recipe.orientations, frame.spacing)
        with step(0.3, 1, "Completing contours"):
            completed = np.maximum(energy, complete_contours(energy, direction, rule, FAINTEST_SENDER))
    energy, completed = (with_walls(enlarge(e, factors, frame.shape), frame) for e in (energy, completed))
    direction = direction[np.ix_(*[np.arange(length) // factor for length in frame.shape])]
    return Edges(frame, recipe, energy, direction, completed, frame.valid)
