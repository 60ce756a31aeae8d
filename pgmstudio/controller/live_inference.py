"""Keeping a document's posteriors up to date. The latest request wins."""

import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from pgmstudio.controller.inference_request import NO_TABLES, Beliefs, Reasoner, Request
from pgmstudio.controller.jobs import explain
from pgmstudio.controller.workers import Worker
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer

#: With more nodes than this, showing an edit takes long enough to be done in stages.
MANY_NODES = 2000
_HEAD_START_SECONDS = 0.4
#: An answer that comes sooner than this replaces the old one without a flash of "stale".
_PATIENCE_MS = 120


class LiveInference(QObject):
    """Answers one document's requests in a worker, and signals whenever the beliefs change."""

    changed = Signal()
    #: Whether this process has answered anything yet. Until then kernels may be compiling.
    warm = False

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        #: The last answer, which may be for an earlier request.
        self.beliefs: Beliefs | None = None
        self._request: Request | None = None
        self._running: Request | None = None
        self._worker: Worker | None = None
        self._reasoner = Reasoner()
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self.changed)

    @property
    def current(self) -> Beliefs | None:
        """The beliefs, if they answer the present model and evidence."""
        return self.beliefs if self.beliefs and self.beliefs.request is self._request else None

    @property
    def settled(self) -> bool:
        """Whether the last request has its final answer."""
        return self.current is not None and self.current.final

    @property
    def imminent(self) -> bool:
        """``changed`` will follow within a moment, so a repaint can wait for it."""
        return self._patience.isActive()

    @property
    def stale(self) -> bool:
        """The beliefs on show have been out of date for long enough to say so."""
        return self.current is None and not self._patience.isActive()

    def ask(self, request: Request) -> None:
        """Start on a request, unless it asks the same as the last. Work in progress is dropped."""
        if self._request and request.asks_the_same_as(self._request):
            return
        if self.current:
            self._patience.start()
        self._request = request
        if self._worker:
            self._worker.cancel()
        else:
            self._start()

    def close(self) -> None:
        """Stop the work in progress, and start no more."""
        self._request = None
        if self._worker:
            self._worker.cancel()

    def _start(self) -> None:
        self._running = self._request
        if self._request and self._request.is_only_graph:
            self._receive(Beliefs(self._request, error=NO_TABLES))
        elif self._request:
            before = self.beliefs.request.model.nodes if self.beliefs else {}
            is_new_graph = len(before) != len(self._request.model.nodes)
            self._worker = Worker(partial(self._respond, self._request, is_new_graph))
            self._worker.advanced.connect(self._advance)
            self._worker.succeeded.connect(self._receive)
            self._worker.failed.connect(self._fail)
            self._worker.ended.connect(self._ended)
            self._worker.begin()

    def _respond(self, request: Request, is_new_graph: bool, monitor: Monitor) -> Beliefs:
        if is_new_graph and len(request.model.nodes) > MANY_NODES:
            # Compiling would take the interpreter from the window, which has much to show.
            time.sleep(_HEAD_START_SECONDS)
        return self._reasoner.respond(request, monitor)

    def _advance(self, provisional: Beliefs | Answer) -> None:
        assert self._running
        if isinstance(provisional, Answer):
            if self._running.doubts.evidence:
                provisional = replace(provisional, log_evidence=None)
            provisional = Beliefs(self._running, provisional, final=False)
        self._receive(provisional)

    def _receive(self, beliefs: Beliefs) -> None:
        self.beliefs = beliefs
        LiveInference.warm |= bool(beliefs.request.model.nodes) and beliefs.error != NO_TABLES
        self._patience.stop()
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        assert self._running
        self._reasoner = Reasoner()
        self._receive(Beliefs(self._running, error=explain(error)))

    def _ended(self) -> None:
        self._worker = None
        if self._request is not self._running:
            self._start()
