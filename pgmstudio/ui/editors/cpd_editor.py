"""The panel that edits the selected node's CPD."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QToolButton

from pgmstudio.controller import cell_edits
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import CPD
from pgmstudio.ui.editors.grid import Grid
from pgmstudio.ui.editors.sheets import SHEETS, Sheet
from pgmstudio.ui.editors.variable_dialog import VariableDialog
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import (
    STRETCH,
    ElidedLabel,
    column,
    holder,
    label,
    row,
    set_role,
    tool_button,
)

#: Title, icon, shortcut, what it does, and the operation.
_ROW_TOOLS = (
    (
        "Complement",
        "circle-half-full",
        "Ctrl+=",
        "Give the selected cells what their row lacks",
        cell_edits.complemented,
    ),
    (
        "Normalise",
        "scale-balance",
        "Ctrl+1",
        "Scale the selected rows to sum to 1",
        cell_edits.rows_normalised,
    ),
    (
        "Uniform",
        "equal",
        "Ctrl+U",
        "Make all states equally likely in the selected rows",
        cell_edits.rows_uniform,
    ),
)


class CpdEditor(DocumentPanel):
    preferred_size = QSize(600, 178)

    def __init__(self) -> None:
        super().__init__()
        self.grid = Grid()
        self.grid.edited.connect(self._apply)
        self.grid.refused.connect(partial(self._say, role="error"))
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.heading, self.message = ElidedLabel("heading"), ElidedLabel()
        self._row_tools = [
            self._tool(title, symbol, keys, tip, partial(self.grid.change, title, operation))
            for title, symbol, keys, tip, operation in _ROW_TOOLS
        ]
        fill = partial(self.grid.change, "Fill", cell_edits.filled_down)
        self.tools = row(
            *self._row_tools,
            self._tool(
                "Fill down",
                "arrow-expand-down",
                "Ctrl+D",
                "Copy the top selected cells to those below",
                fill,
            ),
            gap=2,
        )
        self.states_button = tool_button(
            "format-list-bulleted",
            "Edit the name, states and description",
            self.edit_variable,
            "States…",
        )
        self.top = row(self.heading, self.states_button, self.message, STRETCH, self.tools, gap=8)
        self.top.setContentsMargins(8, 2, 4, 0)
        self._editor = holder(column(self.top, self.grid, gap=2))
        self._placeholder = label("Select a node to see and edit its table.", "muted")
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self._editor, self._placeholder))
        self.setFocusProxy(self.grid)

    @property
    def sheet(self) -> Sheet | None:
        return self.grid.cells.sheet

    def refresh(self) -> None:
        document, sheet = self.document, self.sheet
        names = document.selection.nodes if document else ()
        self._editor.setVisible(len(names) == 1)
        self._placeholder.setVisible(len(names) != 1)
        if document is None or len(names) != 1:
            self.grid.show_sheet(None)
            return
        name, model = names[0], document.model
        node = model.nodes[name]
        if sheet and sheet.node is node and sheet.parents == model.parent_variables(name):
            return
        sheet = SHEETS[type(node.cpd)](model, name)
        self.grid.show_sheet(sheet)
        self.heading.setText(
            f"P({name} | {', '.join(node.parents)})" if node.parents else f"P({name})"
        )
        for tool in self._row_tools:
            tool.setVisible(sheet.sums_to_one)
            tool.defaultAction().setVisible(sheet.sums_to_one)
        problem = document.problems.get(name)
        self._say(
            f"⚠ {problem.text[0].upper()}{problem.text[1:]}", "error"
        ) if problem else self._say(sheet.hint)

    def edit_variable(self) -> None:
        if self.document and self.sheet:
            VariableDialog(self, self.document, self.sheet.name).run()

    def _tool(
        self, title: str, symbol: str, keys: str, tip: str, run: Callable[[], None]
    ) -> QToolButton:
        action = QAction(icon(symbol), title, self)
        action.setShortcut(QKeySequence(keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setToolTip(f"{tip} ({keys})")
        action.triggered.connect(lambda: run())
        self.grid.addAction(action)
        tool = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        tool.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tool.setDefaultAction(action)
        return tool

    def _apply(self, title: str, cpd: CPD) -> None:
        if self.document and self.sheet:
            self.document.edit(title, edits.set_cpd, self.sheet.name, cpd)

    def _say(self, text: str, role: str = "muted") -> None:
        self.message.setText(text)
        set_role(self.message, role)
