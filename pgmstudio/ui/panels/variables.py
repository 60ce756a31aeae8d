"""The list of variables, with a filter."""

from collections.abc import Mapping
from itertools import groupby

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSize, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView

from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.formatting import natural_key
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.widgets import column, row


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
        # The nodes and their names in order are kept, since sorting a large network takes time.
        self._nodes: Mapping[str, object] = {}
        self._sorted_names: list[str] = []
        self._model = QStringListModel(self)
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
        """List the names that contain the filter's text, and select as the document does."""
        text = self.filter.text().strip().casefold()
        names = self._all_names()
        if text:
            names = [name for name in names if text in name.casefold()]
        selection = self.document.selection.nodes if self.document else ()
        selected = {name for name in selection if text in name.casefold()}
        self._refreshing = True
        if names != self._names:
            self._names = names
            self._model.setStringList(names)
        if selected != set(self._selected()):
            self._select(selected)
        self._refreshing = False

    def _all_names(self) -> list[str]:
        nodes = self.document.model.nodes if self.document else {}
        if nodes is not self._nodes:
            if list(nodes) != list(self._nodes):
                self._sorted_names = sorted(nodes, key=natural_key)
            self._nodes = nodes
        return self._sorted_names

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
        indexes = self.list.selectionModel().selectedIndexes()
        return tuple(self._names[index.row()] for index in indexes)

    def _picked(self) -> None:
        if self.document and not self._refreshing:
            names = self._selected()
            self.document.select(Selection(names))
            if len(names) == 1:
                self.picked.emit(names[0])

    def _pick_first(self) -> None:
        self.list.setCurrentIndex(self._model.index(0))
        self.list.setFocus()
