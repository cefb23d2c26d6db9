"""Leung and Malik's affinity from contour, intensity and colour (eqs. 2, 3, 5 and 6, and section 4.2)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from napari_curvseg.engine.affinity import Affinity, symmetric_matrix
from napari_curvseg.engine.affinity.intervening import crossings, neighbourhood, sum_links
from napari_curvseg.engine.affinity.nodes import WEAKEST, basins, fragment_floors, summed_affinity
from napari_curvseg.engine.affinity.pairs import shifted
from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.cut.split import best_split, normalized_cut
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.edges.planes import without_holes
from napari_curvseg.engine.parallel import Window, parallel_map
from napari_curvseg.engine.progress import report, step
from napari_curvseg.engine.recipe.links import CueParameters
from napari_curvseg.engine.smoothing import blur

CUES = ("contour", "intensity", "colour")
STEP = 0.15  # the largest change in the logarithm of a cue's weight, in one step of the descent
DELTA = 0.02  # the relative change of a weight in the difference quotient
RELIEF = 2  # how much a change of colour counts beside the energy, in placing the fragments' borders
TRIAL_REACH = 0.6  # of the radius: the length of the links on which the weights are estimated

Cues = Callable[[Window, Ints], Floats]
"""The dissimilarity by each cue, from a window's pixels to those at an offset."""


def contour_dissimilarity(
    energy: Floats, floor: Floats, fragments: Ints, halo: Sequence[int], offset: Ints
) -> Floats:
    """Eqs. 2, 3 and 5: the strongest intervening contour, less the ends' energy interpolated at its place.

    The energy counts where the line passes from one fragment to another, and the ends have their `floor`.
    """
    count = int(abs(offset).max())
    near, far = shifted(floor, halo, 0 * offset), shifted(floor, halo, offset)
    strongest, place = np.zeros((2, *near.shape), np.float32)
    for index, between in enumerate(crossings(energy, fragments, halo, offset)):
        np.maximum(place, (between > strongest) * np.float32((index + 0.5) / count), out=place)
        np.maximum(strongest, between, out=strongest)
    return np.asarray(np.maximum(strongest - near - place * (far - near), 0))


def chroma(colour: Floats) -> tuple[Floats, Floats]:
    """Places in the plane whose angle is hue and whose radius is saturation, blurred against noise."""
    red, green, blue = np.moveaxis(colour, -1, 0)
    return blur(red - (green + blue) / 2, 1), blur((green - blue) * 0.75**0.5, 1)


def colour_dissimilarity(hue: Floats, saturation: Floats, halo: Sequence[int], offset: Ints) -> Floats:
    """|ΔH| + |ΔS|, with the hues' angle taken the short way round, at the lesser saturation."""
    turn = abs(shifted(hue, halo, offset) - shifted(hue, halo, 0 * offset))
    near, far = shifted(saturation, halo, 0 * offset), shifted(saturation, halo, offset)
    return np.asarray(np.minimum(turn, 2 * np.pi - turn) * np.minimum(near, far) + abs(near - far))


def similarity(dissimilarities: Floats, weights: Floats) -> Floats:
    """Eq. 6."""
    exponent = np.einsum("i,i...", -weights.astype(np.float32), dissimilarities)
    return np.asarray(np.exp(np.maximum(exponent, np.float32(np.log(WEAKEST)))))


def estimate_weights(graph: Callable[[Floats], sparse.csr_array], weights: Floats, steps: int) -> Floats:
    """Section 4.2: descend on the value of the first cut, with the weights' sum held fixed.

    Each solve starts from the last. A step that does not lower the value ends the descent.
    """
    split = best_split(graph(weights))
    for index in range(steps):
        if split is None or not split.value:
            break
        nudged = [weights * (1 + DELTA * row) for row in np.eye(len(weights))]
        values = np.array([normalized_cut(graph(other), split.side) for other in nudged])
        slope = (values - split.value) / np.maximum(weights, 1e-12)
        slope = (slope - slope @ weights / weights.sum()) * (weights > 0)
        moved = weights * np.exp(-STEP * slope / (abs(slope).max() or 1))
        moved *= weights.sum() / moved.sum()
        better = best_split(graph(moved), start=split.vector)
        if better is None or better.value >= split.value:
            break
        weights, split = moved, better
        report((index + 1) / steps)
    return weights


