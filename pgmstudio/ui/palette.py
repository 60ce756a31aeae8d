"""The command palette."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from pgmstudio.ui import theme
from pgmstudio.ui.commands import PATH_SEPARATOR, Actions
from pgmstudio.ui.editors.sheet_model import RIGHT
from pgmstudio.ui.labels import best_matches
from pgmstudio.ui.widgets import column


class Palette(QDialog):
    """Finds a command by its words. After it closes, ``chosen`` names the command to run."""

    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Commands")
        self.chosen: str | None = None
        self._actions = actions
        self._texts = {
            name: f"{command.text.replace('&', '')} {actions.paths[name]}"
            for name, command in actions.commands.items()
            if actions[name].isEnabled() and name != "palette"
        }
        self._shown: list[str] = []
        self.query = QLineEdit(placeholderText="Type a command")
        self.query.textChanged.connect(self._narrow)
        self.query.returnPressed.connect(self._choose)
        self.query.installEventFilter(self)
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.itemClicked.connect(self._choose)
        self.setLayout(column(self.query, self.list, margin=8))
        self.resize(600, 360)
        self._narrow("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        moves = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in moves
        ):
            return QApplication.sendEvent(self.list, event)
        return False

    def _narrow(self, query: str) -> None:
        self._shown = best_matches(query, self._texts)
        self.list.clear()
        for name in self._shown:
            keys = self._actions[name].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            text = self._actions.commands[name].text
            path = self._actions.paths[name]
            item = QTreeWidgetItem(
                self.list, [text.replace("&", ""), path.removesuffix(PATH_SEPARATOR), keys]
            )
            item.setTextAlignment(2, RIGHT)
            for position in (1, 2):
                item.setForeground(position, theme.current().muted)
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)

    def _choose(self) -> None:
        if self._shown:
            self.chosen = self._shown[self.list.currentIndex().row()]
            self.accept()
