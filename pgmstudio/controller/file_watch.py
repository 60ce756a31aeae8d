"""Noticing that another program has changed or removed the file of an open model or table."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QTimer, Signal

from pgmstudio.controller.editable import Editable, Stamp, stamp_of
from pgmstudio.controller.tables import OpenTable

_INTERVAL_MS = 1500

#: An open item that may have a file of its own.
Watched = Editable | OpenTable


class FileWatch(QObject):
    """Polls the files. Unlike a file watcher, that survives the renames by which editors save."""

    #: This item's file has changed, has gone, or is once more what the item was read from.
    changed = Signal(object)

    def __init__(self, parent: QObject, items: Callable[[], Sequence[object]]) -> None:
        super().__init__(parent)
        self._items = items
        #: For each item whose file differs from what was read, the file as it was last reported.
        self._reported: dict[Watched, Stamp] = {}
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self.check)
        self._timer.start()

    def check(self) -> None:
        """Emit ``changed`` once for each change."""
        items = [item for item in self._items() if isinstance(item, Watched)]
        if any(isinstance(item, Editable) and item.is_saving for item in items):
            return
        stamps = {item: stamp_of(item.path) for item in items}
        earlier = self._reported
        self._reported = {item: stamp for item, stamp in stamps.items() if stamp != item.stamp}
        for item, stamp in stamps.items():
            is_resolved = item in earlier and item not in self._reported
            if is_resolved or stamp != earlier.get(item, item.stamp):
                self.changed.emit(item)
