"""The panel that edits the selected CPD or potential."""

import textwrap
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QSizePolicy, QSplitter, QToolBar

from pgmstudio.controller.document import Document, Selection
from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import (
    CPD,
    Decision,
    DeterministicCPD,
    GaussianCPD,
    NoisyMaxCPD,
    OrdinalCPD,
    SoftmaxCPD,
    TableCPD,
    TreeCPD,
    Utility,
)
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.potentials import Potential, potential_title
from pgmstudio.ui.editors import cpd_actions
from pgmstudio.ui.editors.additive_sheets import OrdinalSheet, SoftmaxSheet
from pgmstudio.ui.editors.cpd_actions import TOOLS, Tool, ToolContext
from pgmstudio.ui.editors.equation_pane import EquationPane
from pgmstudio.ui.editors.grid import Grid
from pgmstudio.ui.editors.pane import GeneratedSheet, Pane
from pgmstudio.ui.editors.potential_sheet import PotentialSheet, selected_potential
from pgmstudio.ui.editors.ranked_pane import RankedPane
from pgmstudio.ui.editors.sheets import (
    DecisionSheet,
    DeterministicSheet,
    GaussianSheet,
    NoisyMaxSheet,
    Sheet,
    TableSheet,
    TransitionSheet,
    TreeSheet,
    UtilitySheet,
    transition_title,
)
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import (
    ElidedLabel,
    SteadyChoice,
    column,
    holder,
    inline_toolbar,
    label,
    row,
    set_role,
)

#: The sheet for each type of CPD.
SHEETS: dict[type[CPD], type[Sheet]] = {
    TableCPD: TableSheet,
    GaussianCPD: GaussianSheet,
    DeterministicCPD: DeterministicSheet,
    NoisyMaxCPD: NoisyMaxSheet,
    SoftmaxCPD: SoftmaxSheet,
    OrdinalCPD: OrdinalSheet,
    TreeCPD: TreeSheet,
    Utility: UtilitySheet,
    Decision: DecisionSheet,
}
#: The editors of the other types. The first that claims a node is shown.
PANES: list[type[Pane]] = [EquationPane, RankedPane]

#: The most potentials that are offered for each variable of the one on show.
_MOST_RELATED = 100
_LONGEST_DESCRIPTION = 600
#: A pane and the grid share the panel in this proportion.
_PANE_WIDTH = 1300
_GRID_WIDTH = 700
_FIRST_STEP = "First step"
_LATER_STEPS = "Later steps"


