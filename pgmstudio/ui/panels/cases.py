"""Named cases: choosing, saving, deleting and comparing them."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.engine.model import edits
from pgmstudio.ui.prompts import TextDialog
from pgmstudio.ui.widgets import label, row, tool_button


class CaseBar(QWidget):
    """Shows the case that equals the entered findings, if there is one."""

    compare_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._document: Document | None = None
        self._names: list[str] = []
        #: The case last chosen, which saving offers to replace.
        self._last = ""
        self.choice = QComboBox()
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.choice.activated.connect(lambda position: self.enter(self._names[position]))
        self.save = tool_button(
            "bookmark-plus-outline", "Save the findings as a case", self.save_case
        )
        self.delete = tool_button("trash-can-outline", "Delete this case", self.delete_case)
        self.compare = tool_button(
            "compare-horizontal", "Compare cases side by side", self.compare_requested.emit
        )
        layout = row(label("Case "), self.choice, self.save, self.delete, self.compare, gap=1)
        layout.setContentsMargins(8, 0, 2, 0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def current(self) -> str | None:
        if self._document is None:
            return None
        model = self._document.model
        equal = [name for name, case in model.cases.items() if case == model.evidence]
        return self._last if self._last in equal else next(iter(equal), None)

    def show_cases(self, document: Document) -> None:
        self._document = document
        if (names := list(document.model.cases)) != self._names:
            self._names = names
            self.choice.clear()
            self.choice.addItems(names)
        self.choice.setPlaceholderText("not saved" if names else "none yet")
        self.choice.setCurrentIndex(-1 if self.current is None else names.index(self.current))
        self.choice.setEnabled(bool(names))
        self.delete.setEnabled(self.current is not None)
        self.compare.setEnabled(bool(names or document.model.evidence))

    def enter(self, name: str) -> None:
        if self._document:
            self._last = name
            self._document.edit(
                f"Enter case {name}", edits.set_evidence, self._document.model.cases[name]
            )

    def save_case(self) -> None:
        if (document := self._document) is None:
            return

        def save(name: str) -> None:
            self._last = name
            document.apply(f"Save case {name}", edits.save_case(document.model, name))

        suggestion = self.current or edits.free_name(document.model.cases, "Case")
        prompt = "A name for the entered findings. An existing case of that name is replaced."
        TextDialog(self, "Save case", prompt, suggestion, save).run()

    def delete_case(self) -> None:
        if self._document and self.current is not None:
            self._document.edit(f"Delete case {self.current}", edits.delete_case, self.current)
