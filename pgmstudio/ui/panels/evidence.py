"""The findings that are entered, and how probable they are."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from pgmstudio.engine.core.formatting import probability_from_log
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.answer_formatting import log_z_text
from pgmstudio.ui.editors.finding_dialog import FindingDialog
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.panels.cases import CaseBar
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import STRETCH, column, label, row, set_role, tool_button, tooltip

_MAX_LISTED = 100
#: The list grows with the findings up to this many, and then scrolls.
_ROWS_IN_VIEW = 6
_TEXT_COLUMN, _RETRACT_COLUMN = range(2)


class _Line(NamedTuple):
    """One finding in the list."""

    name: str
    text: str
    in_conflict: bool


class EvidencePanel(DocumentPanel):
    """Lists the findings, each with a button to retract it, under the choice of a saved case."""

    preferred_size = QSize(250, 120)
    #: The number of findings has changed.
    counted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[_Line] = []
        self.findings = QTreeWidget(columnCount=2)
        self.findings.setHeaderHidden(True)
        self.findings.setRootIsDecorated(False)
        self.findings.header().setStretchLastSection(False)
        self.findings.header().setSectionResizeMode(_TEXT_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.findings.header().setMinimumSectionSize(10)
        self.findings.setColumnWidth(_RETRACT_COLUMN, 28)
        self.findings.itemClicked.connect(self._clicked)
        self.findings.itemActivated.connect(self._activated)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.findings)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)
        delete.activated.connect(lambda: self._retract(self.findings.currentItem()))
        self._placeholder = label("Click a state to observe it.", "muted")
        self._placeholder.setContentsMargins(7, 2, 7, 0)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._count = 0
        self._unlisted = label(role="muted")
        self._unlisted.setContentsMargins(7, 2, 7, 0)
        self.probability = label(wrap=True)
        self.probability.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.add = tool_button(
            "plus", "Enter a finding of any kind (Ctrl+E)", self.add_finding, "Finding…"
        )
        self.clear = tool_button(
            "eraser", "Retract all findings (Ctrl+R)", self.retract_all, "Retract all"
        )
        tools = row(self.add, STRETCH, self.clear, margin=2)
        self.cases = CaseBar()
        layout = column(
            self.cases,
            tools,
            self.findings,
            self._unlisted,
            self._placeholder,
            row(self.probability, margin=7),
            gap=0,
        )
        layout.setStretchFactor(self.findings, 1)
        layout.setStretchFactor(self._placeholder, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.findings)

    def add_finding(self) -> None:
        """Open the dialog for a finding, on the selected variable if there is one."""
        if self.document and self.document.model.nodes:
            name = next(iter(self.document.selection.nodes), None)
            FindingDialog(self, self.document, name).run()

    def retract_all(self) -> None:
        """Remove every finding, as one step that can be undone."""
        if self.document:
            self.document.edit("Retract all findings", edits.set_evidence, {})

    def refresh(self) -> None:
        """Show the cases, the findings, and their probability or why it is missing."""
        if self.document is None:
            return
        model = self.document.model
        beliefs = self.document.live.current
        self.cases.show_cases(self.document)
        self._list_findings(model, beliefs.conflict if beliefs else ())
        self.add.setEnabled(bool(model.nodes))
        self.clear.setEnabled(bool(self._lines))
        if beliefs and beliefs.answer:
            self._show_message(_probability_text(beliefs.answer, model.evidence), "heading")
        elif self.document.request.is_only_graph:
            self._show_message("Findings count once there are tables.", "muted")
        elif beliefs:
            self._show_message(beliefs.error, "error")
        elif self.document.live.stale:
            self._show_message("Updating…", "muted")

    def _list_findings(self, model: Network, conflict: Sequence[str]) -> None:
        evidence = model.evidence
        labels = labels_of(model)
        # Findings that contradict each other are listed however many come before them.
        names = dict.fromkeys([*islice(evidence, _MAX_LISTED), *conflict])
        lines = [
            _Line(name, describe(labels[name], evidence[name]), name in conflict) for name in names
        ]
        unlisted = len(evidence) - len(lines)
        self._unlisted.setText(f"… and {unlisted:,} more")
        self._unlisted.setVisible(unlisted > 0)
        if lines != self._lines:
            self._lines = lines
            self.findings.clear()
            for line in lines:
                item = QTreeWidgetItem(self.findings, [line.text])
                item.setToolTip(_TEXT_COLUMN, tooltip(line.text))
                item.setIcon(_RETRACT_COLUMN, icon("close", "muted"))
                item.setToolTip(_RETRACT_COLUMN, "Retract")
                if line.in_conflict:
                    item.setIcon(_TEXT_COLUMN, icon("alert-circle", "error"))
            rows = min(len(lines), _ROWS_IN_VIEW)
            self.findings.setMinimumHeight(rows * self.findings.sizeHintForRow(0) + 2)
        self.findings.setVisible(bool(lines))
        self._placeholder.setVisible(not lines)
        if len(evidence) != self._count:
            self._count = len(evidence)
            self.counted.emit(self._count)

    def _show_message(self, text: str, role: str) -> None:
        self.probability.setText(text)
        set_role(self.probability, role)

    def _name_of(self, item: QTreeWidgetItem) -> str:
        return self._lines[self.findings.indexOfTopLevelItem(item)].name

    def _retract(self, item: QTreeWidgetItem | None) -> None:
        if self.document and item:
            name = self._name_of(item)
            self.document.edit(f"Retract {name}", edits.set_finding, name, None)

    def _clicked(self, item: QTreeWidgetItem, clicked_column: int) -> None:
        if clicked_column == _RETRACT_COLUMN:
            self._retract(item)

    def _activated(self, item: QTreeWidgetItem, clicked_column: int) -> None:
        if self.document and clicked_column == _TEXT_COLUMN:
            FindingDialog(self, self.document, self._name_of(item)).run()


def _probability_text(answer: Answer, evidence: Evidence) -> str:
    """Return P(evidence), or its density if a continuous value is observed, and any log Z."""
    is_density = any(
        name in answer.densities and isinstance(finding, str) for name, finding in evidence.items()
    )
    subject = "Density of the evidence" if is_density else "P(evidence)"
    if answer.log_evidence is None:
        value = "is not known"
    else:
        sign = "=" if answer.exact else "≈"
        value = f"{sign} {probability_from_log(answer.log_evidence)}"
    return f"{subject} {value}\n{log_z_text(answer)}".strip()
