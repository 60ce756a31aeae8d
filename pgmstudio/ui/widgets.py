"""Small widgets and layouts. Everything here shows text as plain text, never as markup."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QCompleter,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from pgmstudio.ui.theme import icon

#: Stands for empty, stretching space in :func:`row` and :func:`column`.
STRETCH = None

_MOST_BANNER_LINES = 200
_LONGEST_BANNER_LINE = 2000
#: The pixels of a banner that its margins and buttons take.
_BANNER_TOOLS_WIDTH = 110
_MOST_PROBLEMS = 3


def tooltip(text: str) -> str:
    """Return the tooltip that shows text as it is. Qt would read ``<b>`` in it as markup."""
    return f'<p style="white-space:pre-wrap">{html.escape(text[:2000])}</p>' if text else ""


def literal(text: str) -> str:
    """Escape text for a button, tab or menu, where ``&`` would mark a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    """Choose one of the style sheet's looks."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Return a label of plain text, in one of the style sheet's roles."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


class ElidedLabel(QLabel):
    """One line that shortens itself rather than widen the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.split()))
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, area.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class ProblemsLabel(QLabel):
    """The first few problems of a model. It is hidden while there are none."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "error")

    def show_problems(self, problems: Sequence[object]) -> None:
        """List the problems, and count those that do not fit."""
        lines = [f"⚠ {problem}." for problem in problems[:_MOST_PROBLEMS]]
        if len(problems) > _MOST_PROBLEMS:
            lines.append(f"… and {len(problems) - _MOST_PROBLEMS} more.")
        self.setText("\n".join(lines))
        self.setVisible(bool(problems))


def button(
    text: str, action: Callable[[], object], role: str = "", symbol: str = ""
) -> QPushButton:
    """Return a push button that calls ``action``. ``symbol`` names its icon."""
    widget = QPushButton(literal(text), autoDefault=False)
    widget.setProperty("role", role)
    if symbol:
        widget.setIcon(icon(symbol, "on_accent" if role == "primary" else "accent"))
    widget.clicked.connect(lambda: action())
    return widget


def tool_button(symbol: str, tip: str, action: Callable[[], object], text: str = "") -> QToolButton:
    """Return a flat button with an icon, and perhaps text beside it."""
    widget = QToolButton()
    widget.setIcon(icon(symbol))
    widget.setText(text)
    widget.setToolTip(tooltip(tip))
    widget.setAccessibleName(text or tip)
    if text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.clicked.connect(lambda: action())
    return widget


class SteadyChoice(QComboBox):
    """A combo box that ignores the wheel, so that a passing scroll cannot change the model."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def searchable_choice(items: Sequence[str], current: str | None = None) -> QComboBox:
    """Return a list to choose from or type in. Typing any part of an item finds it."""
    choice = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.addItems(items)
    if completer := choice.completer():
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
    if current in items:
        choice.setCurrentIndex(items.index(current))
    return choice


def _filled(
    layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], margin: int, gap: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: QWidget | QLayout | None, margin: int = 0, gap: int = 6) -> QBoxLayout:
    """Return a layout with the items side by side."""
    return _filled(QHBoxLayout(), items, margin, gap)


def column(*items: QWidget | QLayout | None, margin: int = 0, gap: int = 6) -> QBoxLayout:
    """Return a layout with the items one above another."""
    return _filled(QVBoxLayout(), items, margin, gap)


