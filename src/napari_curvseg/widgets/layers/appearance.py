"""How one image's cells are drawn: outlined or filled, marked, selected, or coloured by a measurement."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from napari import Viewer
from napari.utils.color import ColorArray
from napari.utils.colormaps import DirectLabelColormap, ensure_colormap
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.widgets.layers import palette
from napari_curvseg.widgets.layers.cells import Cells
from napari_curvseg.widgets.layers.features import Features
from napari_curvseg.widgets.layers.outlined import Labels
from napari_curvseg.widgets.layers.outputs import Outputs
from napari_curvseg.widgets.worker import delayed

REST = 120  # milliseconds without an edit or a move before the cells are marked anew
PERCENTILES = (1, 99)  # at the ends of the colour scale
NO_IDS = np.zeros(0, np.int32)


class Appearance(QObject):
    """The layer's `contour` says whether the cells are filled, so napari's own control works too.

    `limits` are the values of the column `coloured_by` at the ends of the colour scale.
    """

    selection_changed = Signal()

    def __init__(self, cells: Cells, outputs: Outputs, features: Features, viewer: Viewer) -> None:
        super().__init__()
        self._cells, self._outputs, self._features = cells, outputs, features
        self._dims, self._camera = viewer.dims, viewer.scene.camera
        self.coloured_by: str | None = None
        self.limits = (0.0, 0.0)
        self.selected: Ints = NO_IDS
        self._layer: Any = None
        self._drawn: tuple[Any, ...] = ()
        self._timer, self._zoom_timer = delayed(REST, self.draw), delayed(REST, self._fit_zoom)
        cells.changed.connect(self._on_change)
        features.changed.connect(self._on_measured)
        viewer.dims.events.ndisplay.connect(self._redraw)
        viewer.dims.events.point.connect(self._on_step)
        viewer.layers.events.inserted.connect(self._on_zoom)
        self._camera.events.zoom.connect(self._on_zoom)

    @property
    def pending(self) -> bool:
        return self._timer.isActive() or self._zoom_timer.isActive()

    @property
    def filled(self) -> bool:
        """The 3D view has no outlines."""
        layer = self._cells.layer
        return layer is not None and (not layer.contour or (self._dims.ndisplay == 3 and layer.ndim > 2))

    def fill(self, filled: bool) -> None:
        if (layer := self._cells.layer) is not None and bool(layer.contour) == filled:
            layer.contour = int(not filled)

    def colour_by(self, column: str | None) -> None:
        self.coloured_by = column
        self.fill(column is not None)
        self.draw()

    def select(self, ids: Iterable[int]) -> None:
        self.selected = np.unique(np.fromiter(ids, np.int32))
        self.draw()
        self.selection_changed.emit()

    def draw(self) -> None:
        """Give the layer its colours, unless it has them."""
        layer, corrections = self._cells.layer, self._cells.corrections
        if layer is None or corrections is None:
            return
        index = self._cells.frame_at(self._dims.point)
        ids, colours = self._fills() if self.filled else self._marks(corrections)
        others = "grey" if self.filled else palette.OUTLINE
        if len(self.selected):
            chosen = np.tile(
                ColorArray(["white" if self.filled else palette.SELECTED]), (len(self.selected), 1)
            )
            chosen[:, 3] = 1 if self.filled else palette.FILL_OPACITY
            ids, colours = np.r_[ids, self.selected], np.vstack([colours, chosen])
        highest = int(corrections.frame_labels(index).ids.max()) if len(ids) else 0
        if (drawn := (self.filled, highest, ids.tobytes(), colours.tobytes())) != self._drawn:
            self._drawn, layer.marked, layer.solid = drawn, ids, self.selected
            if self.filled and not len(ids) and self.coloured_by is None:  # not measured yet
                self._set_colormap(palette.cycle(palette.FILLS))
            else:
                self._set_colormap(palette.by_id(ids, colours, others, highest))

    def _set_colormap(self, colormap: Any) -> None:
        """A direct colormap may change the texture's depth; an event makes napari restore the order."""
        layer = self._cells.layer
        old, layer.colormap = layer.colormap, colormap
        if isinstance(old, DirectLabelColormap) or isinstance(colormap, DirectLabelColormap):
            layer.events.visible()

    def _marks(self, corrections: Corrections) -> tuple[Ints, Floats]:
        """A tiled result gets none before its first correction: they need its whole graph in memory."""
        if corrections.result.tiled and not corrections.edits:
            return palette.NO_COLOURS
        groups = corrections.marks(self._cells.point_on_view(self._dims, self._camera))
        colours = ColorArray(list(palette.MARKS.values()))
        return np.concatenate(groups), np.repeat(colours, list(map(len, groups)), 0)

    def _fills(self) -> tuple[Ints, Floats]:
        rows, table = self._cells.layer.features, self._features.table
        if self.coloured_by in rows and len(rows):
            known = (rows if table is None else table)[self.coloured_by].astype(float).dropna()
            if len(known):
                self.limits = tuple(np.percentile(known, PERCENTILES, method="nearest"))
            low, high = self.limits
            rows = rows[rows[self.coloured_by].notna()]
            shares = (rows[self.coloured_by].to_numpy(float) - low) / (high - low or 1)
            return rows["index"].to_numpy(np.int32), ensure_colormap(palette.SCALE).map(shares.clip(0, 1))
        return self._features.fills

    def _on_change(self, ids: Any) -> None:
        layer = self._cells.layer
        if layer is not self._layer:
            self._layer, self._drawn = layer, ()
            layer.events.contour.connect(self._redraw)
            self.fill(self.coloured_by is not None)
        if len(self.selected) and (ids is None or np.isin(self.selected, ids).any()):
            self.select([])
        if self.filled:
            return self.draw()
        if ids is None and len(layer.marked):  # other cells have these ids now
            self._drawn, layer.marked = (), NO_IDS
            self._set_colormap(palette.by_id(*palette.NO_COLOURS, palette.OUTLINE, 0))
        self._timer.start()

    def _redraw(self) -> None:
        if (layer := self._cells.layer) is not None:
            layer.opacity = palette.FILL_OPACITY if self.filled else palette.OUTLINE_OPACITY
            self.draw()

    def _on_measured(self) -> None:
        if self.filled:
            self.draw()

    def _on_step(self) -> None:
        self._timer.start()

    def _on_zoom(self) -> None:
        self._zoom_timer.start()

    def _fit_zoom(self) -> None:
        """napari itself thins a multiscale layer to at most two pixels in one of the screen."""
        for layer in self._outputs.layers:
            if isinstance(layer, Labels):
                stride = math.ceil(1 / (self._camera.zoom * abs(layer.extent.step[-1])))
                stride = min(stride, 2) if layer.multiscale else stride
                if stride != layer.stride:
                    layer.stride = stride
                    layer.refresh(extent=False)
