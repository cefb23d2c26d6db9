"""Contours and foreground from the network, with their gaps completed."""

import numpy as np
from scipy import ndimage as ndi
from skimage.morphology import remove_small_objects

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import DRAWN, propagated
from napari_curvseg.engine.edges.filters import normals
from napari_curvseg.engine.edges.grid import Grid, with_valid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.network.maps import Shown, Working, network_maps
from napari_curvseg.engine.network.runtime import network
from napari_curvseg.engine.parallel import by_slabs, flat_strides, in_background, kernel, parallel_map, spans
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import NetworkParameters
from napari_curvseg.engine.smoothing import blur

SHALLOW, SHALLOWNESS_WEIGHT = 0.6, 0.9  # depth below the first adds to the energy, times the second
SPECK = 0.28  # diameters; foreground of less than the square (or cube) of this is no cell
CERTAIN = 0.3  # of the threshold; a lower chance of foreground is certain background
UNORIENTED = 0.1  # a fainter contour is given no direction


@kernel
def _steepest_bend(values: Floats, strides: Ints, products: Floats, start: int, direction: Ints) -> None:
    """The normal along which the values curve down most. `products[k]` is normal k times itself."""
    ndim, margin = len(strides), 2 * strides[0]
    hessian = np.empty(ndim * ndim, np.float32)
    for p in range(max(start, margin), min(start + len(direction), len(values) - margin)):
        if values[p] > UNORIENTED:
            for i in range(ndim):
                for j in range(ndim):
                    along, across = strides[i] + strides[j], strides[i] - strides[j]
                    hessian[i * ndim + j] = values[p + along] + values[p - along]
                    hessian[i * ndim + j] -= values[p + across] + values[p - across]
            least = np.float32(np.inf)
            for k in range(len(products)):
                bend = np.float32(0)
                for i in range(len(hessian)):
                    bend += products[k, i] * hessian[i]
                if bend < least:
                    least, direction[p - start] = bend, k


def ridge_direction(ridges: Floats, spacing: tuple[float, ...], orientations: int) -> Ints:
    """The index of each ridge's normal, among the filters' normals."""
    steps = normals(ridges.ndim, orientations) / spacing
    products = (steps[:, :, None] * steps[:, None]).reshape(len(steps), -1).astype(np.float32)
    values, strides, found = ridges.ravel(), flat_strides(ridges.shape), np.zeros(ridges.size, np.uint8)
    with step(0, 0):
        parallel_map(
            lambda p: _steepest_bend(values, strides, products, p.start, found[p]), spans(found.size)
        )
    return found.reshape(ridges.shape)


def _tidied(foreground: Floats, working: Working, parameters: NetworkParameters) -> Floats:
    """The foreground without specks, and without holes that are small or nowhere certain."""
    threshold, ndim = parameters.foreground_threshold, foreground.ndim
    cell = working.diameter**ndim / np.prod(working.spacing)
    if parameters.least_background:
        holes = ndi.label(foreground <= threshold)[0]
        certain = np.bincount(holes[foreground <= CERTAIN * threshold], minlength=holes.max() + 1)
        filled = certain < parameters.least_background**ndim * cell
        filled[0] = False
        foreground = np.where(filled[holes], np.float32(1), foreground)
    inside = foreground > threshold
    kept = inside if inside.all() else remove_small_objects(inside, max_size=int(SPECK**ndim * cell))
    return np.asarray(np.where(kept == inside, foreground, np.float32(0)))


def find_network_contours(frame: Frame, diameter: float, parameters: NetworkParameters) -> Edges:
    """The energy is the chance of a boundary, raised where a pixel lies shallow in its cell."""
    working = Working.of(frame, diameter, parameters.network_scales)
    grid, threshold = working.grid, parameters.foreground_threshold
    with step(0, 0.8):
        trained = network(parameters.weights, KINDS.index(parameters.network_kind), parameters.taught)
        boundary, depth, foreground = network_maps(trained, Shown.of(frame).onto(grid), working)
    ridges = boundary
    if frame.walls is not None:
        drawn = blur((grid.onto(frame.walls.astype(np.float32)) > 0.1).astype(np.float32), 1)
        ridges = np.maximum(boundary, DRAWN * drawn)
    direction = ridge_direction(ridges, working.spacing, parameters.orientations)
    seen = by_slabs(lambda b, d: b + SHALLOWNESS_WEIGHT * np.maximum(SHALLOW - d, 0), boundary, depth)

    def on_frame(energy: Floats) -> Floats:
        return (
            grid.back(energy)
            if frame.walls is None
            else np.maximum(grid.back(energy), DRAWN * frame.walls, dtype="f4")
        )

    energy = completed = on_frame(seen)
    if parameters.gap:
        with step(0.8, 1, "Completing contours"):
            own = Grid(ridges.shape, (1,) * ridges.ndim, working.diameter, working.spacing)
            continued = propagated(ridges, direction, own, parameters)
            completed = on_frame(
                by_slabs(lambda s, b, c: s + np.maximum(c - b, 0), seen, boundary, continued)
            )
    inside = None
    if threshold and foreground.min() <= threshold:
        tidied = in_background(_tidied, foreground, working, parameters)
        inside = None if tidied.min() > threshold else grid.back(tidied) > threshold
    maps = {"network contours": lambda: grid.back(boundary), "foreground": lambda: grid.back(foreground)}
    return Edges(frame, energy, grid.nearest(direction), completed, with_valid(inside, frame), evidence=maps)
