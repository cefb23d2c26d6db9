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
from napari_curvseg.engine.recipe.edges import PropagationParameters

UNIT_STEP = 1 / np.pi  # the filters' response to a step from dark to bright
LEAST_CONTINUED = 0.2  # contours below this energy are not continued
LONGEST_REACH = 200  # pixels of the filters' grid


def propagated_edges(frame: Frame, diameter: float, parameters: PropagationParameters) -> Edges:
    """OE_con as the energy, and OE_tot = max(OE_con, OE_cp) as the completed energy."""
    grid, ready_made = filter_grid(frame, diameter, parameters.width), parameters.boundary == "map"
    reach = parameters.gap * grid.diameter
    if reach > LONGEST_REACH:
        raise CurvsegError("The gap is too long for filters this narrow; shorten it, or widen the filters.")
    with step(0, 0.3, "Filtering"):
        grey, boundary = (
            without_holes(frame.grey(), frame),
            "bright-ridge" if ready_made else parameters.boundary,
        )
        grey = grid.shrink(grey)
        energy, direction = orientation_energy(grey, filter_bank(grid, parameters), boundary)
        energy = np.maximum(grey, 0) if ready_made else energy / UNIT_STEP
        energy, direction = with_walls(energy, direction, frame, grid, parameters)
    completed = energy
    if reach >= 1:
        rule = Elastica(
            reach, parameters.gap_decay * reach, parameters.bend, parameters.orientations, grid.spacing
        )
        with step(0.3, 1, "Completing contours"):
            completed = np.maximum(energy, complete_contours(energy, direction, rule, LEAST_CONTINUED))
    energy, completed = grid.enlarge(energy), grid.enlarge(completed)
    return Edges(frame, energy, grid.repeat(direction), completed, frame.valid)
