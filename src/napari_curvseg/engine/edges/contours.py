"""Contours of even contrast: filter, normalise, complete the gaps, and add what brightness says."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.brightness import Blurs, agreeing_brightness, relative_brightness
from napari_curvseg.engine.edges.completion import Elastica, complete_contours
from napari_curvseg.engine.edges.filters import Bank, orientation_energy
from napari_curvseg.engine.edges.tissue import find_tissue
from napari_curvseg.engine.edges.working import Grid, with_valid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe

WORKING_DIAMETER = 28  # pixels
COMPLETION_DIAMETER = {2: 28, 3: 10}  # pixels; the work for each voxel grows with its square
AROUND = {2: 1.2, 3: 0.7}  # diameters
DRAWN = 3  # the energy of a wall that the user drew
FAINTEST_SENDER = 0.46  # contours below this energy are not continued
LIFT = 0.1  # keeps the energy inside cells, which brightness lowers, above 0


def filter_bank(grid: Grid, recipe: Recipe) -> Bank:
    return Bank(recipe.width * grid.diameter, recipe.elongation, recipe.orientations, grid.spacing)


def normalise_contrast(energy: Floats, grid: Grid, recipe: Recipe) -> Floats:
    """Divide the energy by twice its local mean, and let it saturate at 1.

    The mean of the cells around counts too, so that the inside of a large cell stays faint.
    """
    window, floor = recipe.contrast_window, recipe.contrast_floor
    local = np.broadcast_to(np.float32(0.03), energy.shape)
    if window:
        local = grid.local_mean(energy, window) + 0.25 * grid.local_mean(energy, AROUND[energy.ndim])
    return by_slabs(lambda seen, mean: np.minimum(seen / (2 * (mean + floor)), 1), energy, local)


def with_walls(
    energy: Floats, direction: Ints, frame: Frame, grid: Grid, recipe: Recipe
) -> tuple[Floats, Ints]:
    """Add the walls that the user drew, as the strongest of contours."""
    if frame.walls is None:
        return energy, direction
    drawn = grid.any(frame.walls)
    line, heading = orientation_energy(
        drawn.astype(np.float32), filter_bank(grid, recipe), "bright-ridge", drawn
    )
    return np.maximum(energy, drawn * (DRAWN + line)), np.where(drawn, heading, direction)


def propagated(energy: Floats, direction: Ints, grid: Grid, recipe: Recipe) -> Floats:
    """The energy of the contours that continue the seen ones."""
    coarse = grid.coarser(COMPLETION_DIAMETER[energy.ndim])
    reach, bend = recipe.gap * coarse.diameter, recipe.bend * (2 * energy.ndim - 3)
    rule = Elastica(reach, recipe.gap_decay * reach, bend, recipe.orientations, coarse.spacing)
    continued = complete_contours(*coarse.strongest(energy, direction), rule, FAINTEST_SENDER)
    continued *= recipe.completion_weight
    return coarse.enlarge(continued)


def _picture(frame: Frame, grid: Grid, recipe: Recipe) -> Floats:
    """The grey values, with walls bright and faint ones lifted."""

    def lifted(grey: Floats) -> Floats:
        bright = 1 - grey if recipe.boundary == "dark-ridge" else grey
        return np.asarray((np.maximum(bright, 0) + 0.02) ** recipe.gamma)

    return by_slabs(lifted, grid.shrink(frame.grey()))


def _brightness(blurs: Blurs, lines: Floats, grid: Grid, recipe: Recipe) -> Floats:
    """What the cues of brightness add to the lines' energy."""
    cue = np.zeros(lines.shape, np.float32)
    if "ridge" in recipe.boundary:
        cue += LIFT
        if recipe.agreement_weight:
            cue += recipe.agreement_weight * agreeing_brightness(blurs, lines, grid)
        if recipe.brightness_weight:
            cue += recipe.brightness_weight * relative_brightness(blurs)
    return cue


def _seen(frame: Frame, grid: Grid, recipe: Recipe) -> tuple[Floats, Ints, Floats, Mask | None]:
    """The lines' energy and direction, the brightness to add, and the tissue."""
    picture, where = _picture(frame, grid, recipe), None if frame.valid is None else grid.any(frame.valid)
    bank, boundary = filter_bank(grid, recipe), recipe.boundary
    with step(0.05, 0.8, "Filtering"):
        response = boundary if boundary in ("step", "any") else "bright-ridge"
        lines, direction = orientation_energy(picture, bank, response, where, spots=False)
    blurs, tissue = Blurs.of(picture, grid), None
    if recipe.empty_width:
        tissue = find_tissue(picture, blurs, lines, where, grid, recipe.empty_width)
    lines = picture if boundary == "map" else normalise_contrast(lines, grid, recipe)
    del picture
    return lines, direction, _brightness(blurs, lines, grid, recipe), tissue


def find_contours(frame: Frame, recipe: Recipe) -> Edges:
    """Work at the resolution that the diameter needs, then return to the frame's."""
    grid = Grid.of(frame, recipe, WORKING_DIAMETER)
    with step(0, 0.65):
        lines, direction, brightness, tissue = _seen(frame, grid, recipe)
    lines, direction = with_walls(lines, direction, frame, grid, recipe)
    weight = recipe.line_weight if recipe.applies("line_weight") else 1

    def weighted(line: Floats) -> Floats:
        """Only a drawn wall exceeds 1.5, and it keeps its strength."""
        return np.asarray(line - (1 - weight) * np.minimum(line, 1.5))

    def with_completion(line: Floats, continued: Floats, bright: Floats) -> Floats:
        """A line that nothing continues counts for a little less, and a gap's darkness does not undo it."""
        either = 0.85 * np.maximum(line, continued) + 0.15 * np.minimum(line, continued)
        return np.asarray(np.maximum(weighted(either) + bright, weighted(continued)))

    energy = completed = by_slabs(lambda a, b: np.maximum(weighted(a) + b, 0), lines, brightness)
    if recipe.gap:
        with step(0.65, 1, "Completing contours"):
            completed = by_slabs(
                with_completion, lines, propagated(lines, direction, grid, recipe), brightness
            )
    energy, completed = grid.enlarge(energy), grid.enlarge(completed)
    foreground = with_valid(None if tissue is None else grid.repeat(tissue), frame)
    return Edges(frame, recipe, energy, grid.repeat(direction), completed, foreground)
