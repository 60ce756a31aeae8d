"""Work that the user waits for, such as saving, done while the window goes on painting."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtGui import QGuiApplication

from pgmstudio.controller.workers import Worker
from pgmstudio.engine.core.monitor import Monitor

_Result = TypeVar("_Result")
#: Work that ends within this many milliseconds is simply waited for.
_UNNOTICED_MS = 60


def wait_for(work: Callable[[], _Result]) -> _Result:
    """Return what ``work`` does in a worker, or raise its error.

    Keys, clicks and the results of jobs are held back, so no tab or model changes meanwhile.
    """
    outcome: Future[_Result] = Future()

    def run(monitor: Monitor) -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    worker = Worker(run)
    loop = QEventLoop()
    worker.ended.connect(loop.quit)
    worker.begin()
    if not worker.wait(_UNNOTICED_MS):
        QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        Worker.awaited = worker
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        Worker.awaited = None
        QGuiApplication.restoreOverrideCursor()
    return outcome.result()
