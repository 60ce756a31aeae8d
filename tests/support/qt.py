"""Drives the real window with mouse and key events."""

import gc
import sys

import pytest
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit

from pgmstudio.controller.workers import Worker
from pgmstudio.ui.canvas.nodes import row_box
from pgmstudio.ui.window import Window

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
#: Long enough for kernels to compile on a first run.
PATIENCE = 180_000


class Studio:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = None
        self._replies = []
        self._watch = QTimer(interval=5)
        self._watch.timeout.connect(self._reply)
        self._watch.start()
        self.start()

    def start(self):
        self.window = Window()
        self.window.show()
        self.activate()

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def stop_replying(self):
        self._watch.stop()

    def stop(self):
        self.stop_replying()
        self.window.workspace.shut_down()
        self.window.close()
        self.qtbot.waitUntil(lambda: not Worker.busy(), timeout=PATIENCE)
        # Off screen, copied nodes would outlive the interpreter and crash its exit.
        QApplication.clipboard().clear()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not self._replies, "a dialog that was expected never appeared"

    @property
    def canvas(self):
        return self.window.canvas

    @property
    def document(self):
        return self.window.document

    @property
    def model(self):
        return self.window.document.model

    @property
    def docks(self):
        return self.window.docks

    @property
    def message(self):
        banner = self.window.page.banner
        return banner.message.text() if banner.isVisible() else ""

    def settle(self):
        def idle():
            documents = self.window.workspace.documents
            return not self.window.workspace.jobs.active and all(d.live.settled for d in documents)

        self.qtbot.waitUntil(idle, timeout=PATIENCE)
        QApplication.processEvents()

    def open(self, path):
        self.expect_file(path)
        self.keys("Ctrl+O")
        self.settle()

    def bars(self, name):
        self.settle()
        return self.canvas.status.posteriors[name]

    def keys(self, *sequences):
        for sequence in sequences:
            combination = QKeySequence(sequence)[0]
            target = QApplication.focusWidget() or self.window
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            self._after_input()

    def type(self, text):
        for character in text:
            key = {"\n": Qt.Key.Key_Return, "\t": Qt.Key.Key_Tab}.get(character, character)
            QTest.keyClick(QApplication.focusWidget(), key)
            self._after_input()

    def press(self, widget):
        QTest.mouseClick(widget, LEFT)
        self._after_input()

    def _after_input(self):
        QApplication.processEvents()
        busy = QApplication.activeModalWidget() or QApplication.activePopupWidget()
        if self.window.isVisible() and not busy and not QApplication.activeWindow():
            self.activate()

    def at(self, point):
        """A scene point in the viewport's pixels."""
        point = QPointF(*point) if isinstance(point, tuple) else point
        return self.canvas.from_scene(point).toPoint()

    def title_of(self, name):
        box = self.canvas.scene.box(name)
        return QPointF(box.center().x(), box.top() + 12)

    def rim_of(self, name):
        box = self.canvas.scene.box(name)
        return QPointF(box.center().x(), box.bottom() + 2)

    def click(self, point, held=PLAIN, button=LEFT):
        QTest.mouseClick(self.canvas.viewport(), button, held, self.at(point))
        self._after_input()

    def double_click(self, point):
        self.click(point)
        QTest.mouseDClick(self.canvas.viewport(), LEFT, PLAIN, self.at(point))
        QApplication.processEvents()

    def drag(self, start, end, button=LEFT, release=True):
        view, start, end = self.canvas.viewport(), self.at(start), self.at(end)
        QTest.mousePress(view, button, PLAIN, start)
        QTest.mouseMove(view, (start + end) / 2)
        QTest.mouseMove(view, end)
        view.repaint()
        if release:
            QTest.mouseRelease(view, button, PLAIN, end)
        self._after_input()

    def click_state(self, name, state, held=PLAIN):
        row = self.model.variable(name).states.index(state)
        self.click(row_box(self.canvas.scene.box(name), row).center(), held)

    def click_cell(self, row, column, held=PLAIN):
        grid = self.docks.table.grid
        index = grid.cells.index(row, grid.cells.labels + column)
        grid.scrollTo(index)
        QTest.mouseClick(grid.viewport(), LEFT, held, grid.visualRect(index).center())

    def expect(self, reply):
        """``reply(dialog)`` is run on the next modal dialog or pop-up menu."""
        self._replies.append(reply)

    def expect_choice(self, text, mentioning=""):
        def reply(dialog):
            assert not mentioning or mentioning in dialog.text()
            press_button(dialog, text)

        self.expect(reply)

    def expect_file(self, path):
        def reply(dialog):
            assert isinstance(dialog, QFileDialog)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        self.expect(reply)

    def _reply(self):
        dialog = QApplication.activeModalWidget() or QApplication.activePopupWidget()
        if dialog is None or dialog.property("answered"):
            return
        dialog.setProperty("answered", True)
        # From a timer of its own, so that this one can serve a dialog that the reply opens.
        QTimer.singleShot(0, lambda: self._run_reply(dialog))

    def _run_reply(self, dialog):
        try:
            assert self._replies, f"unexpected dialog: {dialog.windowTitle()}"
            dialog.activateWindow()
            QApplication.processEvents()
            self._replies.pop(0)(dialog)
        except BaseException:
            dialog.close()
            raise


def press_button(dialog, text):
    (button,) = (
        b for b in dialog.findChildren(QAbstractButton) if b.text().replace("&", "") == text
    )
    QTest.mouseClick(button, LEFT)


def choose(box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


def run_method(studio, name, verb, **fields):
    def reply(dialog):
        for field, text in fields.items():
            widget = dialog.form.inputs[field]
            widget.setText(text) if hasattr(widget, "setText") else widget.setCurrentText(text)
        press_button(dialog, verb)

    studio.expect(reply)
    studio.window.commands[name].trigger()
    studio.settle()
    studio.activate()


@pytest.fixture
def studio(qtbot):
    """Fails the test if a thread or a window outlives it."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    gc.disable()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    driver = Studio(qtbot)
    yield driver
    driver.stop()
    gc.collect()
    gc.enable()
    sys.setswitchinterval(interval)
    assert not [w for w in QApplication.topLevelWidgets() if w.isVisible()]
