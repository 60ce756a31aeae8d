"""Tables to read and copy from."""

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QItemSelectionRange, Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.column_format import ColumnFormat
from pgmstudio.engine.core.formatting import digits
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.data.writer import rows_as_text
from pgmstudio.methods.results import TableBlock, cell_text
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.results.contrast import ink_on
from pgmstudio.ui.results.sorting import SortableCells, cell_number, cell_ranks
from pgmstudio.ui.widgets import tooltip

#: A header role: texts that the column must have room for, which a sample of rows may miss.
LABELS = Role.UserRole
#: A cell role: the length of its bar, from -1 to 1.
BAR = Role.UserRole + 1

_MOST_SIZED_COLUMNS = 80
_MEASURED_CELLS = 400
_WIDEST_COLUMN = 460
_MOST_COPIED_CELLS = 200_000


def selected_ranges(view: QTableView) -> list[QItemSelectionRange]:
    """Return the selection as ranges, since listing a long table's cells takes seconds."""
    selection = view.selectionModel().selection()
    return [selection.at(position) for position in range(selection.count())]


def detach_headers(view: QTableView) -> None:
    """Stop the headers following the selection, for which they read every row at each paint."""
    for header in (view.horizontalHeader(), view.verticalHeader()):
        header.setSelectionModel(QItemSelectionModel(view.model(), view))


class _Bars(QStyledItemDelegate):
    """A bar behind each number: its length is the size, and its colour the sign."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if share := index.data(BAR):
            bar = option.rect.adjusted(2, 3, -2, -3)
            colours = theme.current()
            bar.setWidth(round(bar.width() * abs(share)))
            hue = colours.accent if share > 0 else colours.warning
            painter.fillRect(bar, theme.mix(colours.surface, hue, 0.35))
        super().paint(painter, option, index)


def _title(cells: QAbstractTableModel, column: int) -> str | None:
    has_column = 0 <= column < cells.columnCount()
    return cells.headerData(column, Qt.Orientation.Horizontal) if has_column else None


class ReadOnlyTable(QTableView):
    """A view that sizes its columns quickly, sorts by a header and copies to a spreadsheet."""

    def __init__(self, cells: QAbstractTableModel, numbered: bool = False) -> None:
        super().__init__(wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction("Copy", self.copy)
        self.addAction("Select the column", self._select_column)
        self.addAction("Select all", self.selectAll)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setVisible(numbered)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.verticalHeader().setResizeContentsPrecision(0)
        self.horizontalHeader().setResizeContentsPrecision(0)
        self.setItemDelegate(_Bars(self))
        self.cells = cells
        header = self.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.setSortingEnabled(isinstance(cells, SortableCells))
        # The selection would stay in place, on other rows.
        header.sortIndicatorChanged.connect(self._deselect)
        self.show_cells(cells)

    def show_cells(self, cells: QAbstractTableModel) -> None:
        """Replace the cells on view. They are sorted as before, if they have that column."""
        header = self.horizontalHeader()
        position = header.sortIndicatorSection()
        is_kept = _title(self.cells, position) == _title(cells, position)
        stale = self.findChildren(QItemSelectionModel)
        self.setModel(cells)
        for selection in stale:
            selection.deleteLater()
        self.cells = cells
        detach_headers(self)
        if position >= 0:
            self.sortByColumn(position if is_kept else -1, header.sortIndicatorOrder())
        self.fit_columns()

    def _deselect(self) -> None:
        if self.isSortingEnabled():
            self.clearSelection()

    def _select_column(self) -> None:
        self.selectColumn(self.currentIndex().column())

    def fit_columns(self) -> None:
        """Give each column the width that its cells need at the precision in use."""
        cells = self.cells
        for column in range(min(cells.columnCount(), _MOST_SIZED_COLUMNS)):
            self.setColumnWidth(column, self._fitting_width(column))
        if isinstance(cells, BlockCells) and cells.block.bars:
            for column in cells.block.bars:
                self.setColumnWidth(column, max(self.columnWidth(column), 130))
            ends_in_text = cells.columnCount() - 1 not in cells.block.bars
            self.horizontalHeader().setStretchLastSection(ends_in_text)

    def _fitting_width(self, column: int) -> int:
        """Return a width that holds a column's title, its labels and a sample of its cells."""
        cells = self.cells
        # The spaces make room for the arrow of a sorted column.
        texts = [f"{line}    " for line in str(_title(cells, column)).splitlines()]
        texts += cells.headerData(column, Qt.Orientation.Horizontal, LABELS) or []
        step = 1 + cells.rowCount() * cells.columnCount() // _MEASURED_CELLS
        for row in range(0, cells.rowCount(), step):
            texts.append(cells.data(cells.index(row, column)) or "")
        widest = max(map(self.fontMetrics().horizontalAdvance, texts), default=0)
        return min(widest + 24, _WIDEST_COLUMN)

    def copy(self) -> None:
        """Copy the rectangle around the selection, with its numbers unrounded."""
        parts = selected_ranges(self)
        if not parts:
            return
        columns = range(min(part.left() for part in parts), max(part.right() for part in parts) + 1)
        rows = range(min(part.top() for part in parts), max(part.bottom() for part in parts) + 1)
        if len(rows) * len(columns) > _MOST_COPIED_CELLS:
            QGuiApplication.clipboard().setText("Too many cells to copy: export them instead.")
            return
        cells = ([self._exact(row, column) for column in columns] for row in rows)
        QGuiApplication.clipboard().setText(rows_as_text(cells, "\t"))

    def _exact(self, row: int, column: int) -> object:
        index = self.cells.index(row, column)
        value = self.cells.data(index, Role.EditRole)
        return self.cells.data(index) if value is None else value

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)


