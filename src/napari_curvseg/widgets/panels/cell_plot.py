"""A histogram of one measurement, or its course over time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Signal  # type: ignore[attr-defined]

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.widgets.layers.palette import SELECTED

HEIGHT = 170  # pixels of the screen
BINS, MOST_LINES = 30, 50
BARS, INK, FONT_SIZE = "#5b8fd6", "#8c929c", 8  # legible in the dark and the light theme


def bin_edges(values: Floats) -> Floats:
    """A count with few values gets a bar for each."""
    if len(values) and np.ptp(values) < BINS and (values == values.round()).all():
        return np.arange(values.min() - 0.5, values.max() + 1)
    return np.histogram_bin_edges(values, BINS)


class CellPlot(FigureCanvasQTAgg):
    """`chosen` gives the rows under a click or a drag: whole bars, or over time the nearest cell."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(Figure(layout="constrained", facecolor="none"))  # type: ignore[no-untyped-call]
        self.setFixedHeight(HEIGHT)
        self.axes = self.figure.subplots()
        self._rows, self._column, self._over_time = pd.DataFrame(), "", False
        self._edges: Floats = np.zeros(0)
        self._pressed_at: float | None = None
        self.mpl_connect("button_press_event", self._on_press)
        self.mpl_connect("button_release_event", self._on_release)

    def show_rows(self, rows: pd.DataFrame, column: str, selected: Ints, frame: int | None = None) -> None:
        """With the `frame` on view, the plot is over time."""
        rows = rows[np.isfinite(rows[column].astype(float))].astype({column: float})
        self._rows, self._column, self._over_time = rows, column, frame is not None
        axes, chosen = self.axes, rows[rows["index"].isin(selected)]
        axes.clear()
        if frame is None:
            self._edges = bin_edges(rows[column].to_numpy())
            for part, colour in ((rows, BARS), (chosen, SELECTED)):
                axes.stairs(np.histogram(part[column], self._edges)[0], self._edges, fill=True, color=colour)
        else:
            by_frame = rows.groupby("frame")[column]
            median = by_frame.median()
            axes.fill_between(
                median.index, by_frame.quantile(0.25), by_frame.quantile(0.75), color=BARS, alpha=0.3
            )
            axes.plot(median, color=BARS)
            for _, track in chosen[chosen["index"].isin(selected[:MOST_LINES])].groupby("index"):
                axes.plot(track["frame"], track[column], ".-", color=SELECTED, linewidth=1)
            axes.axvline(frame, color=INK, linewidth=1)
        across, up = ("frame", "median and quartiles") if self._over_time else (column, "cells")
        axes.set_xlabel(across, color=INK, fontsize=FONT_SIZE, parse_math=False)
        axes.set_ylabel(up, color=INK, fontsize=FONT_SIZE)
        axes.locator_params("x" if self._over_time else "y", integer=True)
        axes.set_facecolor("none")
        axes.tick_params(colors=INK, labelsize=FONT_SIZE)
        axes.spines[:].set_color(INK)
        axes.spines[["top", "right"]].set_visible(False)
        self.draw_idle()  # type: ignore[no-untyped-call]

    def _on_press(self, event: Any) -> None:
        self._pressed_at = event.xdata

    def _on_release(self, event: Any) -> None:
        if self._pressed_at is None or self._rows.empty:
            return
        x, y = self.axes.transData.inverted().transform((event.x, event.y))
        rows, values = self._rows, self._rows[self._column]
        if self._over_time:
            away = (rows["frame"] - x).abs()
            self.chosen.emit(rows.loc[[(values[away == away.min()] - y).abs().idxmin()]])
        else:
            first, last = np.digitize(sorted([self._pressed_at, x]), self._edges[1:-1])
            bars = np.digitize(values, self._edges[1:-1])
            self.chosen.emit(rows[(bars >= first) & (bars <= last)])
