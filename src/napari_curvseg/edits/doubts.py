"""The borders, kept or merged away, that are most likely to be wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from scipy.special import logit

from napari_curvseg.edits.frame import EditedFrame, among
from napari_curvseg.edits.pieces import Pieces
from napari_curvseg.edits.positions import innermost
from napari_curvseg.engine.affinity.pairs import sum_pairs
from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import Point, corner

# Scores are in the units of a merge's cost: the logit of its level.
STRENGTH_WEIGHT = 0.4
AMBIGUOUS = 0.7  # of a typical kept border's strength
LEAN_STEP, MOST_LEAN = 0.07, 1.0
WORTH_A_LOOK = -0.5  # on generated tissue, a third of the borders that score higher are wrong
SLIVER = 0.15  # square or cubic diameters; too little of such a cell is in the image to judge it
EDGE = 1e-6  # keeps the logit of a level finite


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


class _Candidates(NamedTuple):
    """Every kept border of a frame, and the last that each automatic cell merged away.

    `half` gives each piece's side of that last merge. Each border has the `ids` on its two sides, its mean
    energy, and the level at which it disappears. `sliver` says that one side is a scrap at the image's edge.
    """

    half: Ints
    ids: Ints
    merged: Mask
    strength: Floats
    level: Floats
    sliver: Mask


def _halves(frame: EditedFrame, cell: Ints) -> Ints:
    """Number the pieces 2 × cell, plus 1 for those that the cell's last merge brought in."""
    hierarchy, node = frame.pieces.graph.hierarchy, frame.pieces.node
    owner = np.zeros(len(hierarchy.step), np.int32)
    owner[node] = cell * (frame.pinned == 0)
    never = len(hierarchy.step)
    step = np.where(
        (owner > 0) & (owner == owner[hierarchy.parent]) & (hierarchy.step < never), hierarchy.step, -1
    )
    last = np.full(cell.max() + 1, -1, step.dtype)
    np.maximum.at(last, owner, step)
    top = (step >= 0) & (step == last[owner])
    branch = replace(hierarchy, step=np.where(top | (step < 0), never, step).astype(np.int32)).table(1)
    brought = np.zeros(branch.max() + 1, bool)
    brought[branch[top]] = True
    return np.asarray(2 * cell + (brought[branch][node] & (frame.pinned == 0) & (cell > 0)))


