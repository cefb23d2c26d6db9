"""Yu's edges: quadrature energy at each level of a pyramid, brought back to full size (section 2.1)."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import filter_bank, with_walls
from napari_curvseg.engine.edges.filters import BLOCK, MIXTURES, Bank, orientation_energy, quadrature_pairs
from napari_curvseg.engine.edges.planes import filter_grid, without_holes
from napari_curvseg.engine.edges.texture_areas import texture_areas
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import Window, blocks, parallel_map
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe.edges import PyramidParameters
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

OPPONENTS = 1.3 * np.array([[1, -1, 0], [0.5, 0.5, -1]], np.float32)  # red-green and yellow-blue
PERCENTILE = 99.5  # stands for a scale's maximum, which one hot pixel would set
GLOBAL = 1.5  # the weight of a scale's mean response beside its local mean, when contrast is evened out
LEAST_RESPONSE = 0.003  # responses fainter than this are not lifted to full strength
LEAST_MAXIMUM = 0.5  # a scale's edges are divided by at least this, so that a blank one stays faint
QUIET = 0.1  # the usual edges within an area of texture
MOSTLY = 0.75  # the least share of texture for its areas to count; in a scene, they hide more than they find
SHARP = 3  # scales; coarser ones place an edge too vaguely to say how strong a border is


def pyramid(picture: Floats, scales: int) -> list[Floats]:
    """Proposition 1: halving is free of aliasing after a blur by σ = 2."""
    levels = [picture]
    while len(levels) < scales:
        levels.append(shrink(blur(levels[-1], 2), [2, 2]))
    return levels


def quadrature_energy(picture: Floats, bank: Bank, boundary: str) -> Floats:
    """Eq. 1 for "any" boundary, as the mean over the orientations. Other kinds take only their own part."""
    if boundary == "map":
        return np.maximum(picture, 0) ** 2
    energy, (ridge, odd_only, both) = np.zeros(picture.shape, np.float32), MIXTURES[boundary]

    def fill(window: Window) -> None:
        for even, odd in quadrature_pairs(picture, window, bank, even=not odd_only, odd=not ridge):
            energy[window] += np.maximum(ridge * even, 0) ** 2 if ridge else odd**2 + both * even**2

    parallel_map(fill, blocks(picture.shape, [BLOCK[2]] * 2))
    return energy / bank.orientations


def pyramid_edges(frame: Frame, diameter: float, parameters: PyramidParameters) -> Edges:
    """Each scale's edges as the root of its energy, with the strongest near 1."""
    grid, channels = filter_grid(frame, diameter, parameters.width), [frame.grey()]
    if frame.rgb and parameters.boundary in ("step", "any"):
        channels += list(np.moveaxis(frame.colour() @ OPPONENTS.T, -1, 0))
    pyramids = [
        pyramid(grid.shrink(without_holes(channel, frame)), parameters.scales) for channel in channels
    ]
    bank, window = filter_bank(grid, parameters), parameters.contrast_window * grid.diameter
    with step(0, 0.2, "Filtering"):
        energy, direction = orientation_energy(pyramids[0][0], bank)
        drawn, direction = with_walls(0 * energy, direction, frame, grid, parameters)
        textures = (
            texture_areas(frame, diameter, MOSTLY)
            if parameters.texture_areas and parameters.boundary != "map"
            else None
        )

    def edges_at(scale: int) -> Floats:
        level = np.sqrt(np.sum([quadrature_energy(p[scale], bank, parameters.boundary) for p in pyramids], 0))
        level /= (blur(level, window) if window else 0) + GLOBAL * level.mean() + LEAST_RESPONSE
        edges = enlarge(level, [factor * 2**scale for factor in grid.factors], frame.shape)
        seen = edges if frame.valid is None or not frame.valid.any() else edges[frame.valid]
        edges /= max(float(np.percentile(seen, PERCENTILE)), LEAST_MAXIMUM)
        edges = textures.applied(edges, QUIET) if textures else edges
        return np.asarray(np.maximum(edges, grid.enlarge(drawn)))

    with step(0.2, 1, "Filtering"):
        scales = each(edges_at, range(parameters.scales))
    energy = np.mean(scales[:SHARP], 0)
    return Edges(frame, energy, grid.repeat(direction), energy, frame.valid, tuple(scales))
