"""The Labels layer of a whole image's result, kept in step with its corrections."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from napari_curvseg.edits import Change, Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.layers.outputs import Outputs
from napari_curvseg.widgets.layers.source import MARK
from napari_curvseg.widgets.run import Correct, Run

QUICK = 2**23  # pixels that the main thread can go over between two frames
OPACITY = 0.45


class Cells(QObject):
    """The layer has its own copy of the labels. Wherever it differs, the user has painted.

    `changed` gives the ids whose measurements are stale, or None for all.
    """

    changed = Signal(object)
    painted, undo_asked, redo_asked = Signal(), Signal(), Signal()

    def __init__(self, outputs: Outputs) -> None:
        super().__init__()
        self._outputs = outputs
        self.version = 0  # counts the changes
        self.run: Run | None = None
        self.corrections: Corrections | None = None

    @property
    def layer(self) -> Any:
        return self._outputs.get("cells")

    @property
    def result(self) -> Any:
        """The result at the level on show, without the corrections."""
        return self.corrections.result if self.corrections else self.run and self.run.result

    @property
    def editable(self) -> Corrections:
        if self.layer is None:
            raise CurvsegError("There are no cells yet; press Run in Segment, on the whole image.")
        if self.corrections is None:
            raise CurvsegError(
                "This result is too large to correct; crop the image, or lower its resolution."
            )
        return self.corrections

    def in_labels(self, point: Any) -> Any:
        """A place in the layer, which may have a channel axis, as one in the labels."""
        return np.compress([role != "C" for role in self.layer.metadata[MARK]["axes"]], point)

    def in_layer(self, point: Any) -> Any:
        axes = self.layer.metadata[MARK]["axes"]
        return np.insert(point, axes.index("C"), 0) if "C" in axes else np.array(point)

    def carrier(self, source: Any) -> Correct:
        """The function with which the worker lays the present corrections over a new result."""
        self.absorb_paint()
        fits = self.run is not None and _same_pixels(self.run.source, source)
        return self.corrections.on if self.corrections and fits else Corrections

    def land(self, run: Run, *, replacing: bool = False) -> None:
        """Show a new result. Corrections that it cannot take over stay behind, in a layer of their own."""
        self.absorb_paint()
        old, new, labels = self.corrections, run.corrections, run.labels
        if old and new and self.run and _same_pixels(self.run.source, run.source) and not replacing:
            if [*map(id, old.edits)] != [*map(id, new.edits)]:  # the user went on while the worker ran
                labels, new = old.follow(new.result).copy(), old
        elif old and old.edits:
            self._outputs.set_aside("cells")
        self.run, self.corrections = run, new
        self._show(labels)

    def adjust(self, values: dict[str, Any]) -> None:
        """Read the same cut at another level, or with other filters."""
        self.absorb_paint()
        self._show(self.editable.adjust(**values).copy())

    def edit(self, action: Callable[[Corrections], Change | None]) -> Change | None:
        corrections = self.editable
        if corrections.labels.size <= QUICK:
            self.absorb_paint()
        change = action(self.editable)
        self._redraw(change)
        return change

    def absorb_paint(self) -> None:
        """Turn whatever was painted on the layer into a correction, which outlives the slider and reruns."""
        if self.layer is None or self.corrections is None or self.run is None:
            return
        if self.layer.data.shape != self.run.source.placement.padded(self.corrections.labels).shape:
            self._outputs.set_aside("cells")
            return
        painted = np.asarray(self.run.source.placement.unpadded(self.layer.data))
        differs = painted != self.corrections.labels
        if differs.any():
            self._redraw(self.corrections.paint(differs, painted[differs]))

    def _redraw(self, change: Change | None) -> None:
        if change and change.region and self.run:
            shown = self.run.source.placement.unpadded(self.layer.data)
            shown[change.region] = self.editable.labels[change.region]
            self.layer.refresh(extent=False)
        self.version += 1
        self.changed.emit((*change.ids, *change.neighbours) if change else ())

    def _show(self, labels: Any) -> None:
        assert self.run is not None
        source, old = self.run.source, self.layer
        layer = self._outputs.show(
            "cells",
            labels,
            source.placement,
            guard=not self.corrections,
            overview=self.run.overview,
            opacity=OPACITY,
        )
        recipe = source.general(self.result.recipe)
        spacing = source.spacing if source.calibrated else None
        layer.metadata[MARK] |= {"recipe": recipe, "spacing": spacing, "interval": source.interval}
        if layer is not old:
            layer.events.paint.connect(self._on_paint)
            layer.bind_key("Control-Z", self._undo)
            layer.bind_key("Control-Shift-Z", self._redo)
        self.version += 1
        self.changed.emit(None)

    def _undo(self, layer: Any) -> None:
        """One history holds for the brush and the tools. A layer that was set aside has napari's."""
        self.undo_asked.emit() if layer is self.layer and self.corrections else layer.undo()

    def _redo(self, layer: Any) -> None:
        self.redo_asked.emit() if layer is self.layer and self.corrections else layer.redo()

    def _on_paint(self) -> None:
        QTimer.singleShot(0, self.painted.emit)  # napari may announce a stroke before it writes it


def _same_pixels(old: Any, new: Any) -> bool:
    """Whether two sources read the same pixels along the same axes, in depth or projected."""
    return (old.axes, old.sizes) == (new.axes, new.sizes)
