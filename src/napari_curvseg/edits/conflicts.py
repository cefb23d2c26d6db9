"""Where the edits and the rest of what the user asked for cannot both hold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.edits.edit import Edit, pins_in
from napari_curvseg.edits.sheet import Sheet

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


def conflicts_in(sheet: Sheet, edits: Sequence[Edit], user_seeds: bool) -> Iterator[Conflict]:
    """The conflicts of one frame's edits. Overruling an earlier edit, or a nuclear channel, is none."""
    frame, pinned = sheet.pieces.affinity.edges.frame, sheet.pieces.pinned
    latest = {cell: edit for edit in edits for cell in edit.ids}

    def about(cells: np.ndarray, message: str) -> Iterator[Conflict]:
        for cell in np.unique(cells[cells > 0]).tolist():
            yield Conflict(latest[cell], f"The corrected cell {cell} {message}.")

    hidden = pinned[sheet.ids == 0]
    yield from about(hidden, "touches the image's border; it returns when border objects are kept")
    if frame.valid is not None:
        cut_off = [edit for edit in edits if edit.patch[~frame.valid[edit.window]].any()]
        lost = [pins_in(cut_off, edit.window)[~frame.valid[edit.window]] for edit in cut_off]
        masked = np.concatenate([pinned[:0], *lost])
        yield from about(masked, "lies partly or wholly outside the mask; it returns with a wider mask")
    if user_seeds and (seeds := sheet.pieces.affinity.seeds.take(sheet.pieces.node)).any():
        seeded = np.flatnonzero(seeds)
        seed, cell = np.unique([seeds[seeded], np.where(pinned[seeded], pinned[seeded], -2)], axis=1)
        several = _repeated(seed) | _repeated(cell)
        yield from about(cell[several], "overrules seeds; release it to let them act")
    if frame.walls is not None:
        margin = WALL_MARGIN * sheet.segmentation.recipe.diameter_in_pixels(frame.pixel_size)
        size = [2 * int(margin / step) + 1 for step in frame.spacing]
        walled = []
        for number, edit in latest.items():
            if (walls := frame.walls[edit.window]).any():
                inner = ndi.minimum_filter(sheet.draw(edit.window) == number, size, mode="constant")
                walled += [number] * bool((inner & walls).any())
        yield from about(np.array(walled, int), "overrules a wall; release it to let the wall act")


def _repeated(values: np.ndarray) -> np.ndarray:
    _, row, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[row] > 1)
