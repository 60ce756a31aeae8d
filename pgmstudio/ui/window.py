"""The main window: the workbench, with its menus and its toolbar."""

from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMenu

from pgmstudio.controller.workspace import Item
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.commands import Actions
from pgmstudio.ui.menus import MENUS, POSTERIOR_TOOLS, TOOLBAR, VARIABLE_TOOLS, context_entries
from pgmstudio.ui.saving import close_item, may_quit
from pgmstudio.ui.widgets import literal
from pgmstudio.ui.workbench import Workbench


class Window(Workbench):
    """Connects the commands of the menus to the workbench that they act on."""

    def __init__(self) -> None:
        super().__init__()
        self.commands = Actions(self, MENUS)
        self.commands.populate(self.toolbar, TOOLBAR)
        self.commands.populate(self.docks.posteriors.tools, POSTERIOR_TOOLS)
        self.docks.variables.list.addActions([self.commands[name] for name in VARIABLE_TOOLS])
        self.docks.evidence.cases.compare_requested.connect(partial(self.commands.run, "compare"))
        self.docks.causes.estimate_requested.connect(partial(self.commands.run, "effect"))
        self.commands.submenus["Panels"].aboutToShow.connect(self.commands.refresh)
        self.command_requested.connect(self.commands.run)
        self.close_requested.connect(self.close_item)
        self.canvas_added.connect(self._add_commands_to)
        self.refreshed.connect(self._refresh_commands)
        self._refresh_commands()

    def close_item(self, item: Item) -> None:
        """Close an item's tab, after offering to save its changes."""
        close_item(self, item)

    def _add_commands_to(self, canvas: Canvas) -> None:
        canvas.addActions(self.commands.canvas_actions())
        canvas.menu_requested.connect(self._show_context_menu)

    def _refresh_commands(self) -> None:
        self.commands.refresh()
        undone = self.editable.history.undoText() if self.editable else ""
        redone = self.editable.history.redoText() if self.editable else ""
        self.commands["undo"].setText(f"&Undo {literal(undone[:50])}".strip())
        self.commands["redo"].setText(f"&Redo {literal(redone[:50])}".strip())

    def _show_context_menu(self, position: QPoint) -> None:
        menu = QMenu(self)
        self.commands.populate(menu, context_entries(self.document.selection))
        menu.exec(position)
        menu.deleteLater()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.finish_typing()
        if not may_quit(self):
            event.ignore()
            return
        self.preferences.set("geometry", self.saveGeometry())
        self.docks.remember()
        self.workspace.shut_down()
        event.accept()
