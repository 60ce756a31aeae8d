"""Correcting how a table's columns and labels are matched to a model."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.dataset.bare_variables import columns_with_other_states
from pgmstudio.engine.learning.dataset.column_matching import (
    match_columns,
    match_labels,
    unmatched_spellings,
)
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import is_network
from pgmstudio.ui import widgets
from pgmstudio.ui.prompts import Dialog

_MAX_LABELS = 200
_NO_COLUMN = "(none)"


def _make_grid(*titles: str) -> QTableWidget:
    grid = QTableWidget(0, len(titles))
    grid.setHorizontalHeaderLabels(titles)
    grid.verticalHeader().hide()
    grid.horizontalHeader().setHighlightSections(False)
    grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    grid.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    grid.setTabKeyNavigation(False)
    return grid


def matching_summary(model: Model, table: Table) -> str:
    """Return how many of the model's variables have a column, and how many labels match nothing."""
    columns = match_columns(table, model.variables)
    text = f"{len(columns):,} of {len(model.variables):,} variables have a column."
    # A bare graph takes these columns' labels as they are.
    adopted = columns_with_other_states(model, table) if is_network(model) else {}
    unmatched = sum(
        len(unmatched_spellings(columns[variable.name], variable))
        for variable in model.variables
        if variable.name in columns and variable.name not in adopted
    )
    return f"{text}\n⚠ {counted(unmatched, 'label')} to match." if unmatched else text


def _without_other_matches(table: Table, model: Model) -> Table:
    """Forget what was matched to another model's variables, which does not apply here."""
    names = {variable.name for variable in model.variables}
    unmatched = [
        column.changed(variable=None, meanings={})
        for column in table.columns
        if column.variable and column.variable not in names
    ]
    return table.with_columns(*unmatched)


class MatchingDialog(Dialog):
    """The model's variables, beside the column and the labels of the selected one."""

    def __init__(self, parent: QWidget, model: Model, item: OpenTable) -> None:
        super().__init__(parent, "Match the table to the model")
        self._variables = model.variables
        self._item = item
        #: The table with the changes so far.
        self.table = _without_other_matches(item.table, model)
        self.variables = _make_grid("Variable", "Column", "Unmatched")
        self.labels = _make_grid("Label", "State")
        self.column = QComboBox()
        self.column.addItems([_NO_COLUMN, *(column.name for column in self.table.columns)])
        self.column.activated.connect(self._column_chosen)
        self.variables.setRowCount(len(self._variables))
        self.variables.currentCellChanged.connect(self._show_variable)
        self._list_variables()
        self.variables.selectRow(self._first_unmatched())
        hint = widgets.label(
            "Pick a variable, then its column and what each label stands for. A label that means "
            "“unknown” is matched to (missing).",
            "muted",
            wrap=True,
        )
        choice = widgets.row(widgets.label("Column"), self.column)
        choice.setStretch(1, 1)
        right = widgets.column(choice, self.labels)
        self.set_body(hint, widgets.row(self.variables, right, gap=12), width=760)

    def commit(self) -> None:
        """Give the open table the new matching."""
        self._item.change(self.table)

    def _list_variables(self) -> None:
        matched = match_columns(self.table, self._variables)
        self._column_of = {name: self.table.column(c.name) for name, c in matched.items()}
        for row, variable in enumerate(self._variables):
            column = self._column_of.get(variable.name)
            unknown_labels = len(unmatched_spellings(column, variable)) if column else 0
            warning = f"⚠ {unknown_labels:,}" if unknown_labels else ""
            self.variables.setItem(row, 0, QTableWidgetItem(variable.name))
            self.variables.setItem(row, 1, QTableWidgetItem(column.name if column else _NO_COLUMN))
            self.variables.setItem(row, 2, QTableWidgetItem(warning))

    def _first_unmatched(self) -> int:
        """Return the row of the first variable with an unknown label, or else the top one."""
        cells = (self.variables.item(row, 2) for row in range(len(self._variables)))
        return next((cell.row() for cell in cells if cell and cell.text()), 0)

    def _show_variable(self) -> None:
        variable = self._variables[self.variables.currentRow()]
        column = self._column_of.get(variable.name)
        self.column.setCurrentIndex(self.table.columns.index(column) + 1 if column else 0)
        self.labels.setRowCount(0)
        if column is None:
            return
        # Unknown labels come first, with nothing chosen. Numbers that are values need no line.
        chosen = dict.fromkeys(unmatched_spellings(column, variable), -1)
        has_numbers = variable.continuous or bool(variable.bounds)
        codes = None if variable.continuous else match_labels(column, variable)
        for spelling, label in enumerate(column.spellings):
            if not has_numbers or label in column.meanings:
                chosen.setdefault(spelling, 0 if codes is None else codes[spelling] + 1)
        listed = list(chosen.items())[:_MAX_LABELS]
        self.labels.setRowCount(len(listed))
        meanings = ("", *variable.states)
        for row, (spelling, position) in enumerate(listed):
            label = column.spellings[spelling]
            choice = QComboBox()
            choice.addItems(["(missing)", *variable.states])
            choice.setPlaceholderText("⚠ Choose…")
            choice.setCurrentIndex(position)
            choice.activated.connect(partial(self._state_chosen, column.name, label, meanings))
            self.labels.setItem(row, 0, QTableWidgetItem(label))
            self.labels.setCellWidget(row, 1, choice)

    def _column_chosen(self, position: int) -> None:
        name = self._variables[self.variables.currentRow()].name
        if previous := self._column_of.get(name):
            self.table = self.table.with_columns(previous.changed(variable="", meanings={}))
        if position:
            column = self.table.columns[position - 1]
            self.table = self.table.with_columns(column.changed(variable=name, meanings={}))
        self._list_variables()
        self._show_variable()

    def _state_chosen(
        self, column_name: str, label: str, meanings: tuple[str, ...], position: int
    ) -> None:
        self.table = self.table.matched(column_name, labels={label: meanings[position]})
        self._list_variables()
