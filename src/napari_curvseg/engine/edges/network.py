"""Contours and foreground from the network, with their gaps completed."""

from dataclasses import replace

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.contours import DRAWN, find_contours, propagated
from napari_curvseg.engine.edges.filters import normals
from napari_curvseg.engine.edges.grid import Grid, with_valid
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.network.maps import Working, network_maps
from napari_curvseg.engine.network.runtime import network
from napari_curvseg.engine.parallel import by_slabs, flat_strides, in_background, quietly, spans
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import MixedParameters, NetworkParameters
from napari_curvseg.engine.smoothing import blur

SHALLOW, SHALLOWNESS_WEIGHT = 0.6, 0.9  # depth below the first adds to the energy, times the second
SPECK = 0.22  # diameters; certain foreground of less than the square (or cube) of this is no cell
CERTAIN = 0.3  # of the way from a sure answer to the threshold; nearer to that answer, a pixel is certain
COMPLETION_DIAMETER = 10  # pixels; the network has closed the narrow gaps itself
RUN = 512  # pixels that are worked on together, within the fastest cache


@kernel
def _steepest_bend(values: Floats, strides: Ints, products: Floats, start: int, direction: Ints) -> None:
    """The normal along which the values curve down most. `products` weigh the Hessian for each normal."""
    hessian = np.empty((len(products), RUN), np.float32)
    bend, least = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    last = min(start + len(direction), len(values) - 2 * strides[0])
    for first in range(max(start, 2 * strides[0]), last, RUN):
        count, row, best = min(RUN, last - first), 0, direction[first - start :]
        for i in range(len(strides)):
            for j in range(i + 1):
                along, across = strides[i] + strides[j], strides[i] - strides[j]
                a, b = values[first + along :], values[first - along :]
                c, d = values[first + across :], values[first - across :]
                for p in range(count):
                    hessian[row, p] = a[p] + b[p] - c[p] - d[p]
                row += 1
        least[:] = np.inf
        for k in range(products.shape[1]):
            bend[:] = 0
            for row in range(len(products)):
                weight = products[row, k]
                for p in range(count):
                    bend[p] += weight * hessian[row, p]
            for p in range(count):
                best[p] = np.uint8(k) if bend[p] < least[p] else best[p]
                least[p] = min(bend[p], least[p])


def ridge_direction(ridges: Floats, spacing: tuple[float, ...], orientations: int) -> Ints:
    """The index of each ridge's normal, among the filters' normals."""
    steps = (normals(ridges.ndim, orientations) / spacing).T
    products = steps[:, None] * steps * (2 - np.eye(ridges.ndim))[..., None]
    products = products[np.tril_indices(ridges.ndim)].astype(np.float32, "C")
    values, strides, found = ridges.ravel(), flat_strides(ridges.shape), np.zeros(ridges.size, np.uint8)
    quietly(lambda p: _steepest_bend(values, strides, products, p.start, found[p]), spans(found.size))
    return found.reshape(ridges.shape)


@kernel
def _overrule(values: Floats, pieces: Ints, core: Mask, support: Ints, least: float, answer: float) -> None:
    for p in range(len(pieces)):
        if core[p]:
            support[pieces[p]] += 1
    for p in range(len(pieces)):
        if pieces[p] and support[pieces[p]] < least:
            values[p] = answer


def _without(values: Floats, area: Mask, core: Mask, least: float, answer: float) -> None:
    """Overrule the connected pieces of an area that hold fewer than so many pixels of a core."""
    if np.count_nonzero(core) < least:
        values[area] = answer
    else:
        pieces, count = ndi.label(area)
        _overrule(values.ravel(), pieces.ravel(), core.ravel(), np.zeros(count + 1, np.int64), least, answer)


def _tidied(foreground: Floats, working: Working, parameters: NetworkParameters) -> Floats:
    """The foreground without the holes and the islands that are small or nowhere certain.

    Holes are judged in each plane, since those of a volume often open at its dim end.
    """
    threshold, ndim, tidied = parameters.foreground_threshold, foreground.ndim, foreground.copy()
    cell = working.diameter**ndim / np.prod(working.spacing)
    planes = tidied.reshape(-1, *tidied.shape[-2:])
    if least := min((parameters.least_background * working.diameter) ** 2, planes[0].size / 4):
        for plane in planes:
            _without(plane, plane <= threshold, plane <= CERTAIN * threshold, float(least), 1.0)
    if not (inside := tidied > threshold).all():
        _without(tidied, inside, tidied > 1 - CERTAIN * (1 - threshold), float(SPECK**ndim * cell), 0.0)
    return tidied


def find_network_contours(frame: Frame, diameter: float, parameters: NetworkParameters) -> Edges:
    """The energy is the chance of a boundary, raised where a pixel lies shallow in its cell."""
    working = Working.of(frame, diameter, parameters.network_scales)
    grid, threshold = working.grid, parameters.foreground_threshold
    with step(0, 0.8):
        trained = network(parameters.weights, KINDS.index(parameters.network_kind), parameters.taught)
        boundary, depth, foreground = network_maps(trained, frame, working)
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
            continued = propagated(ridges, direction, own, parameters, COMPLETION_DIAMETER)
            completed = on_frame(np.maximum(seen, continued, out=continued))
    inside = None
    if threshold and foreground.min() <= threshold:
        tidied = in_background(_tidied, foreground, working, parameters)
        inside = None if tidied.min() > threshold else grid.back(tidied) > threshold
    maps = {"network contours": lambda: grid.back(boundary), "foreground": lambda: grid.back(foreground)}
    return Edges(frame, energy, grid.nearest(direction), completed, with_valid(inside, frame), evidence=maps)


def find_mixed_contours(frame: Frame, diameter: float, parameters: MixedParameters) -> Edges:
    """A mean of the network's energy and the oriented filters', within the network's foreground."""
    with step(0, 0.5):
        learned = find_network_contours(frame, diameter, parameters)
    with step(0.5, 1):
        filtered = find_contours(frame, diameter, parameters)

    def mixed(first: Floats, second: Floats) -> Floats:
        return by_slabs(lambda a, b: a + parameters.filter_share * (b - a), first, second)

    energy, completed = mixed(learned.energy, filtered.energy), mixed(learned.completed, filtered.completed)
    return replace(learned, energy=energy, completed=completed)
