"""The cells' measurements, as the features of their layer."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from napari_curvseg.io.units import unit_size
from napari_curvseg.widgets.layers.cells import Cells
from napari_curvseg.widgets.layers.palette import NO_COLOURS, unlike_neighbours
from napari_curvseg.widgets.layers.source import LayerSource
from napari_curvseg.widgets.run import nuclei_data
from napari_curvseg.widgets.worker import Worker, delayed

REST = 150  # milliseconds without a change before the cells are measured
MOST_MEASURED = 2**27  # pixels; larger labels are measured only when their tables are saved


def in_units(table: Any, source: LayerSource) -> Any:
    """A table in micrometres, in the unit of the source's layer. One in pixels stays as it is."""
    factor = 1 / unit_size("X", source.unit)
    lengths = {name: m for name in table if (m := re.fullmatch(r"(?!mean_|total_)(.+_)um([23]?)", name))}
    scaled = {name: table[name] * factor ** int(found[2] or 1) for name, found in lengths.items()}
    names = {name: f"{found[1]}{source.unit}{found[2]}" for name, found in lengths.items()}
    return table.assign(**scaled).rename(columns=names)


class Features(QObject):
    """Measures the cells in a thread after each change. Until then, the stale rows are left out.

    `table` has the rows of all frames, and `fills` the ids and colours with which neighbours differ.
    """

    changed = Signal()

    def __init__(self, cells: Cells, dims: Any) -> None:
        super().__init__()
        self._cells, self.worker = cells, Worker()
        self._timer = delayed(REST, self._measure)
        self.columns: list[str] = []
        self.fills = NO_COLOURS
        self._dims, self._time = dims, -1
        self.table: Any = None
        cells.changed.connect(self._on_change)
        dims.events.point.connect(self._on_step)

    @property
    def pending(self) -> bool:
        return self._timer.isActive() or self.worker.busy

    def stop(self) -> None:
        self._timer.stop()
        self.worker.cancel()

    def _on_change(self, ids: Sequence[int] | None) -> None:
        layer = self._cells.layer
        if ids is not None and not ids:
            return
        self.stop()
        self.table = None
        if len(layer.features):
            kept = layer.features[:0] if ids is None else layer.features[~layer.features["index"].isin(ids)]
            layer.features = kept.reset_index(drop=True)
        if ids is None:
            self.fills = NO_COLOURS
        self._timer.start()

    def _measure(self) -> None:
        run, layer, project = self._cells.run, self._cells.layer, self._cells.project
        if run is None or layer is None or project is None or project.labels.size > MOST_MEASURED:
            return

        def work() -> Any:
            table, junctions = project.measure()
            table = in_units(table, run.source).assign(index=table["label"]).drop(columns="label")
            pairs = junctions[["label_a", "label_b"]].to_numpy(np.int32)
            return (
                table,
                unlike_neighbours(pairs, table["index"].to_numpy(np.int32)),
                nuclei_data(project.corrections),
            )

        def done(measured: Any) -> None:
            table, self.fills, nuclei = measured
            self._cells.pair_nuclei(nuclei)
            self.columns = [
                name for name in table if name != "index" and (name != "frame" or table[name].any())
            ]
            self.table = table[["index", *self.columns]]
            self._show()

        self.worker.start(work, done)

    def _frame_on_view(self) -> int | None:
        """Only for tracked cells: a track's id has a row in each frame, and a layer takes one for each id."""
        layer, result = self._cells.layer, self._cells.result
        if layer is None or not result.layout.tracked:
            return None
        return int(self._cells.frame_at(self._dims.point)[result.layout.series.index("T")])

    def _show(self) -> None:
        table, time = self.table, self._frame_on_view()
        self._time = -1 if time is None else time
        self._cells.layer.features = (
            table if time is None else table[table["frame"] == time].reset_index(drop=True)
        )
        self.changed.emit()

    def _on_step(self) -> None:
        if self.table is not None and self._frame_on_view() not in (None, self._time):
            self._show()
