"""What an action did to the labels, so that a viewer repaints and measures no more than that."""

from typing import NamedTuple

from napari_curvseg.engine.parallel import Window
from napari_curvseg.engine.windows import around


class Change(NamedTuple):
    """Windows, with one slice for each axis of the labels, and ids.

    `ids` changed, appeared or vanished, and `region` holds those cells whole. `neighbours` touch them, and
    `surroundings` holds both whole. The windows are None if no pixel changed.
    """

    region: Window | None = None
    ids: tuple[int, ...] = ()
    neighbours: tuple[int, ...] = ()
    surroundings: Window | None = None

    def then(self, later: "Change") -> "Change":
        """This change and a later one together."""
        if not (self.region and self.surroundings and later.region and later.surroundings):
            return self if self.region else later
        ids = {*self.ids, *later.ids}
        return Change(
            around(self.region, later.region),
            tuple(sorted(ids)),
            tuple(sorted({*self.neighbours, *later.neighbours} - ids)),
            around(self.surroundings, later.surroundings),
        )
