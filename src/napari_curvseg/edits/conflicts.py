"""Where the edits and the rest of what the user asked for cannot both hold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits.edit import Edit, pins_in
from napari_curvseg.edits.frame import EditedFrame

FREE = -2  # stands for all the cells that nothing pins
WALL_MARGIN = 0.15  # diameters; a wall this near to a cell's outline is that outline


class Conflict(NamedTuple):
    """An edit that is not shown in full, or that overrules a seed or a wall, and a sentence that says so."""

    edit: Edit
    message: str


def dormant(edit: Edit) -> Conflict:
    return Conflict(
        edit,
        f"A correction ({edit.kind}) was made with Z stacks set to {edit.z}; it returns with that setting.",
    )


def conflicts_in(frame: EditedFrame, edits: Sequence[Edit]) -> Iterator[Conflict]:
    """The conflicts of one frame's edits. Overruling an earlier edit, or a nuclear channel, is none."""
    pieces, layout, steering = frame.pieces, frame.result.layout, frame.result.steering
    latest = {cell: edit for edit in edits for cell in edit.ids}

    def about(cells: np.ndarray, message: str) -> Iterator[Conflict]:
        for cell in np.unique(cells[cells > 0]).tolist():
            yield Conflict(latest[cell], f"The corrected cell {cell} {message}.")

    hidden = pieces.pinned[frame.entered][frame.ids[frame.entered] == 0]
    yield from about(hidden, "touches the image's border; it returns when border objects are kept")
    outside = {edit: ~valid for edit in edits if (valid := frame.valid(edit)) is not None}
    cut_off = [edit for edit, pixels in outside.items() if edit.patch[pixels].any()]
    masked = np.concatenate([hidden[:0], *(pins_in(cut_off, edit.window)[outside[edit]] for edit in cut_off)])
    yield from about(masked, "lies partly or wholly outside the mask; it returns with a wider mask")
    if steering.seeds is not None and len(seeded := np.flatnonzero(seeds := pieces.seeds.take(pieces.node))):
        pinned = pieces.pinned[seeded]
        seed, cell = np.unique([seeds[seeded], np.where(pinned, pinned, FREE)], axis=1)
        yield from about(
            cell[_repeated(seed) | _repeated(cell)], "overrules seeds; release it to let them act"
        )
    if steering.walls is not None:
        size = [2 * int(WALL_MARGIN * frame.result.diameter / step) + 1 for step in layout.spacing]
        walled = []
        for number, edit in latest.items():
            walls = layout.annotation(steering.walls, "wall image", frame.index, edit.window) != 0
            own = frame.labels.draw(edit.window) == number
            if walls.any() and walls[ndi.minimum_filter(own, size, mode="constant")].any():
                walled.append(number)
        yield from about(np.array(walled, int), "overrules a wall; release it to let the wall act")


def _repeated(values: np.ndarray) -> np.ndarray:
    _, row, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[row] > 1)
