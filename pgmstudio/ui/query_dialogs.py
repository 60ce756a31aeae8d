"""Dialogs that put a question to the model in front."""

from collections.abc import Callable, Collection, Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.workspace import Workspace
from pgmstudio.ui.forms import OptionsForm
from pgmstudio.ui.labels import Labels
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.widgets import column, label

#: A list of more names than this has a filter.
_MOST_UNFILTERED = 10


class CheckList(QWidget):
    """Names to tick, with a filter. Given :class:`Labels`, it shows those and finds by both."""

    def __init__(self, names: Iterable[str], ticked: Collection[str]) -> None:
        super().__init__()
        self.filter = QLineEdit(self, placeholderText="Filter", clearButtonEnabled=True)
        self.filter.textChanged.connect(self._apply_filter)
        self.list = QListWidget()
        # Row heights are fixed as the items come, so the style must be there first.
        self.list.ensurePolished()
        self.fill(names, ticked)
        self.setLayout(column(self.filter, self.list))

    def fill(self, names: Iterable[str], ticked: Collection[str]) -> None:
        """Replace the names. The filter is shown only for a long list."""
        self.list.clear()
        self._labels = Labels.plain(names)
        self.items = {name: QListWidgetItem(text, self.list) for name, text in self._labels.items()}
        for name in self.items:
            self.tick(name, name in ticked)
        self.list.setCurrentRow(0)
        self.filter.setHidden(len(self.items) <= _MOST_UNFILTERED)

    def tick(self, name: str, on: bool = True) -> None:
        """Tick one name, or with ``on=False`` clear its tick."""
        self.items[name].setCheckState(Qt.CheckState.Checked if on else Qt.CheckState.Unchecked)

    def ticked(self) -> list[str]:
        """Return the ticked names in the list's order, also those that the filter hides."""
        return [
            name for name, item in self.items.items() if item.checkState() == Qt.CheckState.Checked
        ]

    def _apply_filter(self, text: str) -> None:
        matching = set(self._labels.matching(text))
        for name, item in self.items.items():
            item.setHidden(name not in matching)


class ChoiceDialog(Dialog):
    """Asks for some names, and hands them to ``action``, which may refuse them."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        hint: str,
        choices: CheckList,
        action: Callable[[list[str]], object],
        *more: QWidget,
        verb: str = "Show",
    ) -> None:
        super().__init__(parent, title, verb)
        self.choices = choices
        self._action = action
        self.set_body(label(hint, "muted", wrap=True), choices, *more, width=380)

    def commit(self) -> None:
        self._action(self.choices.ticked())


class InferenceDialog(Dialog):
    """Sets how a document's posteriors are computed."""

    def __init__(self, parent: QWidget, workspace: Workspace, document: Document) -> None:
        super().__init__(parent, "Inference", "Apply")
        self._workspace = workspace
        self._document = document
        self.form = OptionsForm(document.request.options)
        hint = "How the bars are computed. “Automatic” is exact whenever that fits in the memory."
        self.set_body(label(hint, "muted", wrap=True), self.form)

    def commit(self) -> None:
        self._workspace.set_inference(self._document, self.form.values())
