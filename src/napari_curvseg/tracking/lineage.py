"""From the links between frames, and the user's edits of them, to tracks."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.tracking.chain import Chain

LONGEST_GAP = 2  # frames for which a cell may go unseen
# A lost cell is found again within this many pitches, and this change in the logarithm of its size.
FOUND_WITHIN, FOUND_SIZE = 0.5, 0.6
HIDDEN_WITHIN, HIDDEN_SIZE = 0.25, 0.2  # the same, for one that was joined to a neighbour meanwhile

Cell = tuple[int, int]
"""A frame, and a label in it."""


@dataclass(frozen=True, eq=False)
class Lineage:
    """All the cells of a movie in one row, frame after frame. Frame t's begin at `starts[t]`.

    Each has the cell that it came from, or -1, and the probability of that. `pinned` is true where the user
    chose the source. It never changes once it is traced, so another thread may read it.
    """

    chain: Chain
    starts: Ints
    source: Ints
    certainty: Floats
    pinned: Array

    def of_frame(self, frame: int) -> slice:
        return slice(self.starts[frame], self.starts[frame + 1])

    def column(self, name: str) -> Array:
        """One attribute of `Cells`, or a number for each frame, for all the cells."""
        parts = [
            (self.chain.cells[frame], getattr(self.chain.cells[frame], name))
            for frame in range(len(self.starts) - 1)
        ]
        return np.concatenate([part if np.ndim(part) else np.full(len(cells), part) for cells, part in parts])

    def index(self, cell: Cell) -> int:
        """A cell's place in the row, or -1 if there is no such cell."""
        row = int(self.chain.cells[cell[0]].rows(np.array([cell[1]]))[0])
        return row if row < 0 else int(self.starts[cell[0]]) + row

    @cached_property
    def frame(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def children(self) -> Ints:
        return np.bincount(self.source + 1, minlength=len(self.source) + 1)[1:]

    @cached_property
    def founder(self) -> Ints:
        """The first cell of each cell's track."""
        goes_on = (self.source >= 0) & (self.children[self.source] == 1)
        founder = np.where(goes_on, self.source, np.arange(len(self.source)))
        for start, stop in pairwise(self.starts):
            founder[start:stop] = founder[founder[start:stop]]
        return founder

    @cached_property
    def track(self) -> Ints:
        """Each cell's track id. That is its founder's label unless an earlier track has it, so that an edit
        leaves the other tracks their ids and colours."""
        labels, founders = self.column("ids"), np.flatnonzero(self.founder == np.arange(len(self.source)))
        taken = np.ones(len(founders), bool)
        taken[np.unique(labels[founders], return_index=True)[1]] = False
        labels[founders[taken]] = labels[founders].max(initial=0) + 1 + np.arange(taken.sum())
        return np.asarray(labels[self.founder], np.int32 if labels.max(initial=0) < 2**31 else np.int64)

    @cached_property
    def parent(self) -> Ints:
        """The id of each cell's track's mother, or 0."""
        mother = self.source[self.founder]
        return np.where(mother >= 0, self.track[mother], 0)


def _close_gaps(lineage: Lineage) -> None:
    """Join tracks that end to tracks that begin in the same place a frame or two later.

    If the cell was joined to a neighbour meanwhile, it begins again as a daughter of the two.
    """
    chain, source, children = (
        lineage.chain,
        lineage.source,
        np.bincount(lineage.source + 1, minlength=len(lineage.source) + 1)[1:],
    )
    sizes, centres = lineage.column("sizes"), lineage.column("centres")
    lost, places, missed = np.zeros(0, int), centres[:0], np.zeros(0, int)
    for index, (frame, following) in enumerate(pairwise(chain.frames)):
        ended = lineage.starts[frame] + np.flatnonzero(children[lineage.of_frame(frame)] == 0)
        waiting = (missed <= LONGEST_GAP) & (children[lost] == 0)
        lost, missed = np.r_[lost[waiting], ended], np.r_[missed[waiting], 0 * ended] + 1
        places = chain.carried(np.r_[places[waiting], centres[ended]], index)
        cells = chain.cells[following]
        if not (len(cells) and (missed > 1).any()):
            continue
        distances, rows = (found[:, 0] for found in cells.nearest(places, 1))
        distances, found = distances / cells.pitch, lineage.starts[following] + rows
        change = abs(np.log(sizes[found] / sizes[lost]))
        near = np.flatnonzero((missed > 1) & (distances < FOUND_WITHIN) & (change < FOUND_SIZE))
        for k in near[np.argsort(distances[near])]:
            mother = alone = source[found[k]]
            if mother >= 0:
                while alone >= lineage.starts[lineage.frame[lost[k]] + 1]:
                    alone = source[alone]
                both = abs(np.log(sizes[mother] / (sizes[alone] + sizes[lost[k]])))
                alike = max(change[k], both) < HIDDEN_SIZE and distances[k] < HIDDEN_WITHIN
                if children[mother] < 2 or alone < 0 or not alike:
                    continue
                children[mother] -= 1
            source[found[k]], children[lost[k]] = lost[k], 1


def trace(chain: Chain, edits: Iterable[tuple[Cell | None, Sequence[Cell]]]) -> Lineage:
    """The lineage. An edit gives a cell's only successors, or with None the cells that have no source."""
    starts = np.cumsum([0, *(len(chain.cells[frame]) for frame in range(chain.length))])
    lineage = Lineage(
        copy(chain), starts, np.full(starts[-1], -1), np.ones(starts[-1]), np.zeros(starts[-1], bool)
    )
    for (frame, following), (source, certainty) in zip(pairwise(chain.frames), chain.links(), strict=True):
        lineage.source[lineage.of_frame(following)] = np.where(source < 0, -1, source + starts[frame])
        lineage.certainty[lineage.of_frame(following)] = certainty
    _close_gaps(lineage)
    for cell, successors in edits:
        mother, later = -1 if cell is None else lineage.index(cell), list(map(lineage.index, successors))
        if -1 not in later and (cell is None or mother >= 0):
            lineage.source[lineage.source == mother] = -1
            lineage.source[later], lineage.certainty[later], lineage.pinned[later] = mother, 1, True
    return lineage