def holder(layout: QLayout) -> QWidget:
    """Return a widget that holds a layout, for places that take only widgets."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def delete_widgets(layout: QLayout) -> None:
    """Empty a layout that holds only widgets."""
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


class Banner(QFrame):
    """A message that sits beside its cause. It takes one line until the user opens it."""

    dismissed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        #: The first line, which stands for the whole message while that is closed.
        self.summary = ElidedLabel()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._details = scrolling(column(self.message))
        self.more = tool_button("chevron-down", "Show or hide the whole message", self._toggle, " ")
        close = tool_button("close", "Dismiss", self.dismissed.emit)
        self._lines: list[str] = []
        #: The lines that stay until they are withdrawn, with their roles.
        self._standing: dict[str, str] = {}
        self._more_text = ""
        self._is_open = False
        self._timer = QTimer(self, singleShot=True, interval=8000)
        self._timer.timeout.connect(self._time_out)
        self.dismissed.connect(self.clear)
        layout = row(gap=2)
        layout.addWidget(self.summary, 1)
        layout.addWidget(self._details, 1)
        for tool in (self.more, close):
            tool.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            layout.addWidget(tool, alignment=Qt.AlignmentFlag.AlignTop)
        layout.setContentsMargins(10, 0, 2, 0)
        self.message.setContentsMargins(0, 3, 0, 3)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.hide()

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        """Show a message, or hide the banner if it is empty.

        ``role`` is ``error``, ``warning`` or nothing. A ``fleeting`` message goes by itself. An
        error is open from the start, because it ends with its remedy.
        """
        self._standing = {}
        self._show(text.splitlines(), role)
        if fleeting:
            self._timer.start()

    def clear(self) -> None:
        """Take the whole message away."""
        self.say("")

    def name_details(self, text: str) -> None:
        """Say on the button that opens the message what the other lines hold."""
        self._more_text = text
        self._arrange()

    def add(self, line: str, role: str) -> None:
        """Show a line that stays until it is withdrawn, above the message that is on show."""
        self._standing[line] = role
        self._show(list(dict.fromkeys([line, *self._lines])), role)

    def withdraw(self, line: str) -> None:
        """Take a line out of the message, if it is on show."""
        if line in self._lines:
            self._standing.pop(line, None)
            self._show([other for other in self._lines if other != line], self.property("role"))

    def outdate(self, errors_only: bool = False) -> None:
        """Take away what was said before a change, but for the lines that stay until withdrawn."""
        if self._lines and (self.property("role") == "error" or not errors_only):
            self._show(list(reversed(self._standing)), next(reversed(self._standing.values()), ""))

    def _show(self, lines: list[str], role: str) -> None:
        self._timer.stop()
        self._lines = lines
        self._is_open = role == "error"
        self._more_text = f"{len(lines) - 1:,} more" if len(lines) > 1 else "More"
        shown = [line[:_LONGEST_BANNER_LINE] for line in lines[:_MOST_BANNER_LINES]]
        if len(lines) > len(shown):
            shown.append(f"… and {len(lines) - len(shown):,} more.")
        self.summary.setText(shown[0] if shown else "")
        self.message.setText("\n".join(shown))
        set_role(self, role)
        self._arrange()
        self.setVisible(bool(lines))

    def _toggle(self) -> None:
        self._timer.stop()
        self._is_open = not self._is_open
        self._arrange()

    def _arrange(self) -> None:
        """Show the summary or the whole message, and the button only if the two differ."""
        width = self.width() - _BANNER_TOOLS_WIDTH
        has_more = len(self._lines) > 1 or self.summary.sizeHint().width() > width
        is_open = self._is_open and has_more
        self.summary.setVisible(not is_open)
        self._details.setVisible(is_open)
        self.more.setVisible(has_more)
        self.more.setText("Less" if is_open else self._more_text)
        self.more.setIcon(icon("chevron-up" if is_open else "chevron-down"))
        if is_open:
            most = self.window().height() // 4
            self._details.setFixedHeight(min(self.message.heightForWidth(max(width, 1)), most))

    def _time_out(self) -> None:
        # The page would shift under a drag.
        if QApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self.clear()
        else:
            self._timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()


def inline_toolbar() -> QToolBar:
    """Return a panel's toolbar, which folds into a menu when the panel is narrow."""
    toolbar = QToolBar(iconSize=QSize(16, 16))
    toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    toolbar.setStyleSheet("QToolBar { border: none; padding: 0; spacing: 0; }")
    return toolbar


def scrolling(layout: QLayout) -> QWidget:
    """Return a frameless scroll area around a layout."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(holder(layout))
    return area
