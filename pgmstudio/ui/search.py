"""Finding a variable by typing part of its title or its name."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit

from pgmstudio.ui import theme
from pgmstudio.ui.labels import Labels

_MOST_SUGGESTIONS = 200
_MOST_POPUP_WIDTH = 520


def _suggest_in(line: QLineEdit, labels: Callable[[], Labels]) -> QCompleter:
    """Have a box list the variables that match what is typed in it."""
    suggestions = QStringListModel(line)
    completer = QCompleter(suggestions, line)
    completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)

    def suggest(text: str) -> None:
        offered = labels()
        names = offered.matching(text)[:_MOST_SUGGESTIONS]
        suggestions.setStringList([offered.in_full(name) for name in names])
        if popup := completer.popup():
            popup.setMinimumWidth(min(popup.sizeHintForColumn(0) + 24, _MOST_POPUP_WIDTH))

    line.textEdited.connect(suggest)
    line.setCompleter(completer)
    return completer


class NameChoice(QComboBox):
    """A list of variables to choose from or type in. It shows their labels, and gives names."""

    def __init__(self, names: Iterable[str] = (), current: str | None = None) -> None:
        """``names`` may be :class:`Labels`. The first is chosen unless ``current`` is given."""
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.labels = Labels()
        line = self.lineEdit()
        assert line
        _suggest_in(line, lambda: self.labels)
        self.offer(names)
        self.choose(current or next(iter(self.labels), ""))

    @property
    def name(self) -> str:
        """The name of the chosen variable, or else the text that was typed."""
        return self.labels.typed(self.currentText())

    def offer(self, names: Iterable[str], initial: str = "") -> None:
        """List other names. The choice stays if it is among them, and is otherwise ``initial``."""
        before = self.name
        self.labels = Labels.plain(names)
        chosen = self.labels.typed(before)
        self.clear()
        self.addItems(list(self.labels.values()))
        self.choose(chosen if chosen in self.labels else initial)

    def choose(self, name: str) -> None:
        """Choose a variable by its name, or nothing if it is not listed."""
        self.setCurrentIndex(list(self.labels).index(name) if name in self.labels else -1)
        self.setEditText(self.labels.get(name, ""))
        if line := self.lineEdit():
            # Of a long title, the beginning says most.
            line.setCursorPosition(0)


class NodeFinder(QLineEdit):
    """The toolbar's box, which completes the title or the name of a node."""

    chosen = Signal(str)
    #: The focus should go back to the page.
    left = Signal()

    def __init__(self, names: Callable[[], Iterable[str]]) -> None:
        """``names`` may return :class:`Labels`."""
        super().__init__(placeholderText="Find a node (Ctrl+F)")
        self._labels: Callable[[], Labels] = lambda: Labels.plain(names())
        _suggest_in(self, self._labels).activated.connect(self._choose)
        self.addAction(theme.icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition)
        self.setMaximumWidth(230)
        self.returnPressed.connect(lambda: self._choose(self.text()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        else:
            super().keyPressEvent(event)

    def _choose(self, text: str) -> None:
        labels = self._labels()
        name = labels.name_of(text)
        matches = [name] if name in labels else labels.matching(text)
        if text.strip() and matches:
            self.chosen.emit(matches[0])
            self.left.emit()
