"""Menu entries as data, and the Qt actions made from them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar

from pgmstudio.controller.workspace import Item
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.ui import prompts
from pgmstudio.ui.saving import starting_folder
from pgmstudio.ui.theme import icon
from pgmstudio.ui.workbench import Workbench

#: Whether a command is enabled, or ticked. Only the truth of the value counts.
Test = Callable[[Workbench], object]
#: It stands between the titles of the menus that lead to a command.
PATH_SEPARATOR = " › "
#: Stand-ins for the keys that macOS keeps for itself. There, Ctrl is Command and Meta is Control.
_KEYS_ON_MACOS = {"Ctrl+M": "Meta+M"}


def always(window: Workbench) -> bool:
    """Enable a command at all times."""
    return True


def has_model(window: Workbench) -> bool:
    """Return whether a network is in front."""
    return window.model_page is not None


def has_editable(window: Workbench) -> bool:
    """Return whether a model of any kind is in front."""
    return window.editable is not None


def has_nodes(window: Workbench) -> bool:
    """Return whether a network with at least one node is in front."""
    return has_model(window) and bool(window.document.model.nodes)


def has_selection(window: Workbench) -> bool:
    """Return whether anything is selected on the canvas in front."""
    return has_model(window) and bool(window.document.selection)


def nodes_selected(least: int = 1, most: float = float("inf")) -> Test:
    """Return a test that from ``least`` to ``most`` nodes are selected."""
    return lambda window: (
        has_model(window) and least <= len(window.document.selection.nodes) <= most
    )


@dataclass(frozen=True)
class Command:
    """One thing that the user can do, from a menu, the toolbar, the palette or the keys."""

    name: str
    text: str
    run: Callable[[Workbench], object]
    #: Alternatives are separated by ``; ``.
    keys: str = ""
    #: The name of its icon.
    symbol: str = ""
    enabled: Test = has_model
    checked: Test | None = None
    #: The keys work only while the canvas has the focus, since they mean something else in a table.
    canvas_keys: bool = False
    #: The text on a button, where the menu's is too long.
    short: str = ""
    #: If no table is open, it first asks for one.
    needs_table: bool = False

    @property
    def shortcuts(self) -> list[QKeySequence]:
        """Its keys on this system."""
        stand_ins = _KEYS_ON_MACOS if sys.platform == "darwin" else {}
        return [QKeySequence(stand_ins.get(keys, keys)) for keys in self.keys.split("; ") if keys]


@dataclass(frozen=True)
class Menu:
    """A menu or a submenu. An ``&`` in a title marks its access key."""

    title: str
    #: ``None`` is a separator.
    entries: Sequence["Command | Menu | None"] = ()
    #: For a menu whose entries change: called each time it opens.
    fill: Callable[[Workbench, QMenu], None] | None = None

    @property
    def plain_title(self) -> str:
        """The title without the mark of its access key."""
        return self.title.replace("&", "")


class Actions(QObject):
    """Builds the menu bar, and keeps a Qt action for each command by its name."""

    def __init__(self, window: Workbench, menus: Sequence[Menu]) -> None:
        super().__init__(window)
        self._window = window
        self.commands: dict[str, Command] = {}
        self.actions: dict[str, QAction] = {}
        self.submenus: dict[str, QMenu] = {}
        #: The titles of the menus that lead to each command.
        self.paths: dict[str, str] = {}
        for menu in menus:
            self._build(window.menuBar().addMenu(menu.title), menu, "")

    @classmethod
    def of(cls, window: Workbench) -> "Actions":
        """Return the actions that were made for a window."""
        actions = window.findChild(cls)
        assert actions is not None
        return actions

    def __getitem__(self, name: str) -> QAction:
        return self.actions[name]

    def run(self, name: str) -> None:
        """Run a command if it is enabled, and show a user's error on the page."""
        command = self.commands[name]
        # An error that still holds is said again.
        self._window.page.banner.outdate(errors_only=True)
        self._window.finish_typing()
        try:
            is_enabled = command.enabled(self._window)
            if is_enabled and command.needs_table and not self._window.workspace.tables:
                self._ask_for_table(name)
            elif is_enabled:
                command.run(self._window)
        except StudioError as error:
            self._window.page.say(str(error), "error")
        self.refresh()

    def _ask_for_table(self, name: str) -> None:
        """Ask for a table's file, and run the command once that has been read."""
        window = self._window
        workspace = window.workspace
        asking = window.editable

        def opened(item: Item) -> None:
            # A table that could not be read stays in front, with the options that may mend it.
            if item in workspace.tables:
                if asking and asking in workspace.items:
                    workspace.present(asking)
                # The command's dialog would hold up the job that is delivering the table.
                QTimer.singleShot(0, self, partial(self.run, name))

        title = f"{self.commands[name].text.replace('&', '').rstrip('…')}: choose a table"
        folder = starting_folder(window)
        if path := prompts.file_to_open(window, title, folder, prompts.TABLE_FILTERS):
            workspace.open(path, opened)

    def refresh(self) -> None:
        """Enable and tick each action to suit the state of the window."""
        for name, command in self.commands.items():
            action = self.actions[name]
            action.setEnabled(bool(command.enabled(self._window)))
            if command.checked:
                action.setChecked(action.isEnabled() and bool(command.checked(self._window)))

    def canvas_actions(self) -> list[QAction]:
        """Return the actions whose keys work only while the canvas has the focus."""
        return [
            self.actions[name] for name, command in self.commands.items() if command.canvas_keys
        ]

    def populate(self, target: QMenu | QToolBar, names: Sequence[str | None]) -> None:
        """Add commands by name and submenus by title; ``None`` is a separator."""
        for name in names:
            if name is None:
                target.addSeparator()
            else:
                target.addAction(self.actions.get(name) or self.submenus[name].menuAction())

    def _build(self, target: QMenu, menu: Menu, path: str) -> None:
        self.submenus[menu.plain_title] = target
        path += menu.plain_title + PATH_SEPARATOR
        if fill := menu.fill:
            target.aboutToShow.connect(lambda: target.clear())
            target.aboutToShow.connect(partial(fill, self._window, target))
        for entry in menu.entries:
            if entry is None:
                target.addSeparator()
            elif isinstance(entry, Menu):
                self._build(target.addMenu(entry.title), entry, path)
            else:
                target.addAction(self._make_action(entry))
                self.paths[entry.name] = path

    def _make_action(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, checkable=command.checked is not None)
        action.setShortcuts(command.shortcuts)
        if command.symbol:
            action.setIcon(icon(command.symbol))
            action.setIconVisibleInMenu(command.checked is None)
        if command.short:
            action.setIconText(command.short)
        if command.canvas_keys:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        if command.keys:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{action.toolTip()} ({keys})")
        action.triggered.connect(lambda: self.run(command.name))
        self.commands[command.name] = command
        self.actions[command.name] = action
        return action
