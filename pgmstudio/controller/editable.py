"""What every open model has: a file, an undo history and perhaps unsaved work."""

import uuid
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from pgmstudio.engine import formats
from pgmstudio.engine.model.base import Model

#: A file's time of change and size; ``None`` if it is not there.
Stamp = tuple[int, ...] | None
#: Calls a function and waits for it, perhaps in another thread.
Runner = Callable[[Callable[[], None]], None]


def stamp_of(path: Path | None) -> Stamp:
    """Return what shows whether a file has changed."""
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return None if status is None else (status.st_mtime_ns, status.st_size)


class Step(QUndoCommand):
    """The one undo command: show the model before, or the model after."""

    def __init__(
        self,
        title: str,
        before: Callable[[], None],
        after: Callable[[], None],
        merges: bool = False,
    ) -> None:
        super().__init__(title)
        self._before = before
        self._after = after
        self._merges = merges

    def id(self) -> int:
        return 0 if self._merges else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Step) or other.text() != self.text():
            return False
        self._after = other._after
        return True

    def undo(self) -> None:
        self._before()

    def redo(self) -> None:
        self._after()


class Editable(QObject):
    """An open model of any kind."""

    changed = Signal()
    #: The name, or whether there is unsaved work, changed.
    retitled = Signal()

    def __init__(
        self, model: Model, name: str, path: Path | None = None, saved: bool = True
    ) -> None:
        super().__init__()
        self.model = model
        self.name = name
        self.path = path
        #: The file as it was when it was last read or written.
        self.stamp = stamp_of(path)
        #: The file that it was last read from or written to, which may be a sample.
        self.source = path
        #: The model that the source holds.
        self.on_disk = model if saved else None
        #: The encoding that the user chose for the file; by default it is detected.
        self.encoding = ""
        self.is_saving = False
        #: Names its autosave.
        self.key = uuid.uuid4().hex
        self.history = QUndoStack(self)
        self.history.cleanChanged.connect(self.retitled)
        if not saved:
            self.history.resetClean()

    @property
    def modified(self) -> bool:
        """Whether there is unsaved work."""
        return not self.history.isClean()

    @property
    def changed_on_disk(self) -> bool:
        """Whether another program has changed the file since it was read or written."""
        return stamp_of(self.path) != self.stamp

    def apply(self, title: str, model: Any) -> None:
        """Make ``model`` the present one as one undo step, unless nothing differs."""
        raise NotImplementedError

    def save(self, path: Path, run: Runner = call) -> None:
        """Write the model to a file, which becomes its own. ``run`` calls what does the writing."""
        model = self.model
        self.is_saving = True
        try:
            run(partial(formats.save_model, model, path))
        finally:
            self.is_saving = False
        self.path = path.resolve()
        self.name = path.name
        self.stamp = stamp_of(self.path)
        self.source = self.path
        self.on_disk = model
        self.encoding = ""
        # Events are handled while it is written, and work must never count as saved if it is not.
        if self.model is model:
            self.history.setClean()
        else:
            self.history.resetClean()
        self.retitled.emit()

    def close(self) -> None:
        """Drop the undo history, without signalling."""
        self.history.blockSignals(True)
        self.history.clear()


class StandaloneDocument(Editable):
    """A model that is not a network, and so has no canvas."""

    model: Model

    def apply(self, title: str, model: Model, merges: bool = False) -> None:
        """Apply a change. A step that ``merges`` joins one of the same title just before it."""
        if model != self.model:
            before = partial(self._show, self.model)
            after = partial(self._show, model)
            self.history.push(Step(title, before, after, merges))

    def _show(self, model: Model) -> None:
        self.model = model
        self.changed.emit()
