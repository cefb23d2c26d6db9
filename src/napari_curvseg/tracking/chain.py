"""A movie's frames, measured and linked a few at a time, and kept until their labels change."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.parallel import parallel_map, spans
from napari_curvseg.engine.progress import each, report
from napari_curvseg.tracking.cells import Cells, Seen
from napari_curvseg.tracking.linking import Step, link

MOST_MISSING = 3  # frames in a row that tracks are carried across
AT_ONCE = 4  # pairs of frames that are linked side by side
POOR = 0.6  # of the usual evidence for a pair of frames; below it, the later frame may be spoilt
BETTER = 1.5  # times that evidence, for which a frame is passed over


class Chain:
    """`read` gives a frame by its number. `frames` are the usable ones, with a step from each to the next.

    A blank or spoilt frame is left out, and the tracks pass over it.
    """

    def __init__(self, read: Callable[[int], Seen], length: int) -> None:
        self._read, self.length = read, length
        self.cells: dict[int, Cells] = {}
        self.frames: list[int] = []
        self._steps: dict[tuple[int, int], Step] = {}
        self._decided: dict[tuple[Step | None, ...], tuple[Ints, Floats]] = {}

    def forget(self, frames: Iterable[int]) -> None:
        changed = set(frames)
        self.cells = {frame: cells for frame, cells in self.cells.items() if frame not in changed}
        self._steps = {pair: step for pair, step in self._steps.items() if changed.isdisjoint(pair)}

    def update(self) -> None:
        """Measure and link whatever is new or forgotten."""

        @lru_cache(MOST_MISSING + 2)
        def seen(frame: int) -> Seen:
            found = self._read(frame)
            self.cells.setdefault(frame, found.cells)
            return found

        def link_all(pairs: list[tuple[int, int]]) -> None:
            frames = [(seen(earlier), seen(later)) for earlier, later in pairs]
            self._steps.update(zip(pairs, parallel_map(lambda two: link(*two), frames), strict=True))

        def evidence(pair: tuple[int, int]) -> float:
            if pair not in self._steps:
                self._steps[pair] = link(seen(pair[0]), seen(pair[1]))
            return self._steps[pair].evidence

        if 0 not in self.cells:
            seen(0)
        pairs = list(pairwise(range(self.length)))
        missing = [pair for pair in pairs if pair not in self._steps]
        each(link_all, [missing[part] for part in spans(len(missing), AT_ONCE)])
        adjacent = list(map(evidence, pairs))
        usual = np.percentile([value for value in adjacent if value > 0] or [1], 75)
        frames = [0]
        while (frame := frames[-1]) < self.length - 1:
            report(1)
            beyond = range(frame + 2, min(frame + 2 + MOST_MISSING, self.length))
            needed = BETTER * max(adjacent[frame], 0)
            poor = adjacent[frame] < POOR * usual or self._odd_count(frame + 1)
            frames.append(next((to for to in beyond if poor and evidence((frame, to)) > needed), frame + 1))
        self.frames = frames

    def _odd_count(self, frame: int) -> bool:
        return not 0.5 < (len(self.cells[frame]) + 1) / (len(self.cells[frame - 1]) + 1) < 2

    @property
    def steps(self) -> list[Step]:
        return [self._steps[pair] for pair in pairwise(self.frames)]

    def links(self) -> list[tuple[Ints, Floats]]:
        """For each step, each later cell's source or -1, and how sure that is."""
        padded, known = [None, *self.steps, None], self._decided
        self._decided = {}
        for previous, step, following in zip(padded, self.steps, padded[2:], strict=False):
            key = previous, step, following
            self._decided[key] = known.get(key) or step.decided(previous, following)
        return list(self._decided.values())

    def carried(self, points: Floats, index: int) -> Floats:
        """Where the tissue takes points of the usable frame number `index`, by the next one."""
        cells = self.cells[self.frames[index]]
        if not (len(cells) and len(points)):
            return points
        flow = self._steps[self.frames[index], self.frames[index + 1]].flow
        return np.asarray(points + flow[cells.nearest(points, 1)[1][:, 0]])
