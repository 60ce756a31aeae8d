"""The findings of a dynamic network, variables by time, beside its posteriors over time."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QComboBox,
    QSplitter,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.edits.temporal import MAX_TIMELINE
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.ui import theme
from pgmstudio.ui.editors.sheet_model import NO_INDEX, Index, Role
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.widgets import column, tooltip

if TYPE_CHECKING:
    from pgmstudio.ui.plots.live_timeline import LiveTimeline

#: The grid has at least this many empty columns, and grows by this many at a time.
_SPARE_STEPS = 12
#: With no findings, the plot shows the prior over this many steps.
_PRIOR_STEPS = 8
_MAX_NAME_LENGTH = 24


class _FindingCells(QAbstractTableModel):
    """A row for each variable and a column for each time step."""

    #: A list of (step, variable, state or "").
    entered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.network: Network = BayesianNetwork()
        self.names: list[str] = []
        self._labels = Labels()
        self._steps = 0

    def show(self, network: Network) -> None:
        # It grows in strides, so that the cursor is seldom reset.
        steps = min((len(network.timeline) // _SPARE_STEPS + 2) * _SPARE_STEPS, MAX_TIMELINE)
        labels = labels_of(network)
        if (list(labels), labels, steps) == (self.names, self._labels, self._steps):
            self.network = network
            return
        self.beginResetModel()
        self.network = network
        self.names = list(network.nodes)
        self._labels = labels
        self._steps = steps
        self.endResetModel()

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.names)

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self._steps

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if role == Role.ToolTipRole and orientation == Qt.Orientation.Vertical:
            return tooltip(self._labels.in_full(self.names[section]))
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return self._labels[self.names[section]][:_MAX_NAME_LENGTH]
        return section + 1

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        timeline = self.network.timeline
        step = index.column()
        state = timeline[step].get(self.names[index.row()]) if step < len(timeline) else None
        if role == Role.BackgroundRole and state:
            return theme.current().tint
        return state if role in (Role.DisplayRole, Role.EditRole) else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.entered.emit([(index.column(), self.names[index.row()], value)])
        return True


class _StateChooser(QStyledItemDelegate):
    """Edits a cell with a drop-down list of its variable's states."""

    def __init__(self, findings: _FindingCells) -> None:
        super().__init__(findings)
        self._findings = findings

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        choice = QComboBox(parent)
        name = self._findings.names[index.row()]
        choice.addItems(["", *self._findings.network.variable(name).states])
        choice.activated.connect(lambda: self.commitData.emit(choice))
        return choice


class TimelinePanel(DocumentPanel):
    """A grid in which to enter findings over time, and a plot that follows it."""

    preferred_size = QSize(600, 184)
    #: Whether the model in front is dynamic has changed.
    needed = Signal(bool)

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__()
        self._jobs = jobs
        self.findings = _FindingCells()
        self.grid = QTableView()
        self.live: LiveTimeline | None = None
        self.is_needed = False
        self.findings.entered.connect(self.enter)
        self.grid.setModel(self.findings)
        self.grid.setItemDelegate(_StateChooser(self.findings))
        self.grid.setAccessibleName("Findings by time step")
        self.grid.horizontalHeader().setDefaultSectionSize(64)
        self.grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        clear = QAction("Retract", self.grid)
        clear.setShortcuts([QKeySequence("Del"), QKeySequence("Backspace")])
        clear.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        clear.triggered.connect(lambda: self._retract(self.grid.selectedIndexes()))
        self.grid.addAction(clear)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._parts = QSplitter(childrenCollapsible=False)
        self._parts.addWidget(self.grid)
        self.setLayout(column(self._parts))
        self.setFocusProxy(self.grid)

    def refresh(self) -> None:
        """Show the timeline again if it or the tables have changed."""
        model = self.document.model if self.document else None
        is_dynamic = bool(model and model.transitions)
        if is_dynamic != self.is_needed:
            self.is_needed = is_dynamic
            self.needed.emit(is_dynamic)
        if model is None or not is_dynamic:
            self.findings.show(BayesianNetwork())
            return
        shown = self.findings.network
        if model.shares_tables(shown) and model.timeline == shown.timeline:
            return
        self.findings.show(model)
        self.grid.viewport().update()
        if not model.timeline:
            model = edits.set_timeline(model, [{}] * _PRIOR_STEPS)
        self._plot().follow(model)

    def enter(self, findings: list[tuple[int, str, str]]) -> None:
        """Enter each (step, variable, state), as one edit. An empty state retracts a finding."""
        if not self.document or not findings:
            return
        steps: list[dict[str, Any]] = [dict(evidence) for evidence in self.document.model.timeline]
        for step, name, state in findings:
            while len(steps) <= step:
                steps.append({})
            steps[step].pop(name, None)
            if state:
                steps[step][name] = state
        while steps and not steps[-1]:
            steps.pop()
        self.document.edit("Change the timeline", edits.set_timeline, steps)

    def _retract(self, cells: list[QModelIndex]) -> None:
        self.enter([(cell.column(), self.findings.names[cell.row()], "") for cell in cells])

    def _plot(self) -> "LiveTimeline":
        if self.live is None:
            # pyqtgraph is slow to import, so it waits until there is a dynamic network.
            from pgmstudio.ui.plots.live_timeline import LiveTimeline

            self.live = LiveTimeline(self._jobs, "")
            self._parts.addWidget(self.live)
            self._parts.setSizes([420, 680])
        return self.live
