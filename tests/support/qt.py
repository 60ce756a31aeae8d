"""Drives the real window with mouse and key events."""

import gc
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit

import pgmstudio as pgm
from pgmstudio.controller.document import document_for
from pgmstudio.controller.workers import Worker
from pgmstudio.engine.layout.curves import points_along
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.learning.structure.search import Search
from pgmstudio.ui.canvas.nodes import row_box
from pgmstudio.ui.window import Window

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
BURGLARY = pgm.SAMPLES / "burglary.json"
#: Milliseconds to wait for background work: long enough for kernels to compile on a first run.
PATIENCE = 180_000

_CONTROL_KEYS = {"\n": Qt.Key.Key_Return, "\t": Qt.Key.Key_Tab}


class Studio:
    """A window, and a user who gives prepared replies to its dialogs."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = None
        self._replies = []
        self._dialog_timer = QTimer(interval=5)
        self._dialog_timer.timeout.connect(self._reply)
        self._dialog_timer.start()
        self.start()

    def start(self):
        self.window = Window()
        self.window.show()
        self.activate()

    def activate(self):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow)

    def stop_replying(self):
        self._dialog_timer.stop()

    def stop(self):
        self.stop_replying()
        self.window.workspace.shut_down()
        self.window.close()
        self.wait_until(lambda: not Worker.busy())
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
    def sheet_values(self):
        return self.docks.table.sheet.values

    @property
    def message(self):
        """The text of the front tab's banner, if it shows one."""
        banner = self.window.page.banner
        return banner.message.text() if banner.isVisible() else ""

    def wait_until(self, condition):
        self.qtbot.waitUntil(condition, timeout=PATIENCE)

    def settle(self):
        """Wait for all jobs, and for the posteriors of every open model."""
        workspace = self.window.workspace

        def is_idle():
            has_posteriors = all(document.live.settled for document in workspace.documents)
            return has_posteriors and not workspace.jobs.active

        self.wait_until(is_idle)
        QApplication.processEvents()

    def wait_for_panels(self):
        """Wait until a click can no longer become a double click, and its panel has opened."""
        QApplication.processEvents()
        if page := self.window.model_page:
            self.wait_until(lambda: not page.watch.pause.isActive())

    def wait_for_answer(self, panel):
        """Settle, and wait until a panel's question has been answered."""
        self.wait_for_panels()
        self.settle()
        self.wait_until(lambda: not panel.asker.busy)
        QApplication.processEvents()

    def open(self, path):
        self.expect_file(path)
        self.keys("Ctrl+O")
        self.settle()

    def show(self, model):
        """Open a model that has no file, and lay it out."""
        self.window.workspace.present(document_for(with_positions(model), "Graph"))
        self.settle()

    def open_sample_of(self, model, folder):
        """Open a table of 2,000 rows drawn from a model."""
        pgm.write_table(pgm.sample(model, 2000), folder / "rows.csv")
        self.open(folder / "rows.csv")

    def start_editing(self, sample, name):
        """Open a sample model at the first cell of a variable's CPD, and return the editor."""
        self.open(pgm.SAMPLES / f"{sample}.json")
        self.click(self.title_of(name))
        self.click_cell(0, 0)
        return self.docks.table

    def bars(self, name):
        """Return the posterior that the canvas shows for a variable, once it is up to date."""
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
            QTest.keyClick(QApplication.focusWidget(), _CONTROL_KEYS.get(character, character))
            self._after_input()

    def press(self, widget):
        QTest.mouseClick(widget, LEFT)
        self._after_input()

    def _after_input(self):
        QApplication.processEvents()
        if self.window.isVisible() and not _open_dialog() and not QApplication.activeWindow():
            self.activate()

    def at(self, point):
        """Return a point of the scene in the viewport's pixels."""
        if isinstance(point, tuple):
            point = QPointF(*point)
        return self.canvas.from_scene(point).toPoint()

    def position_of(self, name):
        return self.model.diagram.look(name).position

    def title_of(self, name):
        box = self.canvas.scene.box(name)
        return QPointF(box.center().x(), box.top() + 12)

    def rim_of(self, name):
        box = self.canvas.scene.box(name)
        return QPointF(box.center().x(), box.bottom() + 2)

    def middle_of(self, tail, head, two_headed=False):
        """Return the midpoint of a link's curve."""
        scene = self.canvas.scene
        links = list(zip(scene.arcs, scene.drawing.two_headed, strict=True))
        curves = scene.drawing.curves[[links.index(((tail, head), two_headed))]]
        return QPointF(*points_along(curves, np.array([0.5]))[0, 0])

    def click(self, point, held=PLAIN, button=LEFT):
        QTest.mouseClick(self.canvas.viewport(), button, held, self.at(point))
        self._after_input()

    def double_click(self, point):
        self.click(point)
        QTest.mouseDClick(self.canvas.viewport(), LEFT, PLAIN, self.at(point))
        QApplication.processEvents()

    def drag(self, start, end, button=LEFT, release=True, held=PLAIN):
        view = self.canvas.viewport()
        start, end = self.at(start), self.at(end)
        QTest.mousePress(view, button, held, start)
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
        self.wait_for_panels()
        grid = self.docks.table.grid
        index = grid.cells.index(row, grid.cells.labels + column)
        grid.scrollTo(index)
        QTest.mouseClick(grid.viewport(), LEFT, held, grid.visualRect(index).center())

    def expect(self, reply):
        """Have ``reply(dialog)`` run on the next modal dialog or pop-up menu."""
        self._replies.append(reply)

    def expect_choice(self, text, mentioning=""):
        """Have a button pressed in the next dialog, whose text must hold ``mentioning``."""

        def reply(dialog):
            assert not mentioning or mentioning in dialog.text()
            press_button(dialog, text)

        self.expect(reply)

    def expect_file(self, path):
        """Have a path chosen in the next dialog, which must ask for a file."""

        def reply(dialog):
            assert isinstance(dialog, QFileDialog)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        self.expect(reply)

    def _reply(self):
        dialog = _open_dialog()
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