class CpdEditor(DocumentPanel):
    """Shows the selection's table in a grid, under a heading and the tools that apply to it."""

    preferred_size = QSize(600, 184)
    #: Escape was pressed.
    left = Signal()

    def __init__(self) -> None:
        super().__init__()
        #: The scopes of the potentials that :attr:`tables` offers.
        self._related: list[tuple[str, ...]] = []
        self._temporal_arc: tuple[str, str] | None = None
        #: The model that the sheet on show was made from.
        self._shown_model: Network | None = None
        self.panes: list[Pane] = []
        #: The pane on show, if there is one.
        self.pane: Pane | None = None

        self.grid = Grid()
        self.grid.left.connect(self.left)
        self.grid.edited.connect(self._apply)
        self.grid.refused.connect(partial(self._say, role="error"))
        self.grid.addAction("").setSeparator(True)
        self.heading = ElidedLabel("heading")
        self.message = ElidedLabel()
        self.message.setContentsMargins(8, 1, 4, 1)

        self.kind = SteadyChoice()
        self.kind.setToolTip("The type of the distribution")
        self.kind.setSizeAdjustPolicy(SteadyChoice.SizeAdjustPolicy.AdjustToContents)
        self.kind.activated.connect(lambda: self.change_type(self.kind.currentData()))
        self.tables = SteadyChoice()
        self.tables.setToolTip("The potentials over these variables")
        self.tables.setSizeAdjustPolicy(SteadyChoice.SizeAdjustPolicy.AdjustToContents)
        self.tables.setMaximumWidth(260)
        self.tables.activated.connect(self._choose_table)
        self.scale = SteadyChoice()
        self.scale.addItems(["Values", "Logs"])
        self.scale.activated.connect(self._change_sheet)
        self.step = SteadyChoice()
        self.step.addItems([_FIRST_STEP, _LATER_STEPS])
        self.step.setCurrentText(_LATER_STEPS)
        self.step.activated.connect(self._change_sheet)

        self._actions = {tool.title: self._make_action(tool) for tool in TOOLS}
        self._toolbar = self._make_toolbar()
        top = row(self.heading, self.step, self.tables, self.scale, self.kind, self._toolbar)
        top.setStretch(0, 1)
        top.setContentsMargins(8, 2, 2, 0)
        self._body = QSplitter(childrenCollapsible=False)
        self._body.addWidget(self.grid)
        layout = column(top, self._body, self.message, gap=1)
        layout.setStretch(1, 1)
        self._editor = holder(layout)
        self._placeholder = _make_placeholder()
        self.setLayout(column(self._editor, self._placeholder))
        self.setFocusProxy(self.grid)

    def add_panes(self, jobs: JobQueue) -> None:
        """Offer the types of CPD that have a pane, which may give work to ``jobs``."""
        for pane_type in PANES:
            pane = pane_type(jobs)
            self.panes.append(pane)
            self._body.insertWidget(0, pane)
            pane.hide()
            pane.said.connect(self._say)
            pane.previewed.connect(self._show_preview)
            pane.claim_changed.connect(self.refresh)
            pane.left.connect(self.left)
            if isinstance(pane, RankedPane):
                pane.follow_selection(self.grid)

    def _make_action(self, tool: Tool) -> QAction:
        action = QAction(icon(tool.symbol), tool.title, self)
        action.setShortcut(QKeySequence(tool.keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.setIconText(tool.title)
        action.setToolTip(f"{tool.tip} ({tool.keys})")
        action.triggered.connect(lambda: self._run(tool.run))
        self.grid.addAction(action)
        return action

    def _make_toolbar(self) -> QToolBar:
        toolbar = inline_toolbar()
        states = toolbar.addAction(icon("format-list-bulleted"), "States…", self.edit_variable)
        states.setIconText("States…")
        toolbar.addActions([self._actions[tool.title] for tool in TOOLS if tool.in_toolbar])
        return toolbar

    @property
    def sheet(self) -> Sheet | None:
        """The sheet on show, or ``None`` if the selection has no single table."""
        return self.grid.cells.sheet

    @property
    def equations(self) -> EquationPane | None:
        """The editor of equations, if they are offered."""
        return next((pane for pane in self.panes if isinstance(pane, EquationPane)), None)

    def follow(self, document: Document | None) -> None:
        """Put the pane away first, since the next document may have the very same tables."""
        self._show_pane(None)
        super().follow(document)

    def refresh(self) -> None:
        """Show the table of the selected node, temporal arc or potential."""
        document = self.document
        arc = _selected_temporal_arc(document) if document else None
        if arc and arc != self._temporal_arc:
            self.step.setCurrentText(_LATER_STEPS)
        self._temporal_arc = arc
        if document is None:
            self._show_placeholder()
            return
        # A temporal arc stands for the table of the variable that it leads to.
        names = (arc[1],) if arc else document.selection.nodes
        if potential := selected_potential(document.model, document.selection):
            self._show_potential(document, potential)
        elif len(names) == 1:
            self._show_cpd(document, names[0])
        else:
            self._show_placeholder()

    def finish_typing(self) -> None:
        """Apply a half-typed cell, or what has been entered in the pane."""
        self.grid.finish_typing()
        if self.pane:
            self.pane.finish_typing()

    def show_later(self, later: bool) -> None:
        """In a dynamic network, show the table of the later steps, or else that of the first."""
        self.step.setCurrentText(_LATER_STEPS if later else _FIRST_STEP)
        self.refresh()

    def edit_variable(self) -> None:
        """Open the dialog for the variable whose table is on show."""
        self._run(cpd_actions.edit_variable)

    def use(self, title: str) -> None:
        """Run the tool that has this title."""
        self._run(next(tool.run for tool in TOOLS if tool.title == title))

    def change_type(self, kind: str) -> None:
        """Convert the CPD on show to one of the types of ``cpd_actions.type_titles``."""
        if kind == "equation":
            if isinstance(self.sheet, TransitionSheet):
                self.show_later(False)
            self._run(self._begin_equation)
        else:
            self._run(partial(cpd_actions.change_type, kind=kind))
            if self.equations and self.pane is self.equations:
                self.equations.give_way()
        # The choice must go back if the conversion was refused or cancelled.
        if self.sheet:
            self._show_type(self.sheet)

    def _begin_equation(self, context: ToolContext) -> None:
        if self.equations:
            self.equations.begin(context.document, context.sheet.name)

    def _run(self, run: Callable[[ToolContext], object]) -> None:
        self.finish_typing()
        try:
            if self.document and self.sheet:
                # The grid may show the preview of something that is not applied.
                sheet = self.sheet
                if self.pane:
                    sheet = GeneratedSheet(self.document.model, sheet.name)
                run(ToolContext(self, self.grid, self.document, sheet))
        except StudioError as error:
            self._say(str(error), "error")

    def _show_placeholder(self) -> None:
        self._show_pane(None)
        self._editor.hide()
        self._placeholder.show()
        self.grid.show_sheet(None)
        description = ""
        selectable = "a node"
        if self.document:
            description = textwrap.shorten(self.document.model.description, _LONGEST_DESCRIPTION)
            if self.document.model.potentials:
                selectable = "a node or an edge"
        self._placeholder.setText(
            f"{description}\n\nSelect {selectable} to edit its table.".strip()
        )

    def _show_potential(self, document: Document, potential: Potential) -> None:
        logs = self.scale.currentText() == "Logs"
        names = potential.variables
        title = potential_title(names) if len(names) > 1 else names[0]
        self._show_editor(has_steps=False)
        self._show_pane(None)
        if not self._is_showing(document.model, title, logs):
            self._show_sheet(document, PotentialSheet(document.model, potential, logs), potential)

    def _show_cpd(self, document: Document, name: str) -> None:
        model = document.model
        has_steps = name in model.transitions
        later = has_steps and self.step.currentText() == _LATER_STEPS
        self._show_editor(has_steps)
        claiming = (pane for pane in self.panes if pane.claims(document, name))
        self._show_pane(None if later else next(claiming, None))
        if self._is_showing(model, transition_title(name) if later else name, logs=False):
            return
        sheet_type = SHEETS.get(type(model.nodes[name].cpd), GeneratedSheet)
        if later or self.pane:
            sheet_type = TransitionSheet if later else GeneratedSheet
        self._show_sheet(document, sheet_type(model, name), None)
        if self.pane:
            self.pane.show_node(document, name)

    def _show_pane(self, pane: Pane | None) -> None:
        """Put a pane beside the grid, and its actions in the toolbar, in place of the last one."""
        old = self.pane
        if pane is old:
            return
        self.pane = pane
        self._shown_model = None
        self.setFocusProxy(pane or self.grid)
        if old:
            old.put_away()
            old.hide()
            for action in old.actions():
                self._toolbar.removeAction(action)
        if pane:
            pane.show()
            self._body.setSizes([*(_PANE_WIDTH for _ in self.panes), _GRID_WIDTH])
            self._toolbar.addActions(pane.actions())

    def _show_preview(self, model: Network) -> None:
        if self.sheet and self.pane:
            self._fill_grid(GeneratedSheet(model, self.sheet.name))

    def _fill_grid(self, sheet: Sheet) -> None:
        self.grid.show_sheet(sheet)
        self.grid.setVisible(self.pane is None or len(sheet.values) > 0)
        self.heading.setText(f"log {sheet.heading}" if sheet.logs else sheet.heading)

    def _show_editor(self, has_steps: bool) -> None:
        self._editor.show()
        self._placeholder.hide()
        self.step.setVisible(has_steps)

    def _is_showing(self, model: Network, name: str, logs: bool) -> bool:
        """Return whether that sheet is on show already, with the numbers that the model has."""
        if self.sheet is None or self._shown_model is None:
            return False
        same_sheet = self.sheet.name == name and self.sheet.logs == logs
        same_constants = self._shown_model.constants == model.constants
        return same_sheet and same_constants and self._shown_model.shares_tables(model)

    def _show_sheet(self, document: Document, sheet: Sheet, potential: Potential | None) -> None:
        self._shown_model = document.model
        self._fill_grid(sheet)
        self._show_related(document.model, potential)
        self._show_type(sheet)
        for tool in TOOLS:
            self._actions[tool.title].setVisible(tool.applies(sheet))
        if problem := document.problems.get(sheet.name):
            self._say(f"⚠ {problem.text[0].upper()}{problem.text[1:]}.", "error")
        else:
            self._say(sheet.hint)

    def _show_type(self, sheet: Sheet) -> None:
        self.kind.clear()
        for kind, title in cpd_actions.type_titles(sheet.node).items():
            if kind != "equation" or self.equations:
                self.kind.addItem(title, kind)
        self.kind.setVisible(self.kind.count() > 1 and not isinstance(sheet, TransitionSheet))
        self.kind.setCurrentText((self.pane.cpd_type if self.pane else sheet.node.cpd).title)

    def _show_related(self, model: Network, potential: Potential | None) -> None:
        """Offer the other potentials over the same variables; a clique has no edge of its own."""
        names = potential.variables if potential else ()
        scopes = [names, *((name,) for name in names)]
        for name in names:
            scopes += [
                other.variables for other in model.potentials_by_variable[name][:_MOST_RELATED]
            ]
        self._related = list(dict.fromkeys(scopes))
        self.tables.clear()
        self.tables.addItems([potential_title(scope) for scope in self._related])
        self.tables.setVisible(len(self._related) > 1)
        self.scale.setVisible(potential is not None)

    def _choose_table(self, position: int) -> None:
        self.grid.finish_typing()
        if self.document:
            self.document.select(Selection.of_table(self._related[position]))

    def _change_sheet(self) -> None:
        self.grid.finish_typing()
        self.refresh()

    def _apply(self, title: str, cpd: CPD) -> None:
        if self.document and self.sheet:
            self.document.edit(title, self.sheet.apply, cpd)

    def _say(self, text: str, role: str = "muted") -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))
        set_role(self.message, role)


def _make_placeholder() -> QLabel:
    placeholder = label(role="muted", wrap=True)
    placeholder.setContentsMargins(40, 0, 40, 0)
    placeholder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return placeholder


def _selected_temporal_arc(document: Document) -> tuple[str, str] | None:
    """Return the temporal arc that is selected, if no node or other arc is."""
    selection = document.selection
    if selection.nodes or len(selection.arcs) != 1:
        return None
    arc = selection.arcs[0]
    return arc if arc in document.model.temporal_arcs else None
