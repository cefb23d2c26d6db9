"""Contour completion by the elastica rule (Leung and Malik, section 3.2), in n dimensions.

The paper takes a maximum over pairs of sites. With the geometric mean of the two energies, that splits
into one maximum for each side of the pixel, and only the crests of the contours need to send.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.edges.filters import normals
from napari_curvseg.engine.parallel import Window, blocks, core, flat_strides, padded, parallel_map

NEGLIGIBLE = 0.15  # a site is not heard where eq. 4 falls below this
BLOCK = {2: 288, 3: 104}


class Elastica(NamedTuple):
    """How far a contour is continued, and the paper's σ_R and σ_β. Lengths are in pixels along X."""

    reach: float
    sigma_r: float
    sigma_beta: float
    orientations: int
    spacing: Spacing


def continuation(chord: Floats, normal: Floats, heading: Floats, rule: Elastica) -> Floats:
    """Eq. 4: how well a contour with this normal continues along each chord, to arrive on `heading`.

    The angles β are vectors at right angles to the chord, which serves sheets as well as curves.
    """
    distance = np.linalg.norm(chord, axis=1)
    along = chord / distance[:, None]

    def turn(tangent: Floats) -> Floats:
        cosine = np.sum(tangent * along, 1, keepdims=True)
        aside = tangent - cosine * along
        sine = np.linalg.norm(aside, axis=1, keepdims=True)
        return np.asarray((aside + 1e-12 * normal) * np.arctan2(sine + 1e-12, cosine) / (sine + 1e-12))

    leaving, arriving = turn(along - np.outer(along @ normal, normal)), -turn(heading[None])
    bending = np.sum(leaving**2 + arriving**2 - leaving * arriving, 1)
    return np.asarray(np.exp(-distance / rule.sigma_r - bending / rule.sigma_beta))


@lru_cache(8)
def _stencils(rule: Elastica) -> tuple[Ints, Ints, Floats]:
    """For each heading and sending orientation: where its run starts, then all offsets and weights."""
    halo = np.array([int(rule.reach / step) for step in rule.spacing])
    offsets = np.argwhere(np.ones(2 * halo + 1)) - halo
    distance = np.linalg.norm(offsets * rule.spacing, axis=1)
    near = (distance > 0) & (distance <= rule.reach)
    offsets, distance = offsets[near], distance[near]
    senders = normals(len(halo), rule.orientations)
    headings = senders[:, ::-1] * [1, -1] if len(halo) == 2 else senders
    widest = min(np.sqrt(-np.log(NEGLIGIBLE) * rule.sigma_beta / 0.75), np.pi / 2)
    runs = []
    for heading in headings:
        cone = offsets[(offsets * rule.spacing) @ heading > np.cos(widest) * distance]
        for normal in senders:
            weights = continuation(cone * rule.spacing, normal, heading, rule)
            runs.append((cone[weights > NEGLIGIBLE], weights[weights > NEGLIGIBLE].astype(np.float32)))
    starts = np.cumsum([0] + [len(weights) for _, weights in runs])
    return starts, np.concatenate([run[0] for run in runs]), np.concatenate([run[1] for run in runs])


@kernel
def _crests(energy: Floats, orientation: Ints, across: Ints, least: float, sites: Ints) -> int:
    count = 0
    for p in range(len(energy)):
        if energy[p] > least:
            step = across[orientation[p]]
            if step <= p < len(energy) - step and energy[p - step] <= energy[p] >= energy[p + step]:
                sites[count] = p
                count += 1
    return count


def crests(energy: Floats, orientation: Ints, rule: Elastica, least: float) -> Ints:
    """Flat indices of the pixels above `least` that are maxima across their contour."""
    across = normals(energy.ndim, rule.orientations) * rule.spacing
    steps = np.rint(across / np.linalg.norm(across, axis=1, keepdims=True)).astype(np.int64)
    sites = np.empty(energy.size, np.int64)
    flat = abs(steps @ flat_strides(energy.shape))
    return sites[: _crests(energy.ravel(), orientation.ravel(), flat, float(least), sites)]


@kernel
def _send(
    sites: Ints,
    energy: Floats,
    orientation: Ints,
    starts: Ints,
    offsets: Ints,
    weights: Floats,
    heard: Floats,
) -> None:
    margin = (len(heard) - len(energy)) // 2
    for p in sites:
        root, origin = np.sqrt(energy[p]), p + margin
        for k in range(np.uint64(starts[orientation[p]]), np.uint64(starts[orientation[p] + 1])):
            q = np.uint64(origin + offsets[k])  # unsigned, to spare the check for a negative index
            heard[q] = max(heard[q], root * weights[k])


def complete_contours(energy: Floats, orientation: Ints, rule: Elastica, least: float) -> Floats:
    """The propagated energy: at each pixel, the best contour through it between two crests above `least`."""
    starts, offsets, weights = _stencils(rule)
    halo = [int(rule.reach / step) + 1 for step in rule.spacing]
    count = len(normals(energy.ndim, rule.orientations))
    propagated = np.zeros(energy.shape, np.float32)

    def fill(window: Window) -> None:
        block, indices = (padded(array, window, halo, "constant") for array in (energy, orientation))
        sites, inside = crests(block, indices, rule, least), core(window, halo)
        flat, margin = offsets @ flat_strides(block.shape), int(halo @ flat_strides(block.shape))
        best = np.zeros(block.size, np.float32)
        for heading in range(count if len(sites) else 0):
            sides = np.zeros((2, block.size + 2 * margin), np.float32)
            for side, sent in zip(sides, (flat, -flat), strict=True):  # what wraps round stays in the halo
                _send(sites, block.ravel(), indices.ravel(), starts[heading * count :], sent, weights, side)
            np.maximum(best, sides[0, margin:-margin] * sides[1, margin:-margin], out=best)
        propagated[window] = best.reshape(block.shape)[inside]

    parallel_map(fill, blocks(energy.shape, [max(BLOCK[energy.ndim], 4 * margin) for margin in halo]))
    return propagated