def _open_dialog():
    return QApplication.activeModalWidget() or QApplication.activePopupWidget()


def press_button(dialog, text):
    buttons = dialog.findChildren(QAbstractButton)
    (button,) = [button for button in buttons if button.text().replace("&", "") == text]
    QTest.mouseClick(button, LEFT)


def choose(box, text):
    """Pick an entry of a combo box, with the signal that only a user's choice sends."""
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


def fill_in(form, **fields):
    """Set the fields of an options form. A choice is given by its value, as on the command line."""
    for field, text in fields.items():
        widget = form.inputs[field]
        if hasattr(widget, "setText"):
            widget.setText(text)
        elif widget.findData(text) >= 0:
            widget.setCurrentIndex(widget.findData(text))
        else:
            widget.setCurrentText(text)
            assert widget.currentText() == text


def run_method(studio, name, verb, **fields):
    """Run a method from its menu, fill in its dialog and press the button called ``verb``."""

    def reply(dialog):
        fill_in(dialog.form, **fields)
        press_button(dialog, verb)

    studio.expect(reply)
    studio.window.commands[name].trigger()
    studio.settle()
    studio.activate()


@pytest.fixture
def studio(qtbot):
    """A new window. The test fails if a thread or a window outlives it."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QApplication.setDoubleClickInterval(60)
    gc.disable()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    driver = Studio(qtbot)
    yield driver
    driver.stop()
    gc.collect()
    gc.enable()
    sys.setswitchinterval(interval)
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def burglary_file(tmp_path):
    """A copy of the burglary sample that a test may save over."""
    path = tmp_path / "mine.json"
    pgm.save(pgm.load(BURGLARY), path)
    return path


@pytest.fixture
def held_search(studio, monkeypatch):
    """An event for which every structure search waits in its thread, after its first report."""
    release = threading.Event()
    report = Search.report
    monkeypatch.setattr(Search, "report", lambda *args: report(*args) and release.wait())
    yield release
    release.set()
