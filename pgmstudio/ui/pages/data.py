"""The tab of an open table."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt

from pgmstudio.controller.workspace import OpenTable
from pgmstudio.engine.data.table import Table
from pgmstudio.methods.summaries import table_size
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.results.tables import ReadOnlyTable
from pgmstudio.ui.widgets import STRETCH, Banner, ElidedLabel, button, column, row, tooltip


class TableCells(QAbstractTableModel):
    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table = table

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self._table.rows

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self._table.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == Role.DisplayRole else None
        own = self._table.columns[section]
        if role == Role.DisplayRole:
            return f"{own.name}\n{own.kind}"
        if role == Role.ForegroundRole and not own.reason:
            return theme.current().text
        if role == Role.ToolTipRole:
            left_out = f"\nLeft out of learning: it {own.reason}." if own.reason else ""
            return tooltip(f"{own.name}\n{own.missing:,} missing{left_out}")
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        own = self._table.columns[index.column()]
        if role == Role.DisplayRole:
            return (own.cell(index.row()) or "")[:200]
        if role == Role.BackgroundRole and own.cells[index.row()] < 0:
            return theme.current().track
        if role == Role.ForegroundRole and own.reason:
            return theme.current().muted
        return RIGHT if role == Role.TextAlignmentRole and own.kind == "numeric" else None


class DataPage(Page):
    symbol = "table"

    def __init__(self, item: OpenTable, learn: Callable[[], None]) -> None:
        super().__init__()
        self.item = self.opened = item
        self.banner = Banner()
        self.view = ReadOnlyTable(TableCells(item.table), numbered=True)
        self.learn = button("Learn a network…", learn, "primary", "creation")
        heading = ElidedLabel("heading")
        heading.setText(self.size_text())
        top = column(row(heading, STRETCH, self.learn), self.banner, margin=8)
        self.setLayout(column(top, self.view, gap=0))
        self.setFocusProxy(self.view)

    def size_text(self) -> str:
        return table_size(self.opened.table)
