"""A sheet as a Qt table model: label columns, value columns, then each row's sum."""

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from pgmstudio.engine.core.column_format import ColumnFormat
from pgmstudio.engine.core.formatting import digits, number_text
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.model.cpds.rows import row_fault
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheets import Implied, Sheet
from pgmstudio.ui.results.contrast import ink_on
from pgmstudio.ui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
NO_INDEX = QModelIndex()
Role = Qt.ItemDataRole
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter

#: A fitted row that rests on fewer rows of data is shown in the warning colour.
_THIN_SUPPORT = 5
#: The share of the accent colour in the background of a fully shaded cell.
_DARKEST_SHADE = 0.38
#: Choosing common decimals for more cells than this would slow every edit.
_MOST_ALIGNED_CELLS = 100_000


def _layout(sheet: Sheet) -> tuple[object, ...]:
    """Return all that two sheets share if one can replace the other without a reset."""
    return (
        type(sheet),
        sheet.name,
        sheet.states,
        sheet.shown_titles,
        sheet.values.shape,
        sheet.extras,
    )


class SheetModel(QAbstractTableModel):
    """Gives the text and colours of a sheet's cells. It reports typing, but changes nothing."""

    #: Text was typed in a cell: (row, value column, text).
    typed = Signal(int, int, str)

    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        #: The number of label columns, which is also the position of the first value column.
        self.labels = 0
        self._rows = 0
        self._value_columns = 0
        #: The format of the sheet's values, for each precision at which it has been shown.
        self._formats: dict[int, ColumnFormat] = {}

    def show(self, sheet: Sheet | None) -> bool:
        """Show a sheet, and return whether the model was reset.

        If only numbers changed it is not, so that the cursor stays where it is.
        """
        self._formats = {}
        if self.sheet and sheet and _layout(self.sheet) == _layout(sheet):
            self.sheet = sheet
            return False
        self.beginResetModel()
        self.sheet = sheet
        self.labels = len(sheet.label_titles) if sheet else 0
        self._rows, self._value_columns = sheet.values.shape if sheet else (0, 0)
        self.endResetModel()
        return True

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self._rows

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        if parent.isValid() or not self.sheet:
            return 0
        return self.labels + self._value_columns + len(self.sheet.extras)

    def holds_value(self, column: int) -> bool:
        """Return whether a column is one of numbers that can be edited."""
        return 0 <= column - self.labels < self._value_columns

    def flags(self, index: Index) -> Qt.ItemFlag:
        """Let the value cells be typed in, unless the sheet's cells are picked by clicking."""
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        is_typed = self.sheet and not (self.sheet.picks_one or self.sheet.read_only)
        if self.holds_value(index.column()) and is_typed:
            flags |= Qt.ItemFlag.ItemIsEditable
        return flags

    def title(self, column: int) -> str:
        """Return the header of a column of any kind."""
        assert self.sheet
        if column < self.labels:
            return self.sheet.shown_titles[column]
        return (*self.sheet.states, *self.sheet.extras)[column - self.labels]

    def _implied(self, column: int) -> Implied | None:
        assert self.sheet
        position = column - self.labels - self._value_columns
        return self.sheet.implied[position] if 0 <= position < len(self.sheet.implied) else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical or not 0 <= section < self.columnCount():
            return None
        if role == Role.DisplayRole:
            return self.title(section)
        if role == Role.ToolTipRole:
            implied = self._implied(section)
            return tooltip(implied.tip if implied else self.title(section))
        if role == Role.ForegroundRole and self.holds_value(section):
            return theme.current().text
        if role == Role.TextAlignmentRole:
            return RIGHT if section >= self.labels else Qt.AlignmentFlag.AlignVCenter
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        """Return a cell's text, colour, alignment or tooltip."""
        if self.sheet is None:
            return None
        row = index.row()
        column = index.column()
        if role == Role.TextAlignmentRole:
            return RIGHT if column >= self.labels else None
        if self.holds_value(column):
            return self._value_data(self.sheet, row, column - self.labels, role)
        faulty = self.sheet.faulty[row]
        if role == Role.BackgroundRole:
            return theme.current().error_tint if faulty else theme.current().window
        if role == Role.ToolTipRole and faulty and self.sheet.sums_to_one:
            return tooltip(f"This row {row_fault(self.sheet.values[row])}.")
        if column < self.labels:
            if role == Role.ToolTipRole:
                return tooltip(self.sheet.label(row, column))
            return self.sheet.label(row, column) if role == Role.DisplayRole else None
        if implied := self._implied(column):
            return self._implied_data(implied, row, role)
        if self.title(column) == "Sum":
            return self._sum_data(self.sheet, row, role)
        return self._support_data(self.sheet.node.support[row], role)

    def _implied_data(self, implied: Implied, row: int, role: int) -> Any:
        if role == Role.ForegroundRole:
            return theme.current().muted
        if role != Role.DisplayRole or row >= len(implied.numbers):
            return None
        number = float(implied.numbers[row])
        if math.isnan(number):
            return None
        return f"{number:.3f}" if implied.is_probability else number_text(number)

    def _sum_data(self, sheet: Sheet, row: int, role: int) -> Any:
        faulty = sheet.faulty[row]
        if role == Role.ForegroundRole:
            return theme.current().error if faulty else theme.current().muted
        if role != Role.DisplayRole:
            return None
        total = sheet.values[row].sum()
        if math.isnan(total):
            return "⚠ empty"
        return f"⚠ {total:.5g}" if faulty else f"{total:.5g}"

    def _support_data(self, support: float, role: int) -> Any:
        if role == Role.ForegroundRole:
            return theme.current().warning if support < _THIN_SUPPORT else theme.current().muted
        if role == Role.DisplayRole:
            return f"{support:,.1f}".removesuffix(".0")
        return None

    def _value_text(self, sheet: Sheet, value: float) -> str:
        if sheet.values.size > _MOST_ALIGNED_CELLS:
            return number_text(value)
        if digits() not in self._formats:
            self._formats[digits()] = ColumnFormat.of(sheet.values.ravel())
        return self._formats[digits()].text(value)

    def _value_data(self, sheet: Sheet, row: int, column: int, role: int) -> Any:
        value = float(sheet.values[row, column])
        colours = theme.current()
        if sheet.picks_one and role == Role.DisplayRole:
            return "●" if value == 1 else "○"
        if math.isnan(value):
            return colours.error_tint if role == Role.BackgroundRole else None
        if role == Role.DisplayRole:
            # A typed comma is a decimal mark, so a cell must not suggest that it groups digits.
            return self._value_text(sheet, value).replace(",", "")
        if role in (Role.EditRole, Role.ToolTipRole):
            return format_number(value)
        if role in (Role.BackgroundRole, Role.ForegroundRole) and sheet.is_shaded(row):
            strength = min(abs(value) / sheet.fully_shaded, 1)
            tint = colours.accent if value >= 0 else colours.warning
            fill = theme.mix(colours.surface, tint, _DARKEST_SHADE * strength)
            return fill if role == Role.BackgroundRole else ink_on(fill)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.typed.emit(index.row(), index.column() - self.labels, str(value))
        return True
