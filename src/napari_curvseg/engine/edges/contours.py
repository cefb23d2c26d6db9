"""Contours at one scale: filter, even out the contrast, and complete the gaps."""

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.completion import Elastica, complete_contours
from napari_curvseg.engine.edges.filters import Bank, orientation_energy
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

WORKING_DIAMETER = 20  # an axis is halved while objects stay at least this many pixels wide
CONTRAST_FLOOR = 0.008  # of the intensity range; fainter contours are not lifted to full strength
DRAWN = 3  # the energy of a wall that the user drew
FAINTEST_SENDER = 0.5  # contours below this energy are not continued


def working_factors(diameter: float, spacing: Spacing) -> list[int]:
    """The power of two by which each axis is shrunk for filtering."""
    return [2 ** max(int(np.log2(diameter / step / WORKING_DIAMETER)), 0) for step in spacing]


def normalise_contrast(energy: Floats, window: float, spacing: Spacing) -> Floats:
    """Divide the energy by its local root mean square, and let it saturate at 1."""
    local = np.sqrt(blur(energy * energy, window, spacing)) if window else np.float32(0.1)
    return np.asarray(np.minimum(energy / (1.5 * (local + CONTRAST_FLOOR)), 1))


def _repeat(array: Ints, factors: list[int], shape: tuple[int, ...]) -> Ints:
    for axis, factor in enumerate(factors):
        array = array.repeat(factor, axis) if factor > 1 else array
    return array[tuple(map(slice, shape))]


def find_contours(frame: Frame, recipe: Recipe) -> Edges:
    """Filter and complete at the resolution that the diameter needs, then return to the frame's."""
    diameter = recipe.diameter_in_pixels(frame.pixel_size)
    factors = working_factors(diameter, frame.spacing)
    spacing = tuple(step * factor / factors[-1] for step, factor in zip(frame.spacing, factors, strict=True))
    diameter /= factors[-1]
    grey = shrink(frame.grey(), factors)
    where = None if frame.valid is None else shrink(frame.valid.astype(np.float32), factors) > 0
    bank = Bank(recipe.width * diameter, recipe.elongation, recipe.orientations, spacing)
    with step(0.05, 0.6, "Filtering"):
        if recipe.boundary == "map":
            energy, direction = grey.clip(0, 1), orientation_energy(grey, bank, "bright-ridge", where)[1]
        else:
            energy, direction = orientation_energy(grey, bank, recipe.boundary, where)
            energy = normalise_contrast(energy, recipe.contrast_window * diameter, spacing)
    if frame.walls is not None:
        drawn = (shrink(frame.walls.astype(np.float32), factors) > 0).astype(np.float32)
        line, heading = orientation_energy(drawn, bank, "bright-ridge", drawn > 0)
        energy = np.maximum(energy, drawn * (DRAWN + line))
        direction = np.where(drawn, heading, direction)
    completed = energy
    if recipe.gap:
        reach, bend = recipe.gap * diameter, recipe.bend * (2 * grey.ndim - 3)
        rule = Elastica(reach, recipe.gap_decay * reach, bend, recipe.orientations, spacing)
        with step(0.6, 0.95, "Completing contours"):
            propagated = recipe.completion_weight * complete_contours(
                energy, direction, rule, FAINTEST_SENDER
            )
        completed = 0.75 * np.maximum(energy, propagated) + 0.25 * np.minimum(energy, propagated)
    energy, completed = (enlarge(array, factors, frame.shape) for array in (energy, completed))
    return Edges(frame, recipe, energy, _repeat(direction, factors, frame.shape), completed, frame.valid)
