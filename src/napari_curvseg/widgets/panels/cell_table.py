"""A sortable table of the cells' measurements."""

from typing import Any, cast

import numpy as np
import pandas as pd
from qtpy.QtCore import (  # type: ignore[attr-defined]
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    Qt,
    Signal,
)
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_curvseg.engine.arrays import Ints
from napari_curvseg.widgets.wording import rounded

ROW_HEIGHT, LEAST_HEIGHT = 20, 170  # pixels of the screen
DISPLAY = Qt.ItemDataRole.DisplayRole


class _Rows(QAbstractTableModel):
    """Qt asks only for the rows on view, so a table of any length opens at once."""

    rows = pd.DataFrame({"index": []})

    def rowCount(self, _parent: Any = None) -> int:
        return len(self.rows)

    def columnCount(self, _parent: Any = None) -> int:
        return len(self.rows.columns)

    def data(self, index: Any, role: int = DISPLAY) -> str | None:
        return rounded(self.rows.iat[index.row(), index.column()]) if role == DISPLAY else None

    def headerData(self, section: int, orientation: Any, role: int = DISPLAY) -> str | None:
        if orientation != Qt.Orientation.Horizontal or role != DISPLAY:
            return None
        return str(self.rows.columns[section]) if section else "label"

    def replace(self, rows: pd.DataFrame) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()


class CellTable(QTableView):
    """`chosen` gives the rows that the user has selected."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._model, self._quiet = _Rows(), False
        self._ids: Ints = np.zeros(0, np.int32)
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setMinimumHeight(LEAST_HEIGHT)
        self.setStyleSheet("QHeaderView::section { padding: 2px 6px }")
        side = cast(QHeaderView, self.verticalHeader())
        self._head = cast(QHeaderView, self.horizontalHeader())
        self._selection = cast(QItemSelectionModel, self.selectionModel())
        side.hide()
        side.setDefaultSectionSize(ROW_HEIGHT)
        self._head.setResizeContentsPrecision(0)
        self._head.setSortIndicatorShown(True)
        self._head.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._head.sortIndicatorChanged.connect(lambda *_: self.show_rows(self.rows))
        self._selection.selectionChanged.connect(self._on_selection)

    @property
    def rows(self) -> pd.DataFrame:
        """In the order on show."""
        return self._model.rows

    def show_rows(self, rows: pd.DataFrame) -> None:
        by = rows.columns[min(self._head.sortIndicatorSection(), len(rows.columns) - 1)]
        ascending = self._head.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
        resized = list(rows) != list(self.rows)
        self._model.replace(rows.sort_values(by, ascending=ascending, kind="stable"))
        if resized:
            self.resizeColumnsToContents()
        self.show_selected(self._ids)

    def show_selected(self, ids: Ints) -> None:
        self._ids = ids
        if self._quiet:
            return
        chosen, selection = self.rows["index"].isin(ids).to_numpy(), QItemSelection()
        runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).tolist()
        for start, stop in runs:
            selection.select(
                self._model.index(start, 0), self._model.index(stop - 1, self._model.columnCount() - 1)
            )
        self._quiet = True
        self._selection.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False
        if runs:
            self.scrollTo(self._model.index(runs[0][0], max(self.columnAt(0), 0)))

    def _on_selection(self) -> None:
        if not self._quiet:
            parts = cast(Any, self._selection.selection())
            self._quiet = True
            self.chosen.emit(
                self.rows.iloc[[row for part in parts for row in range(part.top(), part.bottom() + 1)]]
            )
            self._quiet = False
