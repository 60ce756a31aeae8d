"""The list of variables, with a filter."""

from itertools import groupby
from typing import Any

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSize, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView

from pgmstudio.controller.document import Selection
from pgmstudio.ui.editors.sheet_model import Index, Role
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.widgets import column, row, tooltip


class _Rows(QStringListModel):
    """Holds names, and shows their labels."""

    labels = Labels()

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        name = super().data(index, Role.DisplayRole)
        return self.labels[name] if role == Role.DisplayRole else tooltip(self.labels.in_full(name))


class VariablesPanel(DocumentPanel):
    """Lists the variables in natural order. Its selection is the same as the canvas's."""

    preferred_size = QSize(160, 300)
    #: The user picked this variable, and the canvas should show it.
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter.textChanged.connect(self.refresh)
        self.filter.returnPressed.connect(self._pick_first)
        #: The names that pass the filter.
        self._names: list[str] = []
        self._model = _Rows(self)
        self.list = QListView(uniformItemSizes=True)
        self.list.setModel(self._model)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.selectionModel().selectionChanged.connect(self._picked)
        #: While this is set, a change of selection is not the user's.
        self._refreshing = False
        self.setLayout(column(row(self.filter, margin=5), self.list, gap=0))
        self.setFocusProxy(self.filter)

    def refresh(self) -> None:
        """List the variables that match the filter, and select as the document does."""
        labels = labels_of(self.document.model if self.document else None)
        names = labels.in_order
        selected = set(self.document.selection.nodes if self.document else ())
        if self.filter.text().strip():
            matching = set(labels.matching(self.filter.text()))
            names = [name for name in names if name in matching]
            selected &= matching
        self._refreshing = True
        if names != self._names or labels is not self._model.labels:
            self._names = names
            self._model.labels = labels
            self._model.setStringList(names)
        if selected != set(self._selected()):
            self._select(selected)
        self._refreshing = False

    def _select(self, names: set[str]) -> None:
        selection = QItemSelection()
        position = 0
        # Qt takes long over thousands of ranges, so neighbours share one.
        for is_selected, run in groupby(self._names, names.__contains__):
            end = position + len(list(run))
            if is_selected:
                selection.select(self._model.index(position), self._model.index(end - 1))
            position = end
        flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.list.selectionModel().select(selection, flag)
        if len(names) == 1:
            self.list.setCurrentIndex(selection.indexes()[0])

    def _selected(self) -> tuple[str, ...]:
        selection = self.list.selectionModel().selection()
        runs = [selection.at(position) for position in range(selection.count())]
        return tuple(name for run in runs for name in self._names[run.top() : run.bottom() + 1])

    def _picked(self) -> None:
        if self.document and not self._refreshing:
            names = self._selected()
            self.document.select(Selection(names))
            if len(names) == 1:
                self.picked.emit(names[0])

    def _pick_first(self) -> None:
        self.list.setCurrentIndex(self._model.index(0))
        self.list.setFocus()
