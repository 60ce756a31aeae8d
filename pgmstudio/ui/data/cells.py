"""A table's rows, and the list of its columns, as Qt models."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.column_format import ColumnFormat
from pgmstudio.engine.core.formatting import digits
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.results.sorting import SortableCells, cell_ranks
from pgmstudio.ui.results.tables import LABELS
from pgmstudio.ui.widgets import tooltip

#: A column's width is fitted to at most this many of its labels.
_MAX_MEASURED_LABELS = 100
#: In characters: a longer decimal is rounded, and a longer text is cut.
_MAX_NUMBER_LENGTH = 12
_MAX_TEXT_LENGTH = 200
#: Putting s2 before s10 takes too long for more different texts than this.
_MAX_NATURALLY_SORTED = 50_000


def _sort_keys(column: Column) -> Floats:
    """Return a key for each row: by size, by the order of an ordinal, or else by the text."""
    if column.kind == "numeric" or column.all_numbers:
        return column.numbers
    if column.kind == "ordinal":
        return column.ranks
    spellings = column.spellings
    if len(spellings) <= _MAX_NATURALLY_SORTED:
        ranks = cell_ranks(spellings.to_list())
    else:
        ranks = spellings.str.to_lowercase().rank("dense").to_numpy()
    return np.append(ranks, np.nan)[column.cells]


def _rounding(column: Column) -> ColumnFormat | None:
    """Return a format for a column of long decimals. Others are shown as they were written."""
    if column.kind != "numeric":
        return None
    spellings = column.spellings.str
    is_long = (spellings.len_bytes() > _MAX_NUMBER_LENGTH) & spellings.contains(".", literal=True)
    return ColumnFormat.of(column.spelled_numbers) if is_long.any() else None


class RowCells(SortableCells):
    """The table itself. Missing cells are shaded, and columns that nothing uses are muted."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        self._roundings: dict[tuple[int, int], ColumnFormat | None] = {}

    def sort_keys(self, column: int) -> Floats:
        return _sort_keys(self.table.columns[column])

    def _text(self, position: int, row: int) -> str:
        column = self.table.columns[position]
        key = (position, digits())
        if key not in self._roundings:
            self._roundings[key] = _rounding(column)
        cell = column.cell(row) or ""
        rounding = self._roundings[key]
        if cell and rounding and np.isfinite(number := column.spelled_numbers[column.cells[row]]):
            return rounding.text(float(number))
        return cell[:_MAX_TEXT_LENGTH]

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self.table.rows

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return self.source_row(section) + 1 if role == Role.DisplayRole else None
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
        row = self.source_row(index.row())
        if role == Role.DisplayRole:
            return self._text(index.column(), row)
        if role == Role.EditRole:
            return column.cell(row)
        if role == Role.ToolTipRole and self._roundings.get((index.column(), digits())):
            return tooltip(column.cell(row) or "")
        if role == Role.BackgroundRole and column.cells[row] < 0:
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
