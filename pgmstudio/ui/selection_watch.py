"""Telling when a selection on the canvas asks for a panel, without disturbing the pointer."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from pgmstudio.ui.canvas.view import Canvas

_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class SelectionWatch(QObject):
    """Announces each selection once it is complete.

    A press selects at once, but it may be the start of a drag or of a finding, and those ask for
    no panel. So a selection by the pointer is announced after the release.
    """

    #: With the canvas, and the pixel where a second click may yet come or else ``None``.
    selected = Signal(object, object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._document = canvas.document
        self._is_pressed = False
        # As they were at the last press.
        self._point = QPointF()
        self._model = self._document.model
        self._selection = self._document.selection
        self._asks = False
        self._released = QTimer(self, singleShot=True, interval=0)
        self._released.timeout.connect(self._after_release)
        #: Runs while a click may still become a double click.
        self.pause = QTimer(self, singleShot=True, interval=QApplication.doubleClickInterval())
        self.pause.timeout.connect(self._after_pause)
        canvas.viewport().installEventFilter(self)
        # Queued, so that the panels have seen the selection first.
        self._changed = QTimer(self, singleShot=True, interval=0)
        self._changed.timeout.connect(self._announce)
        self._document.selected.connect(self._selection_changed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.type() in _PRESSES:
            self._is_pressed = True
            self._point = event.position()
            self._model = self._document.model
            self._selection = self._document.selection
            for timer in (self._released, self._changed, self.pause):
                timer.stop()
        elif isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonRelease:
            distance = (event.position() - self._point).manhattanLength()
            is_click = distance < QApplication.startDragDistance()
            is_new = self._document.selection != self._selection
            self._asks = event.button() == Qt.MouseButton.LeftButton and (is_click or is_new)
            self._released.start()
        return False

    def _selection_changed(self) -> None:
        if self._released.isActive():
            self._asks = True
        elif not self._is_pressed:
            self._changed.start()

    def _announce(self) -> None:
        self.selected.emit(self._canvas, None)

    def _after_release(self) -> None:
        self._is_pressed = False
        model = self._document.model
        if model is not self._model and model.shares_tables(self._model):
            # Nodes were moved, or a finding was entered.
            self._asks = False
        if self._asks:
            self.selected.emit(self._canvas, self._point)
        self.pause.start()

    def _after_pause(self) -> None:
        # A name is being typed over its node, which must stay where it is.
        if self._asks and self._canvas.typing.isHidden():
            self._announce()
