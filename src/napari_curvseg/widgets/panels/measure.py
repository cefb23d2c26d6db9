"""The Measure widget: a table and a plot of the cells, which share one selection with the canvas."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox

from napari_curvseg.edits.positions import in_labels
from napari_curvseg.io.messages import counted
from napari_curvseg.widgets.panels.cell_plot import CellPlot
from napari_curvseg.widgets.panels.cell_table import CellTable
from napari_curvseg.widgets.panels.colouring import add_colouring
from napari_curvseg.widgets.panels.controls import set_choices
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.panels.saving import add_saving
from napari_curvseg.widgets.tools.camera import look_at
from napari_curvseg.widgets.tools.hand import Clicks, under_mouse
from napari_curvseg.widgets.wording import describe

SERIES_COLUMNS = {"T": "frame", "Z": "plane"}
PLACES = ("frame", "time_s", "plane", "track", "parent")  # columns that are not worth a plot


class MeasureWidget(Panel):
    """The table and the histogram hold the rows of the layer's features: of tracked cells, one frame's."""

    def build(self, form: Form) -> None:
        self.table, self.plot, self._clicks = CellTable(), CellPlot(), Clicks(self.session, self._pick)
        self._listed: Any = None
        self._plotted: tuple[Any, ...] = ()
        column = ComboBox(name="plot", label="Plot", tooltip="The measurement to plot.")
        over_time = CheckBox(name="over_time", text="Over time", tooltip="Plot it against the frame.")

        def update() -> bool:
            names = [name for name in self._columns if name not in PLACES]
            chosen = column.value if column.value in names else next(iter(names), None)
            set_choices(column, [(name, name) for name in names], chosen)
            over_time.native.setVisible("frame" in self._columns)
            return bool(names)

        form.add(column, over_time, update=update)
        form.on_change(column, lambda: None)
        form.on_change(over_time, lambda: None)
        form.add(self.plot, update=self._update_plot)
        form.add(self.table, update=self._update_table)
        add_colouring(form)
        self.add_status()
        add_saving(form)
        for view in (self.table, self.plot):
            view.chosen.connect(lambda rows: self.session.attempt(partial(self._choose, rows)))

    def status_text(self) -> str:
        job = self.session.job
        if self.session.alarmed or (job and job.cells.layer is not None and not self._columns):
            return self.session.status
        if job is None or not self._columns:
            return "Segment an image first."
        if count := len(job.appearance.selected):
            return f"{counted(count, 'cell')} selected. Shift-click on the canvas to add one."
        return f"{self.session.status} Click a cell, a row or a bar, or drag across the plot."

    @property
    def _columns(self) -> list[str]:
        job = self.session.job
        return job.features.columns if job and job.cells.layer is not None else []

    def _update_table(self) -> bool:
        if self._columns and self.in_front:
            job = self.session.current
            if (rows := job.cells.layer.features) is not self._listed and "index" in rows:
                self._listed = rows
                self.table.show_rows(rows)
            self.table.show_selected(job.appearance.selected)
        return bool(self._columns)

    def _update_plot(self) -> bool:
        column = self.controls["plot"].value
        if column in self._columns and self.in_front:
            session, job = self.session, self.session.current
            rows, frame, selected = job.cells.layer.features, None, job.appearance.selected
            if self.controls["over_time"].value and "frame" in self._columns:
                index = job.cells.frame_at(session.viewer.dims.point)
                rows, frame = job.features.table, index[job.cells.result.layout.series.index("T")]
            plotted = rows, column, frame, selected.tolist()
            stale = not self._plotted or rows is not self._plotted[0] or plotted[1:] != self._plotted[1:]
            if stale and rows is not None and column in rows:
                self._plotted = plotted
                self.plot.show_rows(rows, column, selected, frame)
        return bool(self._columns)

    def _choose(self, rows: Any) -> None:
        """Select some rows' cells, and go to a single one."""
        session, cells = self.session, self.session.current.cells
        session.current.bring_forward(None)
        session.current.appearance.select(rows["index"])
        if len(rows) == 1:
            row, layout = rows.iloc[0], cells.result.layout
            index = tuple(int(row.get(SERIES_COLUMNS[role], 0)) for role in layout.series)
            pixels = np.argwhere(cells.editable.frame_labels(index).draw() == row["index"])
            if len(pixels):
                look_at(session, in_labels(layout, [*index, *pixels.mean(0).round().astype(int)]))

    def _pick(self, click: Any) -> None:
        """Select the cell under a click. With Shift, add it to the selection or take it out."""
        if self._columns:
            job = self.session.current
            point = under_mouse(job.cells.layer, click)
            label = 0 if point is None else job.cells.label_at(job.cells.in_labels(point))
            kept = {*job.appearance.selected} if "Shift" in click.modifiers else set()
            job.appearance.select((kept ^ {label}) - {0})

    def on_view(self) -> None:
        """A tab that is covered takes no clicks, and leaves no cells selected."""
        self._clicks.listen(self.in_front)
        if not self.in_front and self.session.job:
            self.session.job.appearance.select([])
        elif self.session.job and self.session.job.cut and not self.session.worker.busy:
            self.session.say(f"{describe(self.session.job)}.")
        self.refresh()
