"""The list of what keeps the model from being finished."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from pgmstudio.engine.model.base import Problem
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import column, label


class ProblemsPanel(DocumentPanel):
    """Lists the model's problems, such as a row that does not sum to 1."""

    #: The user picked this problem, and the window should go to it.
    chosen = Signal(object)
    #: The list has changed, and has this many problems.
    counted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._problems: list[Problem] | None = None
        self._labels = Labels()
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self._placeholder = label("No problems: every table can be used as it stands.", "muted")
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self.list, self._placeholder))
        self.setFocusProxy(self.list)

    def refresh(self) -> None:
        """List the problems again if they have changed."""
        problems = list(self.document.problems.values()) if self.document else []
        labels = labels_of(self.document.model) if self.document and problems else self._labels
        if problems == self._problems and labels is self._labels:
            return
        self._labels = labels
        self._problems = problems
        self.list.clear()
        for problem in problems:
            shown = replace(
                problem, variable=labels[problem.variable], potential=labels.of(problem.potential)
            )
            self.list.addItem(QListWidgetItem(icon("alert-circle", "error"), str(shown)))
        self.list.setVisible(bool(problems))
        self._placeholder.setVisible(not problems)
        self.counted.emit(len(problems))

    def _choose(self, item: QListWidgetItem) -> None:
        if self._problems:
            self.chosen.emit(self._problems[self.list.row(item)])
