"""The spreadsheet in which a CPD's numbers are typed."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QPainter, QPen
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QAbstractItemView,
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from pgmstudio.controller import cell_edits
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.data.writer import rows_as_text
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import RIGHT, Index, SheetModel
from pgmstudio.ui.editors.sheets import Sheet
from pgmstudio.ui.results.tables import detach_headers, selected_ranges

_Move = QAbstractItemView.CursorAction

#: So that a huge table opens at once, only so many columns are sized, and each by so many labels.
_MOST_COLUMNS_SIZED = 200
_LABELS_MEASURED = 200
_WIDEST_NUMBER = "⚠ 0.000000"
#: In pixels.
_COLUMN_PADDING = 22
_WIDEST_COLUMN = 420
_ROW_PADDING = 7


class _CellDelegate(QStyledItemDelegate):
    """Plain text entry, and a selection that leaves the shading visible."""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        return QLineEdit(parent, alignment=RIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        plain = QStyleOptionViewItem(option)
        states = QStyle.StateFlag
        plain.state &= ~(states.State_Selected | states.State_HasFocus)
        super().paint(painter, plain, index)
        if option.state & states.State_Selected:
            width = 2 if option.state & states.State_HasFocus else 1
            painter.save()
            painter.setPen(QPen(theme.current().accent, width))
            painter.drawRect(option.rect.adjusted(width - 1, width - 1, -1, -1))
            painter.restore()


class Grid(QTableView):
    """Shows a sheet, and turns each change to its cells into a new CPD for the owner to apply."""

    #: (undo title, CPD)
    edited = Signal(str, object)
    refused = Signal(str)
    #: Escape was pressed.
    left = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.cells = SheetModel()
        #: The value cell last typed in, and text that was refused there.
        self._last_typed: tuple[int, int] | None = None
        self._refused_text: str | None = None
        self.cells.typed.connect(self._enter_text)
        self.setModel(self.cells)
        self.clicked.connect(self._pick)
        self.setItemDelegate(_CellDelegate(self))
        self.setAccessibleName("Table of the selected node")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction("Cut", self.cut)
        self.addAction("Copy", self.copy)
        self.addAction("Paste", self.paste)
        self.setWordWrap(False)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + _ROW_PADDING)
        detach_headers(self)

    def show_sheet(self, sheet: Sheet | None) -> None:
        """Show a sheet. The cursor and the columns stay as they are if only numbers changed."""
        was_reset = self.cells.show(sheet)
        if was_reset and sheet:
            self._size_columns(sheet)
            self._last_typed = None
            self.go_to(0)
        self.viewport().update()

    def _size_columns(self, sheet: Sheet) -> None:
        row_count = len(sheet.values)
        measured_rows = range(0, row_count, 1 + row_count // _LABELS_MEASURED)
        for column in range(min(self.cells.columnCount(), _MOST_COLUMNS_SIZED)):
            texts = [self.cells.title(column)]
            if column < self.cells.labels:
                texts += [sheet.label(row, column) for row in measured_rows]
            else:
                texts.append(_WIDEST_NUMBER)
            widest = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.setColumnWidth(column, min(widest + _COLUMN_PADDING, _WIDEST_COLUMN))

    def finish_typing(self) -> None:
        """Enter the text of the cell that is being typed in, if there is one."""
        if editor := self.indexWidget(self.currentIndex()):
            self.commitData(editor)
            self.closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)

    def go_to(self, row: int) -> None:
        """Put the cursor on the first value of a row."""
        self.setCurrentIndex(self.cells.index(row, self.cells.labels))

    def selected_cells(self) -> Flags:
        """Return which values are selected. A selected label or sum stands for its whole row."""
        assert self.cells.sheet
        selected = np.zeros(self.cells.sheet.values.shape, np.bool_)
        for part in selected_ranges(self):
            rows = slice(part.top(), part.bottom() + 1)
            start = part.left() - self.cells.labels
            stop = part.right() - self.cells.labels + 1
            if stop > 0 and start < len(self.cells.sheet.states):
                selected[rows, max(start, 0) : stop] = True
            else:
                selected[rows] = True
        return selected

    def change(self, title: str, operation: Callable[[Floats, Flags], Floats]) -> bool:
        """Edit the sheet by ``operation(values, selected)``, and return False if that is refused.

        The undo step is called ``title``, followed by the sheet's name.
        """
        sheet = self.cells.sheet
        if sheet is None:
            return True
        try:
            values = operation(sheet.values, self.selected_cells())
            if sheet.sums_to_one and ((values < 0) & (values != sheet.values)).any():
                raise StudioError("A probability cannot be negative.")
            self.edited.emit(f"{title} {sheet.name}", sheet.cpd(values))
        except StudioError as error:
            self.refused.emit(str(error))
            return False
        return True

    def copy(self) -> None:
        """Copy the selection's rectangle as text, with the titles too if everything is selected."""
        sheet = self.cells.sheet
        parts = selected_ranges(self)
        if not sheet or not parts:
            return
        top = min(part.top() for part in parts)
        bottom = max(part.bottom() for part in parts) + 1
        left = min(part.left() for part in parts)
        right = max(part.right() for part in parts) + 1
        value_columns = slice(max(left - self.cells.labels, 0), max(right - self.cells.labels, 0))
        lines: list[list[object]] = []
        if bottom - top == len(sheet.values) and right - left == self.cells.columnCount():
            lines.append([*sheet.label_titles, *sheet.states])
        row_labels = islice(sheet.all_labels(), top, bottom)
        row_values = sheet.values[top:bottom, value_columns].tolist()
        for labels, values in zip(row_labels, row_values, strict=True):
            numbers = [None if math.isnan(value) else value for value in values]
            lines.append([*labels[left:right], *numbers])
        QGuiApplication.clipboard().setText(rows_as_text(lines, "\t"))

    def cut(self) -> None:
        """Copy the selection, and then empty its cells."""
        self.copy()
        self.clear_cells()

    def paste(self) -> None:
        """Paste numbers at the selection, or into the rows that their labels name."""

        def operation(values: Floats, selected: Flags) -> Floats:
            sheet = self.cells.sheet
            text = QGuiApplication.clipboard().text()
            assert sheet
            block, labels = cell_edits.pasted_block(
                text, list(sheet.states), list(sheet.label_titles), sheet.logs
            )
            if not labels:
                target = selected if selected.any() else np.ones_like(selected)
                return cell_edits.pasted(values, target, block)
            values = values.copy()
            values[sheet.find_rows(labels)] = block
            return values

        self.change("Paste into", operation)

    def clear_cells(self) -> None:
        """Leave the selected cells empty."""
        self.change(
            "Clear cells of", lambda values, selected: cell_edits.filled(values, selected, np.nan)
        )

    def _pick(self, index: QModelIndex) -> None:
        """Choose a cell on a sheet that picks one in each row, unless a modifier is held."""
        if QGuiApplication.keyboardModifiers() != Qt.KeyboardModifier.NoModifier:
            return
        sheet = self.cells.sheet
        if sheet and sheet.picks_one and self.cells.holds_value(index.column()):
            self._enter_text(index.row(), index.column() - self.cells.labels, "1")

    def _enter_text(self, row: int, column: int, text: str) -> None:
        # Ctrl+Enter puts the number in every selected cell.
        fill_all = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier

        def operation(values: Floats, selected: Flags) -> Floats:
            assert self.cells.sheet
            value = cell_edits.cell_value(text, self.cells.sheet.logs)
            if fill_all:
                return cell_edits.filled(values, selected, value)
            return self.cells.sheet.with_cell(row, column, value)

        self._last_typed = (row, column)
        accepted = self.change("Edit the table of", operation)
        self._refused_text = None if accepted else text

    def complement(self) -> None:
        """Give the selected cells what their row lacks to sum to 1.

        If the only one is the cell just typed in, it stays, and the rest of its row changes.
        """

        def operation(values: Floats, selected: Flags) -> Floats:
            if self._last_typed and selected.sum() == 1 and selected[self._last_typed]:
                row, _ = self._last_typed
                selected[row] = ~selected[row]
            return cell_edits.complemented(values, selected)

        self.change("Complement", operation)

    def moveCursor(self, action: _Move, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Tab walks through the value cells only."""
        if action not in (_Move.MoveNext, _Move.MovePrevious) or not self.cells.sheet:
            return super().moveCursor(action, modifiers)
        height, width = self.cells.sheet.values.shape
        if not height:
            # A decision has no rows to walk through.
            return super().moveCursor(action, modifiers)
        current = self.currentIndex()
        nearest_column = min(max(current.column() - self.cells.labels, 0), width - 1)
        step = 1 if action == _Move.MoveNext else -1
        cell = (current.row() * width + nearest_column + step) % (height * width)
        row, column = divmod(cell, width)
        return self.cells.index(row, column + self.cells.labels)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter and Tab move on, without opening the next cell as Qt would."""
        hints = QAbstractItemDelegate.EndEditHint
        super().closeEditor(editor, hints.NoHint)
        held = QGuiApplication.keyboardModifiers()
        refused = self._refused_text
        self._refused_text = None
        if refused is not None and hint not in (hints.NoHint, hints.RevertModelCache):
            # Moving on would leave the old number in place, looking as if it had been entered.
            self.edit(self.currentIndex())
            if isinstance(line := self.indexWidget(self.currentIndex()), QLineEdit):
                line.setText(refused)
        elif hint in (hints.EditNextItem, hints.EditPreviousItem):
            self._move(_Move.MoveNext if hint == hints.EditNextItem else _Move.MovePrevious)
        elif hint == hints.SubmitModelCache and not held & Qt.KeyboardModifier.ControlModifier:
            self._move_after_enter(held)

    def _move_after_enter(self, held: Qt.KeyboardModifier) -> None:
        self._move(_Move.MoveUp if held & Qt.KeyboardModifier.ShiftModifier else _Move.MoveDown)

    def _move(self, move: _Move) -> None:
        self.selectionModel().setCurrentIndex(
            self.moveCursor(move, Qt.KeyboardModifier.NoModifier),
            QItemSelectionModel.SelectionFlag.ClearAndSelect,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = QKeySequence.StandardKey
        editing = self.state() == self.State.EditingState
        if event.matches(keys.Copy):
            self.copy()
        elif event.matches(keys.Cut):
            self.cut()
        elif event.matches(keys.Paste):
            self.paste()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and not editing:
            self.clear_cells()
        elif event.key() == Qt.Key.Key_Space:
            self._pick(self.currentIndex())
        elif event.key() == Qt.Key.Key_Escape and not editing:
            self.left.emit()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not editing:
            self._move_after_enter(event.modifiers())
        else:
            super().keyPressEvent(event)