def _candidates(frame: EditedFrame, area: Window | None) -> _Candidates:
    pieces = frame.pieces
    near = pieces.extents.sizes > 0
    for axis, part in enumerate(area or ()):
        near &= (pieces.extents.high[:, axis] > part.start) & (pieces.extents.low[:, axis] < part.stop)
    borders = pieces.borders_of(np.flatnonzero(near))
    ids, cell = np.union1d(frame.ids[borders.pairs], 0), np.zeros_like(frame.ids)
    members = np.flatnonzero(np.isin(frame.ids, ids))
    cell[members] = np.searchsorted(ids, frame.ids[members])
    half = _halves(frame, cell)
    a, b = half.take(borders.pairs).T
    rows = np.flatnonzero((a != b) & (a > 0) & (b > 0))
    a, b, length = a[rows], b[rows], borders.length[rows]
    inner = a // 2 == b // 2
    levels = frame.pieces.graph.hierarchy.joining_levels(pieces.node[borders.pairs[rows]]).clip(0, 1)
    values = np.stack([length, length * borders.strength[rows], length * levels], 1)
    halves, sums = sum_pairs(np.where(inner, a, a & ~1), np.where(inner, b, b & ~1), values)
    merged, count = halves[:, 1] % 2 == 1, 2 * len(ids)
    sizes = np.bincount(half, pieces.extents.sizes, count) * np.prod(pieces.spacing)
    at_edge = np.bincount(half[pieces.extents.on_border(pieces.graph.shape)], minlength=count)
    sides = [np.where(merged[:, None], v[halves], v[halves] + v[halves | 1]) for v in (sizes, at_edge)]
    sliver = ((sides[0] < SLIVER * frame.result.diameter ** len(pieces.spacing)) & (sides[1] > 0)).any(1)
    strength, level = (sums[:, 1:] / sums[:, :1]).T
    return _Candidates(half, ids[halves // 2], merged, strength, level, np.asarray(sliver))


def _scores(found: _Candidates, level: float, lean: float) -> Floats:
    """The evidence against each decision: a merge that was close and hid a strong border, or the reverse."""
    typical = np.median(found.strength[~found.merged]) if not found.merged.all() else 1
    margin = logit(found.level.clip(EDGE, 1 - EDGE)) - logit(np.clip(level, EDGE, 1 - EDGE))
    real = margin + STRENGTH_WEIGHT * (found.strength / (typical or 1) - AMBIGUOUS) - lean
    return np.asarray(np.where(found.merged, real, -real))


def leaning(answers: Iterable[bool]) -> float:
    """How much to favour kept borders, given for each of the user's answers whether two sides were one cell.

    An image tends to be wrong in one way, with cells cut up or with cells joined.
    """
    lean = 0.0
    for one_cell in answers:
        lean = min(max(lean + (LEAN_STEP if one_cell else -LEAN_STEP), -MOST_LEAN), MOST_LEAN)
    return lean


class Ranking(NamedTuple):
    """A frame's borders, the most doubtful first: the `ids` on their two sides, and their `scores`."""

    frame: EditedFrame
    half: Ints
    ids: Ints
    scores: Floats

    @property
    def worth_a_look(self) -> Ints:
        return np.asarray(self.ids[self.scores > WORTH_A_LOOK])

    def first(self, count: int) -> list[Doubt]:
        """The doubts at the top, in the frame's own coordinates."""
        rows = zip(self.ids[:count].tolist(), self.scores[:count].tolist(), strict=True)
        return [_placed(self.frame, self.half, (first, second), score) for (first, second), score in rows]


def rank(frame: EditedFrame, area: Window | None, lean: float, settled: Sequence[Sequence[int]]) -> Ranking:
    """Rank the borders of a frame, or of an `area` in it.

    None lies between two pinned cells, between a pair of ids in `settled`, or at a sliver that the image's
    edge has cut off.
    """
    found, graph, level = _candidates(frame, area), frame.pieces.graph, frame.result.recipe.level
    if frame.result.n_segments is not None:  # the level of the next merge
        levels = np.r_[graph.hierarchy.levels, 1]
        level = levels[min(graph.n_nodes - frame.table.max(), len(levels) - 1)]
    scores = _scores(found, level, lean)
    keys, done = (
        np.sort(np.reshape(ids, (-1, 2))).astype(np.int64) @ [1 << 32, 1] for ids in (found.ids, settled)
    )
    pinned = np.isin(found.ids, frame.pinned[frame.pinned > 0]).all(1)
    rows = np.flatnonzero(~(pinned | found.sliver | np.isin(keys, done)))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    return Ranking(frame, found.half, found.ids[rows], scores[rows])


def _placed(frame: EditedFrame, half: Ints, ids: tuple[int, int], score: float) -> Doubt:
    """Find the middle of a border, and a pixel well inside each side."""
    pieces, merged = frame.pieces, ids[0] == ids[1]
    members = among(frame.ids, ids)
    second = half[members] % 2 == 1 if merged else frame.ids[members] == ids[1]
    window, side = pieces.box(members), np.zeros(len(frame.ids), np.int8)
    side[members] = 1 + second
    picture = side.take(pieces.read(window))
    plane = _best_plane(picture) if picture.ndim == 3 else None
    if plane is None:
        position = _middle(picture) + corner(window)
        first, other = (_heart(pieces, own) for own in (members[~second], members[second]))
    else:
        flat = picture[plane]
        places = _middle(flat), innermost(flat == 1), innermost(flat == 2)
        position, first, other = (np.r_[plane, place] + corner(window) for place in places)
    points = tuple(first.tolist()), tuple(other.tolist())
    return Doubt(tuple(position.tolist()), points, ids, merged, max(picture.shape[-2:]), score)


def _best_plane(picture: Ints) -> int | None:
    """The plane that shows most of the smaller side, of those in which the sides touch."""
    touching = (picture == 1) & ndi.binary_dilation(picture == 2, ndi.generate_binary_structure(2, 1)[None])
    shown = np.minimum((picture == 1).sum((1, 2)), (picture == 2).sum((1, 2))) * touching.any((1, 2))
    return int(shown.argmax()) if shown.any() else None


def _middle(picture: Ints) -> Ints:
    border = np.argwhere((picture == 1) & ndi.binary_dilation(picture == 2))
    return np.asarray(border[((border - border.mean(0)) ** 2).sum(1).argmin()])


def _heart(pieces: Pieces, own: Ints) -> Ints:
    """The central pixel of the most central of some pieces."""
    sizes, low, high = pieces.extents_of(own)
    centres = (low + high) / 2
    return np.array(pieces.pixel_of(own[((centres - np.average(centres, 0, sizes)) ** 2).sum(1).argmin()]))
