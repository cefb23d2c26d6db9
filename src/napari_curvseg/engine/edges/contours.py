"""Contours of even contrast: filter, normalise, complete the gaps, and add what brightness says."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.brightness import Blurs, agreeing_brightness, relative_brightness
from napari_curvseg.engine.edges.completion import Elastica, complete_contours
from napari_curvseg.engine.edges.filters import Bank, orientation_energy
from napari_curvseg.engine.edges.grid import Grid, with_valid
from napari_curvseg.engine.edges.tissue import find_tissue
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import CompletionParameters, ContourParameters, FilterParameters

WORKING_DIAMETER = 28  # pixels
COMPLETION_DIAMETER = {2: 28, 3: 10}  # pixels; the work for each voxel grows with its square
AROUND = {2: 1.2, 3: 0.7}  # diameters
DRAWN = 3  # the energy of a wall that the user drew
LEAST_CONTINUED = 0.46  # contours below this energy are not continued
LIFT = 0.1  # keeps the energy inside cells, which brightness lowers, above 0
STRONGEST_SEEN = 1.5  # only a drawn wall has more energy

# Fitted to labelled images:
AROUND_SHARE = 0.25  # of the mean energy of the cells around, in the local mean
USUAL_ENERGY = 0.03  # stands for the local mean when contrast is not evened out
PEDESTAL = 0.02  # of the intensity range; added before gamma, which would lift black's noise without limit
STRONGER_SHARE, WEAKER_SHARE = 0.85, 0.15  # of the seen and the continued energy, in their mixture


def filter_bank(grid: Grid, parameters: FilterParameters) -> Bank:
    return Bank(
        parameters.width * grid.diameter, parameters.elongation, parameters.orientations, grid.spacing
    )


def normalise_contrast(energy: Floats, grid: Grid, parameters: ContourParameters) -> Floats:
    """Divide the energy by twice its local mean, and let it saturate at 1.

    The mean of the cells around counts too, so that the inside of a large cell stays faint.
    """
    window, floor = parameters.contrast_window, parameters.contrast_floor
    local = np.broadcast_to(np.float32(USUAL_ENERGY), energy.shape)
    if window:
        local = grid.local_mean(energy, window) + AROUND_SHARE * grid.local_mean(energy, AROUND[energy.ndim])
    return by_slabs(lambda seen, mean: np.minimum(seen / (2 * (mean + floor)), 1), energy, local)


def with_walls(
    energy: Floats, direction: Ints, frame: Frame, grid: Grid, parameters: FilterParameters
) -> tuple[Floats, Ints]:
    """Add the walls that the user drew, as the strongest of contours."""
    if frame.walls is None:
        return energy, direction
    drawn = grid.any(frame.walls)
    line, heading = orientation_energy(
        drawn.astype(np.float32), filter_bank(grid, parameters), "bright-ridge", drawn
    )
    return np.maximum(energy, drawn * (DRAWN + line)), np.where(drawn, heading, direction)


def propagated(
    energy: Floats, direction: Ints, grid: Grid, parameters: CompletionParameters, least: float = 0
) -> Floats:
    """The energy of the contours that continue seen ones, on a grid of at `least` so many pixels a cell."""
    coarse = grid.coarser(least or COMPLETION_DIAMETER[energy.ndim])
    reach, bend = parameters.gap * coarse.diameter, parameters.bend * (2 * energy.ndim - 3)
    rule = Elastica(reach, parameters.gap_decay * reach, bend, parameters.orientations, coarse.spacing)
    continued = complete_contours(*coarse.strongest(energy, direction), rule, LEAST_CONTINUED)
    continued *= parameters.completion_weight
    return coarse.enlarge(continued)


def _picture(frame: Frame, grid: Grid, parameters: ContourParameters) -> Floats:
    """The grey values, with walls bright and faint ones lifted."""

    def lifted(grey: Floats) -> Floats:
        bright = 1 - grey if parameters.boundary == "dark-ridge" else grey
        return np.asarray((np.maximum(bright, 0) + PEDESTAL) ** parameters.gamma)

    return by_slabs(lifted, grid.shrink(frame.grey()))


def _brightness(blurs: Blurs, lines: Floats, grid: Grid, parameters: ContourParameters) -> Floats:
    """What the cues of brightness add to the lines' energy."""
    cue = np.zeros(lines.shape, np.float32)
    if "ridge" in parameters.boundary:
        cue += LIFT
        if parameters.agreement_weight:
            cue += parameters.agreement_weight * agreeing_brightness(blurs, lines, grid)
        if parameters.brightness_weight:
            cue += parameters.brightness_weight * relative_brightness(blurs)
    return cue


def _seen(
    frame: Frame, grid: Grid, parameters: ContourParameters
) -> tuple[Floats, Ints, Floats, Mask | None]:
    """The lines' energy and direction, the brightness to add, and the tissue."""
    picture, where = _picture(frame, grid, parameters), None if frame.valid is None else grid.any(frame.valid)
    bank, boundary = filter_bank(grid, parameters), parameters.boundary
    with step(0.05, 0.8, "Filtering"):
        response = boundary if boundary in ("step", "any") else "bright-ridge"
        lines, direction = orientation_energy(picture, bank, response, where, spots=False)
    blurs, tissue = Blurs.of(picture, grid), None
    if parameters.empty_width:
        tissue = find_tissue(picture, blurs, lines, where, grid, parameters.empty_width)
    lines = picture if boundary == "map" else normalise_contrast(lines, grid, parameters)
    del picture
    return lines, direction, _brightness(blurs, lines, grid, parameters), tissue


def find_contours(frame: Frame, diameter: float, parameters: ContourParameters) -> Edges:
    """Work at the resolution that the diameter needs, then return to the frame's."""
    grid = Grid.of(frame, diameter, WORKING_DIAMETER)
    with step(0, 0.65):
        lines, direction, brightness, tissue = _seen(frame, grid, parameters)
    lines, direction = with_walls(lines, direction, frame, grid, parameters)

    def weighted(line: Floats) -> Floats:
        """Weigh a seen line. A drawn wall keeps its strength."""
        return np.asarray(line - (1 - parameters.line_weight) * np.minimum(line, STRONGEST_SEEN))

    def with_completion(line: Floats, continued: Floats, bright: Floats) -> Floats:
        """A line that nothing continues counts for a little less, and a gap's darkness does not undo it."""
        either = STRONGER_SHARE * np.maximum(line, continued) + WEAKER_SHARE * np.minimum(line, continued)
        return np.asarray(np.maximum(weighted(either) + bright, weighted(continued)))

    energy = completed = by_slabs(lambda a, b: np.maximum(weighted(a) + b, 0), lines, brightness)
    if parameters.gap:
        with step(0.65, 1, "Completing contours"):
            completed = by_slabs(
                with_completion, lines, propagated(lines, direction, grid, parameters), brightness
            )
    energy, completed = grid.enlarge(energy), grid.enlarge(completed)
    foreground = with_valid(None if tissue is None else grid.repeat(tissue), frame)
    return Edges(frame, energy, grid.repeat(direction), completed, foreground)
