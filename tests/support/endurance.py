"""A seeded user who works the real window at random, across all kinds of model."""

import gc
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QMessageBox

import pgmstudio as pgm
from pgmstudio.controller.auto_layout import with_layout
from pgmstudio.controller.document import Selection, document_for
from pgmstudio.controller.samples import GOALS, SAMPLE_TITLES
from pgmstudio.controller.workers import Worker
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.ui import docks
from pgmstudio.ui.prompts import Dialog
from tests.support.random_walk import random_edit

_SAVED_FILES = sorted((Path(__file__).parents[1] / "saved").glob("*/*.json"))
_SELECTION_COMMANDS = (
    "group",
    "ungroup",
    "fold",
    "unfold",
    "focus",
    "select_",
    "turn",
    "duplicate",
)
_MOST_TABS = 7
_MOST_JOBS = 3
_CAUSAL_COMMANDS = ("mark_adjusted", "mark_unobserved", "hidden_cause", "copy_dagitty", "causes")


class RandomUser:
    """Takes one random step at a time, and answers dialogs at random until it is stopped."""

    def __init__(self, window, seed):
        self.window = window
        self.workspace = window.workspace
        self.rng = np.random.default_rng(seed)
        #: The steps taken, by name, and under "compared" the answers that were checked.
        self.counts = Counter()
        #: The kinds of model that have been open.
        self.kinds = set()
        #: The messages of unexpected errors.
        self.faults = []
        self.workspace.jobs.failed.connect(self._note_failure)
        self._dialog_timer = QTimer(interval=2)
        self._dialog_timer.timeout.connect(self._answer_dialog)
        self._dialog_timer.start()

    def _note_failure(self, message):
        if "unexpected" in message:
            self.faults.append(message)

    def pick(self, items):
        items = list(items)
        return items[self.rng.integers(len(items))]

    def _answer_dialog(self):
        """Make random choices in the open dialog, but never one that writes a file."""
        popup = QApplication.activePopupWidget()
        dialog = QApplication.activeModalWidget()
        if popup:
            popup.close()
        elif isinstance(dialog, QMessageBox):
            self.pick(button for button in dialog.buttons() if "Save" not in button.text()).click()
        elif isinstance(dialog, Dialog) and not dialog.property("tried"):
            dialog.setProperty("tried", True)
            for box in dialog.findChildren(QComboBox):
                self._choose_in(box)
            QTimer.singleShot(0, dialog, dialog.accept)
        elif dialog:
            dialog.reject()

    def _choose_in(self, box):
        """Fill a combo box that has no choice yet, and sometimes change one that has."""
        may_browse = box.itemText(box.count() - 1).endswith("…")
        if not box.count() or may_browse:
            return
        if box.currentIndex() < 0 or self.rng.random() < 0.2:
            box.setCurrentIndex(int(self.rng.integers(box.count())))

    def step(self):
        action = self._next_action()
        action()
        self.counts[action.__name__] += 1
        self.kinds.update(editable.model.kind for editable in self.workspace.editables)
        self.rest()

    def _next_action(self):
        weights = {
            self.open_sample: 2,
            self.close_tab: 1,
            self.switch_tab: 2,
            self.run_command: 7,
            self.run_method: 3,
            self.edit_model: 6,
            self.ask_about_causes: 3,
            self.open_any_kind: 1,
            self.work_on_selection: 5,
            self.edit_learned_graph: 1,
            self.rearrange: 2,
            self.click_and_type: 8,
            self.undo_or_redo: 3,
            self.cancel_job: 1,
            self.check_posteriors: 1,
        }
        probabilities = np.array(list(weights.values())) / sum(weights.values())
        action = list(weights)[self.rng.choice(len(weights), p=probabilities)]
        if not self.workspace.items:
            return self.open_sample
        if len(self.workspace.items) > _MOST_TABS:
            return self.close_tab
        return action

    def rest(self):
        """Let the window and the workers catch up."""
        QApplication.processEvents()
        time.sleep(0.004)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait_until(self, condition):
        while not condition():
            self.rest()

    def open_sample(self):
        if self.rng.random() < 0.3:
            self.workspace.pursue(self.pick(GOALS))
        else:
            self.window.open(pgm.SAMPLES / self.pick(SAMPLE_TITLES))
        self.wait_until(lambda: all(job.queued for job in self.workspace.jobs.active))

    def open_any_kind(self):
        """Open a model of any kind, without its path, so that Save cannot reach the file."""
        path = self.pick(_SAVED_FILES)
        model = with_layout(pgm.load(path), UNWATCHED)
        self.workspace.present(document_for(model, self.workspace.free_name(path.stem)))

    def work_on_selection(self):
        """Select nodes, an arc or a group, and group, focus, turn or copy them."""
        window = self.window
        if not window.model_page or not window.document.model.nodes:
            return
        model = window.document.model
        choices = [Selection(tuple({self.pick(model.nodes): 0 for _ in range(2)}))]
        choices += [Selection(arcs=(arc,)) for arc in model.arcs[:1]]
        choices += [Selection(groups=(name,)) for name in list(model.diagram.groups)[:2]]
        window.document.select(self.pick(choices))
        names = window.commands.actions
        self._run_one_of(name for name in names if name.startswith(_SELECTION_COMMANDS))
        window.finish_typing()

    def edit_learned_graph(self):
        """Remove an arc of a learned network, and refit it or ask the data."""
        for document in self.workspace.documents:
            if document.model.origin and document.model.origin.arcs and document.model.arcs:
                self.workspace.present(document)
                document.edit("Remove", pgm.edits.remove_arc, *self.pick(document.model.arcs))
                self.window.model_page.edited.requested.emit(self.pick(["refit", "suggest-arcs"]))
                return

    def rearrange(self):
        """Resize the window, open or close a panel, and zoom."""
        window = self.window
        window.resize(*self.pick([(960, 540), (1366, 768), (1920, 1080)]))
        if window.model_page:
            window.docks.toggle(self.pick(docks.TITLES))
            canvas = window.canvas
            canvas.centre_on(canvas.scene.bounds.center(), self.pick([0.1, 0.25, 0.5, 1.5]))

    def close_tab(self):
        self.window.close_item(self.pick(self.workspace.items))

    def switch_tab(self):
        self.workspace.present(self.pick(self.workspace.items))

    def _run_one_of(self, names):
        commands = self.window.commands
        enabled = [name for name in names if name != "quit" and commands[name].isEnabled()]
        if enabled:
            commands.run(self.pick(enabled))

    def run_command(self):
        self._run_one_of(self.window.commands.actions)

    def run_method(self):
        if len(self.workspace.jobs.active) < _MOST_JOBS:
            self._run_one_of(sorted(METHODS.keys() & self.window.commands.actions.keys()))

    def undo_or_redo(self):
        self._run_one_of(["undo", "undo", "redo"])

    def cancel_job(self):
        jobs = self.workspace.jobs.active
        if not jobs:
            return
        job = self.pick(jobs)
        if job.can_stop and self.rng.random() < 0.5:
            job.stop()
        else:
            job.cancel()

    def edit_model(self):
        """Edit the network in front, if it has only discrete chance nodes."""
        if not self.window.model_page:
            return
        model = self.window.document.model
        if not model.is_hybrid and all(node.kind == "chance" for node in model.nodes.values()):
            self.window.document.edit(*random_edit(model, self.rng))

    def ask_about_causes(self):
        """Mark roles, join nodes by a hidden cause, choose a set, or paste DAGitty's text."""
        window = self.window
        if not window.model_page or len(window.document.model.nodes) < 2:
            return
        document = window.document
        commands = window.commands
        for command in ("mark_treatment", "mark_outcome", self.pick(_CAUSAL_COMMANDS)):
            count = 2 if command == "hidden_cause" else 1
            names = self.rng.choice(list(document.model.nodes), count, replace=False).tolist()
            document.select(Selection(tuple(names)))
            commands.run(command)
        if command == "copy_dagitty":
            commands.run("paste")
        panel = window.docks.causes
        self.wait_until(lambda: not panel.asker.busy)
        if panel.found and panel.sets.count():
            panel.sets.itemActivated.emit(panel.sets.item(0))

    def click_and_type(self):
        """Click somewhere in the tab or a panel, and perhaps type a number there."""
        top = self.window.toolbar.geometry().bottom() + 1
        point = QPoint(*self.rng.integers((0, top), self.window.size().toTuple()).tolist())
        # By place, since listing all the children would keep a wrapper alive for each.
        if target := self.window.childAt(point):
            QTest.mouseClick(
                target, Qt.MouseButton.LeftButton, pos=target.mapFrom(self.window, point)
            )
        for key in self.pick(["", "", "0.5\r", "2\r", "-1\r", "x\r"]):
            if focus := self.window.focusWidget():
                QTest.keyClick(focus, Qt.Key.Key_Return if key == "\r" else key)

    def check_posteriors(self):
        """Check that the canvas shows the answer for the model as it stands."""
        window = self.window
        self.wait_until(lambda: not window.model_page or window.document.live.settled)
        if not window.model_page or not window.document.live.beliefs:
            return
        beliefs = window.document.live.beliefs
        self._note_failure(beliefs.error)
        if beliefs.answer and beliefs.answer.exact:
            model = window.document.model
            shown = window.canvas.status.posteriors
            for name, posterior in pgm.compile(model).query(model.evidence).posteriors.items():
                assert shown[name] == pytest.approx(posterior, abs=1e-9)
            self.counts["compared"] += 1

    def close_all(self):
        """Close every tab, and return the number of widgets that are left."""
        self.workspace.jobs.cancel_all()
        for item in list(self.workspace.items):
            self.workspace.close(item)
        self.wait_until(lambda: not Worker.busy())
        for _ in range(3):
            self.rest()
            gc.collect()
        return len(QApplication.allWidgets())

    def stop(self):
        self._dialog_timer.stop()
