"""Contours of even contrast: filter, normalise, complete the gaps, and add what brightness says."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints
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
FAINTEST_SENDER = 0.62  # contours below this energy are not continued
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


def _either(seen: Floats, continued: Floats) -> Floats:
    """Mostly the greater; a contour that nothing continues counts for a little less."""
    return np.asarray(0.85 * np.maximum(seen, continued) + 0.15 * np.minimum(seen, continued))


def _picture(frame: Frame, grid: Grid, recipe: Recipe) -> Floats:
    """The grey values, with walls bright and faint ones lifted."""

    def lifted(grey: Floats) -> Floats:
        bright = 1 - grey if recipe.boundary == "dark-ridge" else grey
        return np.asarray((np.maximum(bright, 0) + 0.02) ** recipe.gamma)

    return by_slabs(lifted, grid.shrink(frame.grey()))


def _with_brightness(
    energy: Floats, completed: Floats, blurs: Blurs, grid: Grid, recipe: Recipe
) -> tuple[Floats, Floats]:
    """Add the cues of brightness to the energy before and after completion. Drawn walls keep their weight."""
    cue = np.full(energy.shape, LIFT, np.float32)
    if recipe.agreement_weight:
        cue += recipe.agreement_weight * agreeing_brightness(blurs, completed, grid)
    if recipe.brightness_weight:
        cue += recipe.brightness_weight * relative_brightness(blurs)

    def total(lines: Floats, brightness: Floats) -> Floats:
        seen = np.minimum(lines, 1.1)
        return np.asarray(np.maximum(recipe.line_weight * seen + (lines - seen) + brightness, 0))

    return by_slabs(total, energy, cue), by_slabs(total, completed, cue)


def find_contours(frame: Frame, recipe: Recipe) -> Edges:
    """Work at the resolution that the diameter needs, then return to the frame's."""
    grid = Grid.over(
        frame.shape, recipe.diameter_in_pixels(frame.pixel_size), frame.spacing, WORKING_DIAMETER
    )
    picture, where = _picture(frame, grid, recipe), None if frame.valid is None else grid.any(frame.valid)
    boundary = recipe.boundary if recipe.boundary in ("step", "any") else "bright-ridge"
    with step(0.05, 0.5, "Filtering"):
        lines, direction = orientation_energy(
            picture, filter_bank(grid, recipe), boundary, where, spots=False
        )
    energy = picture if recipe.boundary == "map" else normalise_contrast(lines, grid, recipe)
    blurs = Blurs.of(picture, grid)
    tissue = (
        find_tissue(picture, blurs, lines, where, grid, recipe.empty_width) if recipe.empty_width else None
    )
    del picture, lines
    energy, direction = with_walls(energy, direction, frame, grid, recipe)
    with step(0.6, 0.85, "Completing contours"):
        completed = (
            by_slabs(_either, energy, propagated(energy, direction, grid, recipe)) if recipe.gap else energy
        )
    if "ridge" in recipe.boundary:
        energy, completed = _with_brightness(energy, completed, blurs, grid, recipe)
    foreground = with_valid(None if tissue is None else grid.repeat(tissue), frame)
    return Edges(
        frame, recipe, grid.enlarge(energy), grid.repeat(direction), grid.enlarge(completed), foreground
    )
