"""The base classes of the panels: following the front document, and asking a worker about it."""

from functools import partial
from typing import Any

from PySide6.QtCore import QMetaObject, QObject, QSize
from PySide6.QtWidgets import QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.jobs import JobQueue
from pgmstudio.controller.latest_request import LatestRequest
from pgmstudio.engine.model.network import Network


class DocumentPanel(QWidget):
    """Follows the document in the front tab. :meth:`refresh` runs after every change to it."""

    preferred_size = QSize(200, 170)

    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self._connections: list[QMetaObject.Connection] = []

    def follow(self, document: Document | None) -> None:
        """Show another document, or none while the front tab holds no network."""
        for connection in self._connections:
            QObject.disconnect(connection)
        self.document = document
        self._connections = []
        if document:
            for signal in (document.changed, document.selected, document.live.changed):
                self._connections.append(signal.connect(self.refresh))
        self.refresh()

    def refresh(self) -> None:
        """Bring the panel up to date with the model, the selection and the live posteriors."""
        raise NotImplementedError

    def sizeHint(self) -> QSize:
        return self.preferred_size


class AskingPanel(DocumentPanel):
    """Has a worker answer a question about the model whenever that changes, while it is active."""

    #: Whether a change of findings calls for a new answer.
    follows_findings = True
    #: A question waits this many milliseconds, so that a run of edits asks only once.
    pause = 30
    #: Whether an answer stays on show until the next has come, so that nothing flickers.
    keeps_last_answer = False

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__()
        self.asker = LatestRequest(self, jobs, self.show_answer, self.pause)
        self._active = False
        #: The model of the last question, and all else that its answer depends on.
        self._asked: tuple[Network, tuple[Any, ...]] | None = None

    def question(self, model: Network) -> partial[Any]:
        """Return the work to do. Its first argument is the model, and it still takes a monitor."""
        raise NotImplementedError

    def show_answer(self, answer: Any) -> None:
        """Show the work's result or its ``StudioError``. ``None`` withdraws the last answer."""
        raise NotImplementedError

    def set_active(self, active: bool) -> None:
        """Start or stop asking, as the panel comes into view or leaves it."""
        self._active = active
        self.refresh()

    def follow(self, document: Document | None) -> None:
        """Withdraw the answer from the old document, and then follow the new one."""
        self._withdraw()
        super().follow(document)

    def refresh(self) -> None:
        """Ask again if the tables or any other input have changed."""
        if not (self._active and self.document):
            self._withdraw()
            return
        model = self.document.model
        work = self.question(model)
        inputs = (work.args[1:], model.evidence if self.follows_findings else None)
        if self._asked:
            asked_model, asked_inputs = self._asked
            if model.shares_tables(asked_model) and inputs == asked_inputs:
                return
        if not self.keeps_last_answer:
            self._withdraw()
        self._asked = (model, inputs)
        self.asker.ask(work)

    def _withdraw(self) -> None:
        if self._asked:
            self._asked = None
            self.asker.cancel()
            self.show_answer(None)
