"""Cells that can be shown in the order of any column, while their data stays as it is."""

import re
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.formatting import natural_key
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.methods.results import Cell

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def cell_number(cell: Cell) -> float | None:
    """Return the number that a cell is, or that it spells as in ``12%`` or ``1,200``."""
    if not isinstance(cell, str):
        return cell
    text = cell.lstrip("<>≈")
    return parse_number(text.replace(",", "") if _GROUPED.fullmatch(text) else text)


def cell_ranks(cells: Sequence[Cell]) -> Floats:
    """Return a key for each cell: numbers by size, then texts as in an index, and NaN if blank."""
    values: dict[Cell, float] = {}
    texts = []
    for cell in set(cells):
        number = cell_number(cell)
        if number is None and cell:
            texts.append(str(cell))
        elif number is not None and not np.isnan(number):
            values[cell] = number
    ordered = [*sorted(values, key=values.__getitem__), *sorted(texts, key=natural_key)]
    ranks = {cell: rank for rank, cell in enumerate(ordered)}
    return np.array([ranks.get(cell, np.nan) for cell in cells], float)


class SortableCells(QAbstractTableModel):
    """A table that sorts by keeping an order of its rows.

    Qt's proxy model would call Python for every comparison, which takes minutes on a long table.
    """

    def __init__(self) -> None:
        super().__init__()
        self._order: Ints | None = None

    def sort_keys(self, column: int) -> Floats:
        """Return a key for each row of the data, which is NaN for a blank."""
        raise NotImplementedError

    def source_row(self, row: int) -> int:
        """Return the row of the data that is shown at this place."""
        return row if self._order is None else int(self._order[row])

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Order the rows by a column, with blanks last and ties as they were; -1 restores them."""
        self._order = None
        if 0 <= column < self.columnCount():
            keys = self.sort_keys(column)
            is_ascending = order == Qt.SortOrder.AscendingOrder
            self._order = np.argsort(keys if is_ascending else -keys, kind="stable")
        if rows := self.rowCount():
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, self.columnCount() - 1))
            self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, rows - 1)
