"""Entering a finding of any kind, from the keyboard."""

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QComboBox,
    QFormLayout,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from pgmstudio.controller.cell_edits import cell_value
from pgmstudio.controller.document import Document
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import (
    Between,
    Do,
    Finding,
    Likelihood,
    Not,
    checked_finding,
    describe,
    parse_range,
    range_conditions,
    state_weights,
)
from pgmstudio.engine.model.variable import Variable
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.search import NameChoice
from pgmstudio.ui.typed_names import respelled
from pgmstudio.ui.widgets import label, searchable_choice

#: The title and the explanation of each kind of finding.
_KINDS: dict[type, tuple[str, str]] = {
    str: ("Observed", "The variable was seen in this state."),
    Not: ("Ruled out", "Tick the states that the variable is not in."),
    Likelihood: ("Likelihood", "How probable what you saw would be in each state."),
    Do: ("Intervention", "The state is forced from outside, so it says nothing about causes."),
    Between: ("Range", "The number lies in a range, such as 2..5, >3 or <=5."),
}
_STATE_COLUMN = 0
_LIKELIHOOD_COLUMN = 1


class _WeightsTable(QTableWidget):
    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter moves down, as in a CPD's table."""
        super().closeEditor(editor, hint)
        if hint == hint.SubmitModelCache:
            below = min(self.currentRow() + 1, self.rowCount() - 1)
            self.setCurrentCell(below, _LIKELIHOOD_COLUMN)


class FindingDialog(Dialog):
    """Asks for a variable and a finding on it. It starts at the variable ``name``, if given."""

    def __init__(self, parent: QWidget, document: Document, name: str | None = None) -> None:
        super().__init__(parent, "Finding", "Enter")
        self._document = document
        self.variable = NameChoice(labels_of(document.model), name)
        self.kind = QComboBox()
        self.kind.addItems([title for title, _ in _KINDS.values()])
        self.state = searchable_choice([])
        self.weights = _WeightsTable(0, 2)
        self.weights.setHorizontalHeaderLabels(["State", "Likelihood"])
        self.weights.verticalHeader().hide()
        self.weights.setTabKeyNavigation(False)
        self.weights.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._hint = label(role="muted", wrap=True)
        self._form = QFormLayout()
        self._form.addRow("Variable", self.variable)
        self._form.addRow("Kind", self.kind)
        self._form.addRow("State", self.state)
        self._form.addRow("States", self.weights)
        self.set_body(self._form, self._hint, width=400)
        self.variable.currentTextChanged.connect(self._variable_changed)
        self.kind.currentIndexChanged.connect(self._fill)
        self._variable_changed()
        if name:
            self.state.setFocus()

    def _chosen_variable(self) -> Variable:
        return self._document.model.variable(self.variable.name)

    def _chosen_kind(self) -> type:
        return list(_KINDS)[self.kind.currentIndex()]

    def _variable_changed(self) -> None:
        name = self.variable.name
        if name in self._document.model.nodes:
            present = self._document.model.evidence.get(name, "")
            self.kind.setCurrentIndex(list(_KINDS).index(type(present)))
            self._fill()

    def _fill(self) -> None:
        """Show the fields for the chosen kind, starting from the variable's present finding."""
        if self.variable.name not in self._document.model.nodes:
            return
        variable = self._chosen_variable()
        kind = self._chosen_kind()
        present = self._document.model.evidence.get(variable.name)
        weights = state_weights(variable, present) if present else [1.0] * len(variable.states)
        self._fill_state(variable, present, weights)
        self._fill_weights(variable, weights, with_ticks=kind is Not)
        one_state = kind in (str, Do, Between) or variable.continuous
        self._form.setRowVisible(self.state, one_state)
        self._form.setRowVisible(self.weights, not one_state)
        _, hint = _KINDS[kind]
        if kind is Between:
            self._fill_range(present)
        elif variable.bounds and one_state:
            hint += " A number selects its interval."
        elif variable.values and one_state:
            hint += " A number selects the state that stands for it."
        self._hint.setText(hint)
        self.adjustSize()

    def _fill_state(
        self, variable: Variable, present: Finding | None, weights: list[float]
    ) -> None:
        title = "Value" if variable.continuous else "State"
        self._form.labelForField(self.state).setProperty("text", title)
        self.state.clear()
        self.state.addItems(variable.states)
        if completer := self.state.completer():
            # A typed number is no part of a label, and a list of labels would swallow Enter.
            completions = [] if variable.bounds or variable.values else variable.states
            completer.setModel(QStringListModel(completions, completer))
        if variable.continuous:
            self.state.setEditText(present.state if isinstance(present, Do) else str(present or ""))
        else:
            self.state.setCurrentIndex(weights.index(max(weights)))
        if line := self.state.lineEdit():
            line.selectAll()

    def _fill_range(self, present: Finding | None) -> None:
        self._form.labelForField(self.state).setProperty("text", "Range")
        self.state.clear()
        conditions = range_conditions(present) if isinstance(present, Between) else []
        self.state.setEditText(" and ".join(sign + end for sign, end in conditions))
        if line := self.state.lineEdit():
            line.selectAll()

    def _fill_weights(self, variable: Variable, weights: list[float], with_ticks: bool) -> None:
        self.weights.setRowCount(len(variable.states))
        for row, (state, weight) in enumerate(zip(variable.states, weights, strict=True)):
            item = QTableWidgetItem(state)
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            if with_ticks:
                item.setCheckState(Qt.CheckState.Unchecked if weight else Qt.CheckState.Checked)
            self.weights.setItem(row, _STATE_COLUMN, item)
            self.weights.setItem(row, _LIKELIHOOD_COLUMN, QTableWidgetItem(format_number(weight)))
        self.weights.setColumnHidden(_LIKELIHOOD_COLUMN, with_ticks)

    def _items_by_state(self, variable: Variable, column: int) -> dict[str, QTableWidgetItem]:
        items = {}
        for row, state in enumerate(variable.states):
            if item := self.weights.item(row, column):
                items[state] = item
        return items

    def _entered_finding(self, variable: Variable) -> Finding:
        kind = self._chosen_kind()
        text = self.state.currentText().strip()
        looks_like_range = ".." in text or text.startswith(tuple("<>≤≥"))
        if kind is Between or (kind is str and variable.continuous and looks_like_range):
            return checked_finding(variable, parse_range(variable, text))
        state = respelled(self.state.currentText(), variable.states)
        if kind is str:
            return state
        if kind is Do:
            return Do(state)
        if variable.continuous:
            raise StudioError(
                f"{variable.name} is continuous: observe it, give a range or intervene on it."
            )
        if kind is Likelihood:
            items = self._items_by_state(variable, _LIKELIHOOD_COLUMN)
            return Likelihood({state: cell_value(item.text()) for state, item in items.items()})
        items = self._items_by_state(variable, _STATE_COLUMN)
        ticked = [
            state for state, item in items.items() if item.checkState() == Qt.CheckState.Checked
        ]
        if not ticked:
            raise StudioError("Tick at least one state.")
        return Not(*ticked)

    def commit(self) -> None:
        """Enter the finding, unless it leaves the variable no state."""
        # Taking the focus away enters a weight that is still being typed.
        self.confirm.setFocus()
        variable = self._chosen_variable()
        finding = self._entered_finding(variable)
        if isinstance(finding, Not | Likelihood) and not any(state_weights(variable, finding)):
            raise StudioError(f"That would rule out every state of {variable.name}.")
        model = edits.set_finding(self._document.model, variable.name, finding)
        title = f"Enter {describe(variable.name, model.evidence[variable.name])}"
        self._document.apply(title, model)
