"""The columns of a table: their roles, missing values, histograms and cuts."""

import math
from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QFormLayout, QHeaderView, QLineEdit, QTableView, QWidget

from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.data.binning import quantile_cuts
from pgmstudio.engine.data.table import KINDS, Column, Table
from pgmstudio.engine.learning.dataset.discretisation import BinningOptions
from pgmstudio.ui.data.cells import ColumnCells
from pgmstudio.ui.data.state_order import ask_for_order
from pgmstudio.ui.editors.variable_dialog import parse_bounds
from pgmstudio.ui.plots.histogram import Histogram
from pgmstudio.ui.results.tables import ReadOnlyTable
from pgmstudio.ui.widgets import SteadyChoice, button, column, label, set_role


def _hint_for(selected: Column) -> str:
    if selected.kind == "numeric":
        return "Drag a line; double-click adds one and right-click removes one."
    if not selected.reason:
        return f"{len(selected.states):,} states."
    if selected.kind == "weight":
        return "Each row counts this many times."
    if selected.kind in ("text", "sequence"):
        return f"Classify uses this {selected.kind}; learning a network leaves it out."
    return f"Left out of learning: it {selected.reason}."


def _cuts_to_draw(selected: Column) -> Sequence[float]:
    """Return the user's cuts, or else those that learning would make by default."""
    if selected.kind != "numeric":
        return ()
    return selected.cuts or quantile_cuts(selected.numbers, BinningOptions().chosen_bins)


class ColumnsPanel(QWidget):
    """A list of the columns, above the role, the cuts and the histogram of the selected one."""

    #: With the position of the column that was selected.
    picked = Signal(int)

    def __init__(self, item: OpenTable) -> None:
        super().__init__()
        self._item = item
        self._position = 0
        self.list = ReadOnlyTable(ColumnCells(item.table))
        self.list.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.list.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.list.setShowGrid(False)
        self.role = SteadyChoice()
        self.role.addItems([kind.capitalize() for kind in KINDS])
        self.role.activated.connect(self._role_chosen)
        self.cuts = QLineEdit(placeholderText="left to the method")
        self.cuts.editingFinished.connect(self._cuts_typed)
        self.order = button("Change the order…", lambda: ask_for_order(self, item, self.column))
        self.hint = label(role="muted", wrap=True)
        self.histogram = Histogram()
        self.histogram.setFixedHeight(190)
        self.histogram.cuts_changed.connect(self._cuts_dragged)
        self._form = QFormLayout()
        self._form.addRow("Role", self.role)
        self._form.addRow("Cuts", self.cuts)
        self._form.addRow("States", self.order)
        settings = column(self._form, self.hint, margin=8)
        self.setLayout(column(self.list, settings, self.histogram, gap=0))
        self.refresh()

    @property
    def column(self) -> Column:
        """The selected column."""
        return self._item.table.columns[self._position]

    def pick(self, position: int) -> None:
        """Select the column at this position."""
        self.list.selectRow(position)

    def refresh(self) -> None:
        """Show the table as it has become, with the same selection and scroll position."""
        table = self._item.table
        scrolled = self.list.verticalScrollBar().value()
        self.list.show_cells(ColumnCells(table))
        self.list.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.selectionModel().currentRowChanged.connect(self._show_column)
        self.list.verticalScrollBar().setValue(scrolled)
        self.setEnabled(bool(table.columns))
        if table.columns:
            self.pick(min(self._position, len(table.columns) - 1))

    def _show_column(self, index: QModelIndex) -> None:
        self._position = index.row()
        selected = self.column
        self.role.setCurrentIndex(KINDS.index(selected.kind))
        self._form.setRowVisible(self.cuts, selected.kind == "numeric")
        self._form.setRowVisible(self.order, selected.kind == "ordinal")
        self.cuts.setText(", ".join(map(format_number, selected.cuts)))
        self._show_hint(_hint_for(selected))
        self.histogram.show_column(selected, _cuts_to_draw(selected))
        self.picked.emit(self._position)

    def _role_chosen(self) -> None:
        self._edit_column(
            lambda table, name: table.with_role(name, KINDS[self.role.currentIndex()])
        )

    def _cuts_typed(self) -> None:
        def with_typed_cuts(table: Table, name: str) -> Table:
            return table.with_cuts(name, filter(math.isfinite, parse_bounds(self.cuts.text())))

        if self.cuts.isModified():
            self._edit_column(with_typed_cuts)

    def _cuts_dragged(self, cuts: Sequence[float]) -> None:
        self._edit_column(lambda table, name: table.with_cuts(name, cuts))

    def _edit_column(self, edit: Callable[[Table, str], Table]) -> None:
        """Apply an edit to the selected column, or show why it is refused."""
        try:
            self._item.change(edit(self._item.table, self.column.name))
        except StudioError as error:
            self.role.setCurrentIndex(KINDS.index(self.column.kind))
            self._show_hint(str(error), "error")

    def _show_hint(self, text: str, role: str = "muted") -> None:
        self.hint.setText(text)
        set_role(self.hint, role)
