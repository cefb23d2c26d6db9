"""Yu's edges: quadrature energy at each level of a pyramid, brought back to full size (section 2.1)."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.filters import Bank, orientation_energy, quadrature_pairs
from napari_curvseg.engine.edges.planes import filter_bank, with_walls, without_holes
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import Window, blocks, parallel_map
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

PERCENTILE = 99.5  # of each scale's energy stands for its maximum, which one hot pixel would set
FAINTEST = 0.01  # a scale whose strongest edges are fainter is not lifted to full strength
COLOUR = 1.0
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


def pyramid(picture: Floats, scales: int) -> list[Floats]:
    """Proposition 1: halving is free of aliasing after a blur by σ = 2."""
    levels = [picture]
    while len(levels) < scales:
        levels.append(shrink(blur(levels[-1], 2), [2, 2]))
    return levels


def quadrature_energy(picture: Floats, bank: Bank) -> Floats:
    """Eq. 1, as the mean over the orientations."""
    energy = np.zeros(picture.shape, np.float32)

    def fill(window: Window) -> None:
        for even, odd in quadrature_pairs(picture, window, bank):
            energy[window] += (even * even + odd * odd) / bank.orientations

    parallel_map(fill, blocks(picture.shape, [288, 288]))
    return energy


def pyramid_edges(frame: Frame, recipe: Recipe) -> Edges:
    """Each scale's edges as the root of its energy, with the strongest near 1. The finest is the energy."""
    bank, factor = filter_bank(frame, recipe)
    channels = [frame.grey()]
    if frame.rgb and COLOUR:
        channels += list(COLOUR * np.moveaxis(frame.colour() @ OPPONENTS[1:].T, -1, 0))
    pyramids = [pyramid(shrink(without_holes(c, frame), [factor] * 2), recipe.scales) for c in channels]

    def edges_at(scale: int) -> Floats:
        energy = np.sqrt(np.sum([quadrature_energy(levels[scale], bank) for levels in pyramids], 0))
        energy = enlarge(energy, [factor * 2**scale] * 2, frame.shape)
        seen = energy if frame.valid is None or not frame.valid.any() else energy[frame.valid]
        return with_walls(energy / max(float(np.percentile(seen, PERCENTILE)), FAINTEST), frame)

    with step(0, 0.8, "Filtering"):
        scales = each(edges_at, range(recipe.scales))
    with step(0.8, 1, "Filtering"):
        direction = orientation_energy(pyramids[0][0], bank)[1]
    direction = direction[np.ix_(*[np.arange(length) // factor for length in frame.shape])]
    return Edges(frame, recipe, scales[0], direction, scales[0], frame.valid, tuple(scales))
