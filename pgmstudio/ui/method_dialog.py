"""The dialog that starts any method of the catalogue."""

from PySide6.QtWidgets import QComboBox, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.workspace import Item, Workspace
from pgmstudio.methods.method import Method
from pgmstudio.ui.forms import OptionsForm
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.widgets import label


class MethodDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, method: Method, current: Item | None
    ) -> None:
        super().__init__(parent, method.title, method.verb)
        self._workspace, self._method = workspace, method
        self.form = OptionsForm(method.options())
        self._documents: list[Document] = workspace.documents
        self._tables = workspace.tables
        self._choices: dict[str, QComboBox] = {}
        for position, need in enumerate(method.needs):
            items: list[Item] = [*(self._documents if need == "model" else self._tables)]
            choice = self._choices[need] = QComboBox()
            choice.addItems([item.name for item in items])
            choice.setCurrentIndex(items.index(current) if current in items else len(items) - 1)
            self.form.main.insertRow(position, need.capitalize(), choice)
        self.set_body(label(method.summary, "muted", wrap=True), self.form)

    def commit(self) -> None:
        chosen = {need: choice.currentIndex() for need, choice in self._choices.items()}
        self._workspace.run(
            self._method,
            self.form.values(),
            self._documents[chosen["model"]] if "model" in chosen else None,
            self._tables[chosen["table"]] if "table" in chosen else None,
        )