def _full_bar(cells: list[object]) -> float:
    """Return the value of a full bar: 1 for shares of a whole, and otherwise the largest size."""
    sizes = [abs(cell) for cell in cells if isinstance(cell, float)]
    return 1.0 if abs(sum(sizes) - 1) < 1e-6 else max(sizes, default=0.0)


class BlockCells(SortableCells):
    """The cells of a result's table, with its bars and shaded differences."""

    def __init__(self, block: TableBlock) -> None:
        super().__init__()
        self.block = block
        self._formats: dict[tuple[int, bool, int], ColumnFormat] = {}
        self._is_spelled: dict[int, bool] = {}
        self._longest = {
            column: _full_bar([row[column] for row in block.rows]) for column in block.bars
        }

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.block.rows)

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.block.header)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole
        # Qt asks for the first title even of a table without columns.
        return self.block.header[section] if is_title and self.block.header else None

    def sort_keys(self, column: int) -> Floats:
        return cell_ranks([row[column] for row in self.block.rows])

    def _spells_numbers(self, column: int) -> bool:
        """Return whether a column's texts are all numbers. The first column holds names."""
        if column not in self._is_spelled:
            cells = (row[column] for row in self.block.rows[:_MEASURED_CELLS])
            is_numeric = all(cell_number(cell) is not None for cell in cells if cell)
            self._is_spelled[column] = column > 0 and is_numeric
        return self._is_spelled[column]

    def _format(self, column: int, is_amount: bool) -> ColumnFormat:
        """Return the format of a column's amounts, or of its other numbers."""
        key = (column, is_amount, digits())
        if key not in self._formats:
            block = self.block
            self._formats[key] = ColumnFormat.of(
                cell
                for position, row in enumerate(block.rows)
                if isinstance(cell := row[column], float)
                and (position in block.amounts) == is_amount
            )
        return self._formats[key]

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.source_row(index.row())
        cell = self.block.rows[row][index.column()]
        if role == Role.TextAlignmentRole:
            is_number = isinstance(cell, int | float) or self._spells_numbers(index.column())
            return RIGHT if is_number else None
        if isinstance(cell, float):
            return self._number_data(cell, index.column(), row in self.block.amounts, role)
        if role == Role.ToolTipRole and isinstance(cell, str) and len(cell) > 40:
            return tooltip(cell)
        if role == Role.EditRole and isinstance(cell, int):
            # As text, because Qt has no type for a very large whole number.
            return str(cell)
        return cell_text(cell) if role == Role.DisplayRole else None

    def _number_data(self, number: float, column: int, is_amount: bool, role: int) -> Any:
        is_difference = column in self.block.differences
        if role == Role.EditRole:
            return number
        if math.isnan(number):
            return None
        if role == Role.DisplayRole:
            return self._format(column, is_amount).text(number, signed=is_difference)
        if role == Role.ToolTipRole:
            return format_number(number)
        if role == BAR and self._longest.get(column):
            return number / self._longest[column]
        if role in (Role.BackgroundRole, Role.ForegroundRole) and is_difference and not is_amount:
            colours = theme.current()
            hue = colours.accent if number > 0 else colours.warning
            fill = theme.mix(colours.surface, hue, 0.45 * min(abs(number), 1) ** 0.6)
            return fill if role == Role.BackgroundRole else ink_on(fill)
        return None