def _estimate(cues: Cues, fragments: Ints, weights: Floats, parameters: CueParameters) -> Floats:
    """Estimate the weights on four of each pixel's links, whose dissimilarities are kept."""
    reach, whole = (
        round(TRIAL_REACH * parameters.radius),
        tuple(slice(0, length) for length in fragments.shape),
    )
    offsets = reach * neighbourhood(1.5, 2)
    kept = parallel_map(lambda offset: cues(whole, offset), offsets)

    def graph(trial: Floats) -> sparse.csr_array:
        def links(window: Window) -> Iterator[tuple[Ints, Floats]]:
            return ((o, similarity(d[:, *window], trial)) for o, d in zip(offsets, kept, strict=True))

        with step(0, 0):
            pairs, sums = sum_links(fragments, links, reach)
        return symmetric_matrix(pairs - 1, sums[:, 0], fragments.max())

    return estimate_weights(graph, weights, parameters.estimation_steps)


def cue_affinity(edges: Edges, diameter: float, parameters: CueParameters, seeds: Ints | None) -> Affinity:
    """Link the pixels within the radius, with the cues weighed for this frame."""
    frame, halo = edges.frame, [int(parameters.radius + 0.5)] * 2
    with step(0, 0.1, "Finding fragments"):
        grey, relief = frame.grey(), edges.completed
        colour: Sequence[Floats] = ()
        if frame.rgb:
            x, y = chroma(without_holes(frame.colour(), frame))
            colour = np.arctan2(y, x), np.sqrt(x * x + y * y)
            slopes = [np.gradient(np.pad(part, 1, "edge")) for part in (x, y)]
            relief = relief + RELIEF * np.sqrt(np.square(slopes).sum((0, 1)))[1:-1, 1:-1]
        fragments = basins(relief, edges, diameter, parameters, seeds)
    floor = parameters.end_weight * fragment_floors(edges.completed, fragments)[fragments]
    planes: list[Array] = [
        np.pad(a, halo[0], "symmetric") for a in (edges.completed, floor, fragments, grey, *colour)
    ]

    def cues(window: Window, offset: Ints) -> Floats:
        around = tuple(slice(part.start, part.stop + 2 * halo[0]) for part in window)
        energy, floor, pieces, grey, *colour = (plane[around] for plane in planes)
        found = [contour_dissimilarity(energy, floor, pieces, halo, offset)]
        found.append(abs(shifted(grey, halo, offset) - shifted(grey, halo, 0 * offset)))
        if colour:
            found.append(colour_dissimilarity(colour[0], colour[1], halo, offset))
        return np.stack(found)

    weights = np.array(
        [parameters.contour_weight, parameters.intensity_weight, parameters.colour_weight][: 2 + frame.rgb]
    )
    if parameters.estimation_steps and np.count_nonzero(weights) > 1:
        with step(0.1, 0.5, "Weighing the cues"):
            weights = _estimate(cues, fragments, weights, parameters)
    offsets = neighbourhood(parameters.radius, 2)

    def links(window: Window) -> Iterator[tuple[Ints, Floats]]:
        return ((offset, similarity(cues(window, offset), weights)) for offset in offsets)

    with step(0.5, 1, "Summing affinities"):
        affinity = summed_affinity(edges, parameters, seeds, fragments, links, halo[0], 2 * len(offsets))
    return replace(affinity, cue_weights=dict(zip(CUES, [*weights.tolist(), 0.0], strict=False)))
