"""Leung and Malik's edges: orientation energy (section 3.1), and its propagation (section 3.2)."""

import numpy as np

from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.completion import Elastica, complete_contours
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import orientation_energy
from napari_curvseg.engine.edges.planes import filter_grid, without_holes
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe

UNIT_STEP = 1 / np.pi  # the filters' response to a step from dark to bright
FAINTEST_SENDER = 0.2
LONGEST_REACH = 200  # pixels of the filters' grid


def propagated_edges(frame: Frame, recipe: Recipe) -> Edges:
    """OE_con as the energy, and OE_tot = max(OE_con, OE_cp) as the completed energy."""
    grid, ready_made = filter_grid(frame, recipe), recipe.boundary == "map"
    reach = recipe.gap * grid.diameter
    if reach > LONGEST_REACH:
        raise CurvsegError("The gap is too long for filters this narrow; shorten it, or widen the filters.")
    with step(0, 0.3, "Filtering"):
        grey, boundary = without_holes(frame.grey(), frame), "bright-ridge" if ready_made else recipe.boundary
        grey = grid.shrink(grey)
        energy, direction = orientation_energy(grey, filter_bank(grid, recipe), boundary)
        energy = np.maximum(grey, 0) if ready_made else energy / UNIT_STEP
        energy, direction = with_walls(energy, direction, frame, grid, recipe)
    completed = energy
    if reach >= 1:
        rule = Elastica(reach, recipe.gap_decay * reach, recipe.bend, recipe.orientations, grid.spacing)
        with step(0.3, 1, "Completing contours"):
            completed = np.maximum(energy, complete_contours(energy, direction, rule, FAINTEST_SENDER))
    energy, completed = grid.enlarge(energy), grid.enlarge(completed)
    return Edges(frame, recipe, energy, grid.repeat(direction), completed, frame.valid)
