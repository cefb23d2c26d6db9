"""The borders, kept or merged away, that are most likely to be wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits.sheet import Sheet
from napari_curvseg.edits.windows import Point, corner
from napari_curvseg.engine.affinity.pairs import sum_pairs
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.cut.hierarchy import NO_FILTERS


@dataclass(frozen=True)
class Doubt:
    """A border to check, at `position`, with one of `points` on each side.

    If `merged`, it was merged away and both `ids` are the same. The two sides together are `width` pixels
    across. A higher `score` is more doubtful.
    """

    position: Point
    points: tuple[Point, Point]
    ids: tuple[int, int]
    merged: bool
    width: int
    score: float


class Candidates(NamedTuple):
    """Every kept border of a frame, and the last that each automatic cell merged away.

    `half` gives each piece's side of that last merge, and `halves` the two halves at each border; a kept
    border is listed once, under one half of each cell. Lengths and volumes are in diameters.
    """

    half: Ints
    halves: Ints
    ids: Ints
    merged: Mask
    length: Floats
    strength: Floats
    volumes: Floats
    level: Floats


def _halves(sheet: Sheet, cell: Ints) -> Ints:
    """Number the pieces 2 × cell, plus 1 for those that the cell's last merge brought in."""
    hierarchy, node = sheet.segmentation.hierarchy, sheet.pieces.node
    owner = np.zeros(len(hierarchy.step), np.int32)
    owner[node] = cell * (sheet.pinned == 0)
    never = len(hierarchy.step)
    step = np.where(
        (owner > 0) & (owner == owner[hierarchy.parent]) & (hierarchy.step < never), hierarchy.step, -1
    )
    last = np.full(cell.max() + 1, -1, step.dtype)
    np.maximum.at(last, owner, step)
    top = (step >= 0) & (step == last[owner])
    undone = replace(
        hierarchy, step=np.where(top | (step < 0), never, step).astype(np.int32), filters=NO_FILTERS
    )
    branch = undone.table(1)
    brought = np.zeros(branch.max() + 1, bool)
    brought[branch[top]] = True
    return np.asarray(2 * cell + (brought[branch][node] & (sheet.pinned == 0) & (cell > 0)))


def candidates(sheet: Sheet) -> Candidates:
    pieces, frame = sheet.pieces, sheet.pieces.affinity.edges.frame
    diameter, ndim = sheet.segmentation.recipe.diameter_in_pixels(frame.pixel_size), len(frame.shape)
    ids = np.union1d(sheet.ids, 0)
    cell = np.searchsorted(ids, sheet.ids).astype(np.int32)
    half = _halves(sheet, cell)
    a, b = half.take(pieces.borders.pairs).T
    rows = np.flatnonzero((a != b) & (a > 0) & (b > 0))
    a, b, length = a[rows], b[rows], pieces.borders.length[rows]
    inner = a >> 1 == b >> 1
    levels = sheet.segmentation.hierarchy.joining_levels(pieces.node[pieces.borders.pairs[rows]]).clip(0, 1)
    values = np.stack([length, length * pieces.borders.strength[rows], length * levels], 1)
    halves, sums = sum_pairs(np.where(inner, a, a & ~1), np.where(inner, b, b & ~1), values)
    merged = halves[:, 1] & 1 == 1
    volume = np.bincount(half, pieces.sizes, 2 * len(ids)) * np.prod(frame.spacing) / diameter**ndim
    volumes = np.where(merged[:, None], volume[halves], volume.reshape(-1, 2).sum(1)[halves >> 1])
    length = sums[:, 0] / diameter ** (ndim - 1)
    return Candidates(
        half,
        halves,
        ids[halves >> 1],
        merged,
        length,
        sums[:, 1] / sums[:, 0],
        volumes,
        sums[:, 2] / sums[:, 0],
    )


def scores(found: Candidates, level: float) -> Floats:
    return -abs(found.level - level)


def doubts_in(sheet: Sheet, settled: Sequence[Ints], count: int) -> Iterator[Doubt]:
    """A frame's most doubtful borders, in its own coordinates.

    None lies between two corrected cells, or between two pixels that are listed together in `settled`.
    """
    found, pieces = candidates(sheet), sheet.pieces
    score = scores(found, sheet.segmentation.recipe.level)
    done = {frozenset(sheet.ids[pieces.image[tuple(pixels.T)]].tolist()) for pixels in settled}
    rows = np.flatnonzero(~np.isin(found.ids, sheet.pinned[sheet.pinned > 0]).all(1))
    for row in rows[np.argsort(-score[rows], kind="stable")]:
        first, second = found.ids[row].tolist()
        if frozenset([first, second]) in done:
            continue
        if count == 0:
            return
        count -= 1
        merged = bool(found.merged[row])
        yield _placed(sheet, found, row, (first, second), merged, float(score[row]))


def _placed(
    sheet: Sheet, found: Candidates, row: int, ids: tuple[int, int], merged: bool, score: float
) -> Doubt:
    """Find the middle of a border, and a pixel well inside each side."""
    pieces = sheet.pieces
    members = np.flatnonzero((sheet.ids == ids[0]) | (sheet.ids == ids[1]))
    second = found.half[members] & 1 == 1 if merged else sheet.ids[members] == ids[1]
    window, side = pieces.box(members), np.zeros(len(sheet.ids), np.int8)
    side[members] = 1 + second
    picture = side.take(pieces.image[window])
    border = np.argwhere((picture == 1) & ndi.binary_dilation(picture == 2)) + corner(window)
    position = border[((border - border.mean(0)) ** 2).sum(1).argmin()]
    points = []
    for own in (members[~second], members[second]):
        centres, sizes = (pieces.low[own] + pieces.high[own]) / 2, pieces.sizes[own]
        distance = ((centres - np.average(centres, 0, sizes)) ** 2).sum(1)
        points.append(pieces.pixel_of(own[distance.argmin()]))
    return Doubt(
        tuple(position.tolist()), (points[0], points[1]), ids, merged, max(picture.shape[-2:]), score
    )
