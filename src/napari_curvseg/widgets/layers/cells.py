"""The Labels layer of a whole image's project, kept in step with its corrections."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from napari_curvseg.edits import Change, Corrections
from napari_curvseg.edits.positions import in_one_frame
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.windows import between
from napari_curvseg.project import Project
from napari_curvseg.stacks.layout import Index
from napari_curvseg.widgets.layers.outputs import Outputs
from napari_curvseg.widgets.layers.palette import NUCLEUS, OUTLINE, outlined_in
from napari_curvseg.widgets.layers.provenance import image_file
from napari_curvseg.widgets.layers.source import MARK, LayerSource, levels
from napari_curvseg.widgets.run import Correct, Run, layer_data

QUICK = 2**23  # pixels that the main thread can go over between two frames


class Cells(QObject):
    """The layer has its own copy of the labels, unless they are lazy. Where it differs, the user has painted.

    `changed` gives the ids whose measurements are stale, or None for all. `leaving` comes before
    the `project` is replaced by another.
    """

    changed = Signal(object)
    painted, undo_asked, redo_asked, leaving = Signal(), Signal(), Signal(), Signal()

    def __init__(self, outputs: Outputs) -> None:
        super().__init__()
        self._outputs = outputs
        self.version = 0  # counts the changes
        self.run: Run | None = None
        self.project: Project | None = None

    @property
    def layer(self) -> Any:
        return self._outputs.get("cells")

    @property
    def corrections(self) -> Corrections | None:
        return self.project.corrections if self.project else None

    @property
    def result(self) -> Any:
        """The result at the level on show, without the corrections."""
        return self.project.result if self.project else None

    @property
    def editable(self) -> Corrections:
        if self.layer is None or self.project is None:
            raise CurvsegError("There are no cells yet; press Run in Segment, on the whole image.")
        return self.project.corrections

    def in_labels(self, point: Any) -> Any:
        """A place in the layer, which may have a channel axis, as one in the labels."""
        return np.compress([role != "C" for role in self.layer.metadata[MARK]["axes"]], point)

    def in_layer(self, point: Any) -> Any:
        axes = self.layer.metadata[MARK]["axes"]
        return np.insert(point, axes.index("C"), 0) if "C" in axes else np.array(point)

    def frame_at(self, world: Any) -> Index:
        """The frame that is nearest to a place in the viewer."""
        return in_one_frame(self.result.layout, [self._nearest(world)])[0]

    def point_on_view(self, dims: Any, camera: Any) -> Any:
        """The place in the labels that the middle of the canvas shows."""
        place, shown = np.array(dims.point), list(dims.displayed)
        place[shown] = camera.center[-len(shown) :]
        return self._nearest(place)

    def _nearest(self, world: Any) -> Any:
        point = self.in_labels(self.layer.world_to_data(world))
        return np.clip(point, 0, np.subtract(self.result.layout.shape, 1))

    def label_at(self, point: Any) -> int:
        """The id at a place in the labels; 0 outside them."""
        layout, point = self.result.layout, np.rint(point)
        if (point < 0).any() or (point >= layout.shape).any():
            return 0
        index, (pixel,) = in_one_frame(layout, [point])
        return int(self.editable.frame_labels(index).draw(between(pixel, pixel + 1)).item())

    def carrier(self, source: LayerSource) -> Correct:
        """The function with which the worker lays the present corrections over a new result."""
        self.absorb_paint()
        fits = self.run is not None and _same_pixels(self.run.source, source)
        return copy(self.corrections).on if self.corrections and fits else Corrections

    def land(self, run: Run, project: Project | None = None) -> None:
        """Show a new result, or another `project`. Corrections that it cannot take over stay behind, in a
        layer of their own."""
        assert run.corrections is not None
        self.absorb_paint()
        old, new, labels = self.corrections, run.corrections, run.labels
        if self.project and old and self.run and _same_pixels(self.run.source, run.source) and not project:
            if (old.edits, old.can_redo) != (new.edits, new.can_redo):  # the user went on during the run
                old.follow(new.result)
                new, labels = old, layer_data(old)
            self.project.adopt(new, run.asked)
            if run.source is not self.run.source:
                self.project.source = image_file(run.source) or self.project.source
        else:
            self.leaving.emit()
            if old and old.edits:
                self._outputs.set_aside("cells")
            self.project = project or Project.of(new, run.asked, image_file(run.source))
        self.run = replace(run, corrections=new, labels=None, nuclei=None)
        self._show(labels)
        if run.nuclei is None:
            self._outputs.discard("nuclei")
        else:
            self._outputs.show("nuclei", run.nuclei, run.source.placement, **outlined_in(NUCLEUS))

    def pair_nuclei(self, nuclei: Any) -> None:
        """Give the nuclei's layer, if it is still there, the cells' present ids."""
        if self.run and nuclei is not None and self._outputs.get("nuclei") is not None:
            self._outputs.show("nuclei", nuclei, self.run.source.placement, **outlined_in(NUCLEUS))

    def adjust(self, values: dict[str, Any]) -> None:
        """Read the same cut at another level, or with other filters."""
        self.absorb_paint()
        self._show(self.editable.adjust(**values).copy())

    def calibrate(self, source: LayerSource) -> None:
        """Take the pixel size from a later look at the same layers."""
        if self.project and self.run and self.run.source.spacing != source.spacing:
            self.project.calibrate(source.spacing)
            self.run = replace(self.run, source=source)
            self._describe()

    def edit(self, action: Callable[[Corrections], Change | None]) -> Change | None:
        if self.editable.labels.size <= QUICK:
            self.absorb_paint()
        change = action(self.editable)
        self._redraw(change)
        return change

    def absorb_paint(self) -> None:
        """Turn whatever was painted on the layer into a correction, which outlives the slider and reruns."""
        if self.layer is None or self.corrections is None or self.run is None or self.corrections.lazy:
            return
        if self.layer.data.shape != self.run.source.placement.padded(self.corrections.labels).shape:
            self._outputs.set_aside("cells")
            return
        painted = np.asarray(self.run.source.placement.unpadded(self.layer.data))
        differs = painted != self.corrections.labels
        if differs.any():
            paint = (
                self.corrections.brush if self.layer.mode in ("paint", "erase") else self.corrections.paint
            )
            change = paint(differs, painted[differs])
            painted[differs] = self.corrections.labels[differs]  # a line that splits a cell erases nothing
            self._redraw(change)

    def _redraw(self, change: Change | None) -> None:
        if change and change.region and self.run:
            corrections, scales = self.editable, levels(self.layer)
            if isinstance(scales[-1], np.ndarray):  # lazy scales show the change by themselves
                step, axes = 2 ** (len(scales) - 1), corrections.result.layout.axes
                region = tuple(
                    slice(part.start // step, -(-part.stop // step)) if role in "YX" else part
                    for role, part in zip(axes, change.region, strict=True)
                )
                labels = corrections.thinned(step) if corrections.lazy else corrections.labels
                self.run.source.placement.unpadded(scales[-1])[region] = labels[region]
            self.layer.refresh(thumbnail=not corrections.lazy, extent=False)
        self.version += 1
        self.changed.emit((*change.ids, *change.neighbours) if change else ())

    def _show(self, labels: Any) -> None:
        assert self.run is not None
        old, placement = self.layer, self.run.source.placement
        layer = self._outputs.show(
            "cells", labels, placement, guard=False, cache=False, **outlined_in(OUTLINE)
        )
        if isinstance(labels, list):
            layer.editable = False
        if layer is not old:
            layer.events.paint.connect(self._on_paint)
            layer.bind_key("Control-Z", self._undo)
            layer.bind_key("Control-Shift-Z", self._redo)
        self._describe()

    def _describe(self) -> None:
        """Note on the layer what File > Save records."""
        if self.layer is not None and self.run:
            source = self.run.source
            facts = {"spacing": source.spacing, "interval": source.interval}
            self.layer.metadata[MARK] |= facts | {"recipe": source.general(self.result.recipe)}
            self.version += 1
            self.changed.emit(None)

    def _undo(self, layer: Layer) -> None:
        """One history holds for the brush and the tools. A layer that was set aside has napari's."""
        self.undo_asked.emit() if layer is self.layer else layer.undo()

    def _redo(self, layer: Layer) -> None:
        self.redo_asked.emit() if layer is self.layer else layer.redo()

    def _on_paint(self) -> None:
        QTimer.singleShot(0, self.painted.emit)  # napari may announce a stroke before it writes it


def _same_pixels(old: LayerSource, new: LayerSource) -> bool:
    """Whether two sources read the same pixels along the same axes, in depth or projected."""
    return (old.axes, old.sizes) == (new.axes, new.sizes)
