"""One border, kept or merged away, and why."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits.frame import EditedFrame, among
from napari_curvseg.engine.arrays import Ints, Mask
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import between, widened

Reason = Literal["level", "edit", "seed", "wall", "background"]

SEARCHED = 0.5  # diameters around a point
AS_NEAR = 0.1  # diameters; of the borders that are this little further than the nearest, the strongest counts
WALLED = 0.3  # the share of a border that a drawn wall must cover to be its reason


class Border(NamedTuple):
    """The `pixels` on both sides of a border, in a `window`.

    `seen` is its mean strength in the image and `completed` that after contour completion, from 0 to 1.
    The automatic result merges it at `level`. `reason` says what decided that it is `merged`, or kept.
    """

    window: Window
    pixels: Mask
    merged: bool
    seen: float
    completed: float
    level: float
    reason: Reason


def sides_near(frame: EditedFrame, pixel: Ints) -> Ints:
    """The two pieces beside the border that a click at a pixel means."""
    pieces, spacing = frame.pieces, np.array(frame.pieces.spacing)
    window = widened(
        between(pixel, pixel + 1), SEARCHED * frame.result.diameter / spacing + 1, pieces.graph.shape
    )
    image, found, distances = pieces.read(window), [], []
    for step in np.eye(image.ndim, dtype=int):
        here, there = image[between(0 * step, image.shape - step)], image[between(step, image.shape)]
        offsets = np.argwhere(here != there) + step / 2 + [part.start for part in window] - pixel
        found.append(np.stack([here[here != there], there[here != there]], 1))
        distances.append(np.linalg.norm(offsets * spacing, axis=1))
    pairs, distance = np.concatenate(found), np.concatenate(distances)
    if not len(pairs):
        raise CurvsegError("There is no border near this point; choose one closer to a cell.")
    near = np.flatnonzero(distance <= distance.min() + AS_NEAR * frame.result.diameter)
    kept = np.not_equal(*frame.ids[pairs[near]].T)
    levels = np.where(kept, 0, pieces.graph.hierarchy.joining_levels(pieces.node[pairs[near]]))
    return np.asarray(pairs[near[np.lexsort([distance[near], -levels, ~kept])[0]]])


def border_between(frame: EditedFrame, sides: Ints) -> Border:
    """The border between two pieces' cells or, in one cell, between the segments whose merge joined them."""
    pieces, result = frame.pieces, frame.result
    nodes, ids = pieces.node[sides], frame.ids[sides]
    merged = bool(ids[0] == ids[1])
    members = among(frame.ids, ids[ids > 0]) if ids.any() else sides
    window = widened(pieces.box(members), 1, pieces.graph.shape)
    image = pieces.read(window)
    first, second = (frame.ids[image] == number for number in ids)
    if merged:
        part = (
            _before_joining(frame, nodes)[pieces.node] if nodes[0] != nodes[1] else np.arange(len(frame.ids))
        )
        first, second = (first & (part[image] == part[side]) for side in sides)
    pixels = (first & ndi.binary_dilation(second)) | (second & ndi.binary_dilation(first))
    seen, completed = (
        float(ndi.maximum_filter(energy, 2)[pixels].clip(0, 1).sum() / max(pixels.sum(), 1))
        for energy in result.energy(frame.index, window)
    )
    walls = result.steering.drawn("walls", result.layout, frame.index, window)
    level = float(pieces.graph.hierarchy.joining_levels(nodes[None])[0])
    reason: Reason = "level"
    if frame.pinned[sides].any():
        reason = "edit"
    elif not ids.all():
        reason = "background"
    elif level == (0 if merged else np.inf) and pieces.seeds.any():
        reason = "seed"
    elif walls is not None and (pixels & ndi.binary_dilation(walls != 0)).sum() > WALLED * pixels.sum():
        reason = "wall"
    return Border(window, pixels, merged, seen, completed, min(level, 1), reason)


def _before_joining(frame: EditedFrame, nodes: Ints) -> Ints:
    """Each node's segment just before the merge that brings two nodes together."""
    hierarchy = frame.pieces.graph.hierarchy
    count = len(hierarchy.levels)
    by_step = replace(hierarchy, levels=np.arange(1, count + 1) / (count + 1))
    return by_step.table(min(float(by_step.joining_levels(nodes[None])[0]), 1) - 0.5 / (count + 1))
