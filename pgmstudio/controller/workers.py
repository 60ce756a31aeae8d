"""Running one function in a QThread, and making sure that every thread ends."""

import gc
import time
from collections.abc import Callable
from typing import ClassVar

from PySide6.QtCore import QObject, QThread, QTimer, Signal, Slot

from pgmstudio.engine.core.monitor import Monitor

#: Deep imports and numba's compiler overflow the small default stacks of some systems.
_STACK_BYTES = 64 * 2**20
_RETRY_MS = 20


class Worker(QThread):
    """Runs ``work(monitor)``. Signals arrive on the GUI thread, and stop once it is cancelled."""

    progressed = Signal(object, str)
    advanced = Signal(object)
    succeeded = Signal(object)
    failed = Signal(object)
    #: The thread is over, however it ended.
    ended = Signal()

    _progress = Signal(object, str)
    _partial = Signal(object)
    _running: ClassVar[set["Worker"]] = set()
    #: While a command waits for this worker, the others keep their results back.
    awaited: ClassVar["Worker | None"] = None

    def __init__(self, work: Callable[[Monitor], object]) -> None:
        super().__init__()
        self._work: Callable[[Monitor], object] | None = work
        self._monitor = Monitor(self._progress.emit, self._partial.emit)
        self._result: object = None
        self._error: Exception | None = None
        self.setStackSize(_STACK_BYTES)
        self._progress.connect(self._relay_progress)
        self._partial.connect(self._relay_partial)
        self.finished.connect(self._finish)

    def begin(self) -> None:
        """Start the thread."""
        # Destroying a running QThread aborts the process, so each is held until it is over.
        self._running.add(self)
        self.start()

    def cancel(self) -> None:
        """Make the work raise at its next check, and drop its result."""
        self._monitor.cancel()

    def stop(self) -> None:
        """Ask the work to end early with the best that it has."""
        self._monitor.stop()

    def run(self) -> None:
        try:
            self._result = self._work(self._monitor) if self._work else None
        except Exception as error:
            self._error = error

    @Slot(object, str)
    def _relay_progress(self, fraction: float | None, message: str) -> None:
        if not self._monitor.cancelled:
            self.progressed.emit(fraction, message)

    @Slot(object)
    def _relay_partial(self, value: object) -> None:
        if not self._monitor.cancelled:
            self.advanced.emit(value)

    @Slot()
    def _finish(self) -> None:
        if Worker.awaited not in (None, self):
            QTimer.singleShot(_RETRY_MS, self, self._finish)
            return
        self.wait()
        result = self._result
        error = self._error
        self._work = self._result = self._error = None
        self._running.discard(self)
        self.deleteLater()
        if not self._monitor.cancelled:
            if error is None:
                self.succeeded.emit(result)
            else:
                self.failed.emit(error)
        self.ended.emit()

    @classmethod
    def busy(cls) -> bool:
        """Return whether any worker is running."""
        return bool(cls._running)

    @classmethod
    def stop_all(cls, seconds: float) -> bool:
        """Cancel every worker and wait. False if one is still inside a call that cannot stop."""
        for worker in cls._running:
            worker.cancel()
        deadline = time.monotonic() + seconds
        return all(w.wait(int(1000 * max(0, deadline - time.monotonic()))) for w in cls._running)


class Collector(QObject):
    """Collects garbage on the GUI thread only: Qt objects must not die in a worker."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._timer = QTimer(self, interval=500)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def _collect(self) -> None:
        due = [count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True)]
        if due[0]:
            gc.collect(max(generation for generation, is_due in enumerate(due) if is_due))
