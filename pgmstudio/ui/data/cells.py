"""A table's rows, and the list of its columns, as Qt models."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt

from pgmstudio.engine.data.table import Column, Table
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.results.tables import LABELS
from pgmstudio.ui.widgets import tooltip

#: A column's width is fitted to at most this many of its labels.
_MAX_MEASURED_LABELS = 100
#: In characters: a longer decimal is rounded, and a longer text is cut.
_MAX_NUMBER_LENGTH = 12
_MAX_TEXT_LENGTH = 200


def _display_text(column: Column, row: int) -> str:
    cell = column.cell(row) or ""
    if column.kind == "numeric" and len(cell) > _MAX_NUMBER_LENGTH and "." in cell:
        return f"{column.spelled_numbers[column.cells[row]]:.8g}"
    return cell[:_MAX_TEXT_LENGTH]


class RowCells(QAbstractTableModel):
    """The table itself. Missing cells are shaded, and columns that nothing uses are muted."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self.table.rows

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == Role.DisplayRole else None
        column = self.table.columns[section]
        if role == Role.DisplayRole:
            return column.name
        if role == LABELS and column.is_discrete:
            return column.spellings.head(_MAX_MEASURED_LABELS).to_list()
        if role == Role.ForegroundRole and not column.reason:
            return theme.current().text
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        """Return a cell's text or look. The edit role has the text in full."""
        column = self.table.columns[index.column()]
        if role == Role.DisplayRole:
            return _display_text(column, index.row())
        if role == Role.EditRole:
            return column.cell(index.row())
        if role == Role.BackgroundRole and column.cells[index.row()] < 0:
            return theme.current().track
        if (
            role == Role.ForegroundRole
            and column.reason
            and column.kind not in ("text", "sequence")
        ):
            return theme.current().muted
        if role == Role.TextAlignmentRole and column.kind == "numeric":
            return RIGHT
        return None


class ColumnCells(QAbstractTableModel):
    """A row for each of the table's columns: its name, its role and its missing values."""

    _TITLES = ("Column", "Role", "Missing")

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self._TITLES)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole
        return self._TITLES[section] if is_title else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        """Return a cell's text or look. The tooltip says why a column is not learned from."""
        column = self.table.columns[index.row()]
        title = self._TITLES[index.column()]
        if role == Role.DisplayRole:
            if title == "Missing":
                return f"{column.missing:,}"
            return column.name if title == "Column" else column.kind.capitalize()
        if role == Role.ToolTipRole:
            return tooltip(f"{column.name} {column.reason}".strip())
        if role == Role.ForegroundRole and column.reason:
            return theme.current().muted
        if role == Role.TextAlignmentRole and title == "Missing":
            return RIGHT
        return None
