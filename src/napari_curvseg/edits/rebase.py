"""Put corrections on the very labels that they once gave, where segmenting again gives others."""

from dataclasses import replace

import numpy as np

from napari_curvseg.edits.corrections import Corrections
from napari_curvseg.edits.edit import Edit, pins_in, z_reading
from napari_curvseg.edits.positions import frame_view
from napari_curvseg.engine.arrays import Ints
from napari_curvseg.engine.cut.hierarchy import DEFAULT_LEVEL
from napari_curvseg.engine.windows import between
from napari_curvseg.stacks.pipeline import Pipeline


def on_stored_labels(corrections: Corrections, stored: Ints) -> Corrections | None:
    """The same edits on a result with which they give `stored`; None if that does not show the edits.

    The result has the stored labels, and under the edits the new automatic cells, which undo brings back.
    """
    result, edits = corrections.result, list(corrections.edits)
    layout, pins = result.layout, np.zeros_like(stored)
    for index in layout.indices:
        own = [edit for edit in edits if (edit.frame, edit.z) == (index, z_reading(layout))]
        frame_view(layout, pins, index)[:] = pins_in(
            own, between([0] * len(layout.space), layout.frame_shape)
        )
    pinned = pins != 0
    if (stored[pinned] != np.where(corrections.labels[pinned], pins[pinned], 0).clip(0)).any():
        return None
    slivers = ~pinned & np.isin(stored, pins[pins > 0])
    for index in layout.indices:
        if len(pixels := np.argwhere(frame_view(layout, slivers, index))):
            edits = _with_slivers(edits, index, pixels, frame_view(layout, stored * slivers, index))
    automatic = np.asarray(result.labels)
    beneath = (automatic + max(stored.max(), pins.max())) * (automatic > 0)
    labels = np.where(pinned | slivers, beneath, stored)
    steering = result.steering._replace(seeds=None, labels=labels)
    recipe = result.recipe.replace(level=DEFAULT_LEVEL, min_diameter=0, max_diameter=None)
    return Corrections(Pipeline(layout.image, **steering._asdict()).result(recipe), edits)


def _with_slivers(edits: list[Edit], index: tuple[int, ...], pixels: Ints, slivers: Ints) -> list[Edit]:
    """The edits, with each sliver added to the last patch of the cell that it had joined."""
    latest = {number: edit for edit in edits if edit.frame == index for number in edit.ids}
    wider = {}
    for edit in set(latest.values()):
        ids = [number for number in edit.ids if latest[number] is edit]
        own = pixels[np.isin(slivers[tuple(pixels.T)], ids)]
        corners = np.array([edit.corner, np.add(edit.corner, edit.patch.shape) - 1, *own])
        low, high = corners.min(0), corners.max(0) + 1
        patch = np.pad(edit.patch, np.transpose([corners[0] - low, high - corners[1] - 1]))
        patch[tuple((own - low).T)] = slivers[tuple(own.T)]
        wider[edit] = replace(edit, corner=tuple(low.tolist()), patch=patch)
    return [wider.get(edit, edit) for edit in edits]
