"""The ranked faults and tests, and the troubleshooter's next step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QSplitter, QWidget

from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.analysis.diagnosis import (
    Diagnosis,
    Fault,
    Test,
    diagnose,
    repaired,
    ruled_out,
)
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import number_text
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.diagnosis import diagnosis_tables, step_text
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui.editors.sheet_model import RIGHT, Index, Role
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import AskingPanel
from pgmstudio.ui.results.tables import BAR, BlockCells, ReadOnlyTable
from pgmstudio.ui.widgets import ElidedLabel, SteadyChoice, button, column, holder, row

#: Past this many replies, or characters in all of them, a drop-down list replaces the buttons.
_MAX_BUTTONS = 4
_MAX_BUTTON_TEXT = 40
_EMPTY_TABLE = TableBlock("", (), ())
_UNMARKED = "Mark the faults first: select a node, then Network › Fault or test."

#: For the text of each reply, a function that returns the evidence after it.
_Replies = dict[str, Callable[[], Evidence]]
_Step = TypeVar("_Step", bound=Fault | Test)


class _RankedCells(BlockCells):
    """A name, then numbers. A probability's bar is full only if it is certain."""

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole and index.column():
            return RIGHT
        if role == BAR and self.block.header[index.column()] == "Probability":
            role = Role.EditRole
        return super().data(index, role)


class DiagnosisPanel(AskingPanel):
    """Shows what to check or repair next. A reply enters a finding, which gives the next step."""

    preferred_size = QSize(600, 196)

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__(jobs)
        self.step = ElidedLabel("heading")
        self.cost = ElidedLabel("muted")
        self.replies = holder(row())
        self._top = row(column(self.step, self.cost, gap=0), self.replies, margin=4)
        self._top.setStretch(0, 1)
        self.faults = ReadOnlyTable(BlockCells(_EMPTY_TABLE))
        self.tests = ReadOnlyTable(BlockCells(_EMPTY_TABLE))
        self._tables = QSplitter(childrenCollapsible=False)
        for table in (self.faults, self.tests):
            self._tables.addWidget(table)
        layout = column(self._top, self._tables, gap=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.faults)

    def question(self, model: Network) -> partial[Diagnosis]:
        """Return the work of ranking the faults and tests under the entered findings."""
        return partial(diagnose, model, model.evidence)

    def show_answer(self, answer: Diagnosis | StudioError | None) -> None:
        """Show a diagnosis or an error. While one is awaited, the last stays but is disabled."""
        self._tables.setEnabled(answer is not None)
        self.replies.setEnabled(answer is not None)
        if answer is None or self.document is None:
            return
        model = self.document.model
        if isinstance(answer, StudioError):
            has_faults = any(variable.role and variable.role.states for variable in model.variables)
            self.step.setText(str(answer) if has_faults else _UNMARKED)
            self.cost.setText("")
            self._show_tables(_EMPTY_TABLE, _EMPTY_TABLE)
            self._show_replies([])
        else:
            labelled = _labelled(answer, labels_of(model))
            self.step.setText(step_text(labelled))
            cost = f"Expected cost with no more questions: {number_text(answer.expected_cost)}"
            self.cost.setText(cost if answer.repairs else "")
            self._show_tables(*diagnosis_tables(labelled))
            self._show_replies(self._reply_widgets(model, answer))

    def _show_tables(self, faults: TableBlock, tests: TableBlock) -> None:
        self.faults.show_cells(_RankedCells(faults))
        self.tests.show_cells(_RankedCells(tests))
        self.tests.setVisible(bool(tests.rows))

    def _show_replies(self, widgets: list[QWidget]) -> None:
        old = self.replies
        self.replies = holder(row(*widgets))
        self._top.replaceWidget(old, self.replies)
        old.hide()
        old.deleteLater()

    def _reply_widgets(self, model: Network, diagnosis: Diagnosis) -> list[QWidget]:
        """Return the buttons, or one drop-down list, with which to answer the next step."""
        step = diagnosis.step
        if step is None:
            return []
        if isinstance(step, Fault):
            replies = _replies_to_fault(model, step)
        else:
            replies = _replies_to_test(model, step.variable)

        def enter(reply: str) -> None:
            if self.document:
                self.document.edit(
                    f"Answer {step.variable}",
                    lambda current: edits.set_evidence(current, replies[reply]()),
                )

        if len(replies) <= _MAX_BUTTONS and sum(map(len, replies)) <= _MAX_BUTTON_TEXT:
            return [button(reply, partial(enter, reply)) for reply in replies]
        choice = SteadyChoice(placeholderText="Answer")
        choice.setMaximumWidth(240)
        choice.addItems(list(replies))
        choice.textActivated.connect(enter)
        return [choice]


def _labelled(diagnosis: Diagnosis, labels: Labels) -> Diagnosis:
    """Return a diagnosis to read, with labels in place of names."""

    def shown(step: _Step) -> _Step:
        return replace(step, variable=labels[step.variable])

    return replace(
        diagnosis,
        faults=[shown(fault) for fault in diagnosis.faults],
        tests=[shown(test) for test in diagnosis.tests],
        repairs=[shown(fault) for fault in diagnosis.repairs],
        step=shown(diagnosis.step) if diagnosis.step else None,
    )


def _replies_to_fault(model: Network, fault: Fault) -> _Replies:
    replies: _Replies = {}
    if model.evidence.get(fault.variable) != fault.state:
        replies["Not that"] = partial(ruled_out, model.evidence, fault.variable, fault.state)
        replies["That is it"] = partial(_observed, model.evidence, fault.variable, fault.state)
    replies["Repaired"] = partial(repaired, model, model.evidence, fault.variable)
    return replies


def _replies_to_test(model: Network, name: str) -> _Replies:
    states = model.variable(name).states
    return {state: partial(_observed, model.evidence, name, state) for state in states}


def _observed(evidence: Evidence, name: str, state: str) -> Evidence:
    return {**evidence, name: state}
