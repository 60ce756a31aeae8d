"""What the panels share."""

from PySide6.QtCore import QMetaObject, QObject, QSize
from PySide6.QtWidgets import QWidget

from pgmstudio.controller.document import Document


class DocumentPanel(QWidget):
    """Follows the document in the front tab. :meth:`refresh` runs after every change to it."""

    preferred_size = QSize(200, 170)

    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self._connections: list[QMetaObject.Connection] = []

    def follow(self, document: Document | None) -> None:
        for connection in self._connections:
            QObject.disconnect(connection)
        self.document = document
        signals = (document.changed, document.selected, document.live.changed) if document else ()
        self._connections = [signal.connect(self.refresh) for signal in signals]
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def sizeHint(self) -> QSize:
        return self.preferred_size
