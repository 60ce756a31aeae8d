import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QTextDocumentFragment
from PySide6.QtWidgets import QLabel

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.ui import theme
from pgmstudio.ui.application import ErrorReporter
from pgmstudio.ui.widgets import tooltip
from tests.support.networks import sample_model
from tests.support.qt import PATIENCE, press_button

BURGLARY = pgm.SAMPLES / "burglary.json"


@pytest.fixture
def own_file(tmp_path):
    pgm.save(sample_model("burglary"), tmp_path / "mine.json")
    return tmp_path / "mine.json"


def save_case(studio, name):
    studio.expect(lambda dialog: studio.type(f"{name}\n"))
    studio.keys("Ctrl+Shift+C")


def test_cases_are_saved_entered_and_compared(studio, own_file):
    studio.open(own_file)
    studio.click_state("Calls", "yes")
    save_case(studio, "Call")
    studio.click_state("Earthquake", "yes")
    save_case(studio, "Quake")
    studio.click(studio.title_of("Burglary"))
    studio.keys("W", "Ctrl+S")
    assert list(pgm.load(own_file).cases) == ["Call", "Quake"]
    bar = studio.docks.evidence.cases
    assert bar.choice.currentText() == "Quake"
    bar.choice.activated.emit(0)
    assert studio.model.evidence == {"Calls": "yes"}
    studio.expect(lambda dialog: press_button(dialog, "Show"))
    studio.press(bar.compare)
    studio.settle()
    table = studio.window.page.views.widget(0).cells.block
    assert (
        table.header == ["Variable", "State", "Call", "Quake", "Quake − Call"]
        and len(table.rows) == 2
    )
    assert table.rows[0][2:] == pytest.approx([0.6702, 0.3655, -0.3047], abs=1e-4)


def test_posteriors_are_copied_and_exported_as_text(studio, tmp_path):
    studio.open(BURGLARY)
    studio.document.edit("rename", edits.rename_variable, "Burglary", "=1+1")
    studio.document.select(Selection(("=1+1",)))
    studio.settle()
    studio.window.commands["copy_posteriors"].trigger()
    assert QGuiApplication.clipboard().text().splitlines()[1].startswith("'=1+1\tyes\t0.3")
    studio.expect_file(tmp_path / "out.csv")
    studio.window.commands["export_posteriors"].trigger()
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1,yes,0.3")
    assert pgm.read_table(tmp_path / "out.csv").column("Variable").cell(0) == "=1+1"


def test_markup_in_names_stays_text(studio):
    studio.open(BURGLARY)
    studio.document.edit("rename", edits.rename_variable, "Alarm", "<b>x</b>")
    studio.click_state("<b>x</b>", "yes")
    studio.settle()
    shown = [label for label in studio.window.findChildren(QLabel) if "<b>" in label.text()]
    assert shown and all(label.textFormat() == Qt.TextFormat.PlainText for label in shown)
    tip = tooltip(studio.canvas.status.tip(studio.model.variable("<b>x</b>")))
    assert QTextDocumentFragment.fromHtml(tip).toPlainText().startswith("<b>x</b>")


def test_a_dropped_file_opens_once_and_becomes_recent(studio, own_file):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(own_file)])
    for _ in range(2):
        studio.window.dropEvent(
            QDropEvent(
                QPointF(),
                Qt.DropAction.CopyAction,
                content,
                Qt.MouseButton.LeftButton,
                Qt.KeyboardModifier.NoModifier,
            )
        )
        studio.settle()
    assert [item.name for item in studio.window.pages] == ["mine.json"]
    assert studio.window.preferences.recent_files == [own_file]


def test_a_file_changed_on_disk_is_noticed_and_not_overwritten_unasked(studio, own_file):
    studio.open(own_file)
    studio.click_state("Calls", "yes")
    mine, theirs = studio.model, sample_model("student")
    pgm.save(theirs, own_file)
    studio.qtbot.waitUntil(
        lambda: "Another program has changed mine.json" in studio.message, timeout=PATIENCE
    )
    studio.expect_choice("Cancel", mentioning="Another program")
    studio.keys("Ctrl+S")
    assert pgm.load(own_file) == theirs
    studio.keys("F5")
    studio.settle()
    assert studio.model == theirs and not studio.document.modified
    studio.keys("Ctrl+Z")
    assert studio.model is mine


VICTIM = """
import sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from pgmstudio import edits
from pgmstudio.ui.application import prepare

application = QApplication([])
window = prepare(application)
window.workspace.presented.connect(
    lambda document, notes: document.edit("edit", edits.set_table, "Burglary", [0.125, 0.875])
)
window.workspace.open(Path(sys.argv[1]))
application.exec()
"""


def test_work_is_recovered_after_the_process_is_killed(studio, own_file):
    autosaves = Path(os.environ["PGMSTUDIO_HOME"]) / "recovery"
    victim = subprocess.Popen([sys.executable, "-c", VICTIM, own_file])
    try:
        studio.qtbot.waitUntil(lambda: any(autosaves.glob("*/*.json")), timeout=PATIENCE)
        studio.window.workspace.recover()
        assert not studio.window.workspace.items, "a living process keeps its own autosaves"
    finally:
        victim.kill()
        victim.wait()
    studio.window.workspace.recover()
    assert studio.bars("Burglary")["yes"] == 0.125 and "Recovered" in studio.message
    assert studio.document.modified and studio.document.path == own_file
    assert pgm.load(own_file) == sample_model("burglary") and any(autosaves.glob("*/*.json"))
    studio.keys("Ctrl+S")
    assert pgm.load(own_file) == studio.model and not any(autosaves.glob("*/*.json"))


def test_the_palette_runs_a_command_and_the_theme_changes(studio):
    studio.open(BURGLARY)
    for words, dark in (("theme dark", True), ("follow", False)):
        studio.expect(lambda dialog, words=words: studio.type(f"{words}\n"))
        studio.keys("Ctrl+K")
        assert (
            studio.canvas.viewport().grab().toImage().pixelColor(2, 60).lightness() < 80
        ) == dark


def test_the_theme_follows_the_system(studio, monkeypatch):
    hints = QGuiApplication.styleHints()
    for scheme in (Qt.ColorScheme.Dark, Qt.ColorScheme.Light):
        monkeypatch.setattr(type(hints), "colorScheme", lambda self, scheme=scheme: scheme)
        hints.colorSchemeChanged.emit(scheme)
        assert theme.current() is theme.load(scheme.name.lower())


def test_an_unexpected_exception_is_shown_and_the_work_can_be_saved(studio, own_file, monkeypatch):
    studio.open(own_file)
    studio.click_state("Calls", "yes")
    monkeypatch.setattr(sys, "excepthook", ErrorReporter(studio.window))
    monkeypatch.setattr(edits, "set_evidence", lambda *_: 1 / 0)
    studio.expect_choice("OK", mentioning="ZeroDivisionError")
    studio.keys("Ctrl+R", "Ctrl+S")
    assert json.loads(own_file.read_text())["evidence"] == {"Calls": "yes"}


def test_the_places_of_panels_are_remembered(studio):
    studio.open(BURGLARY)
    studio.window.commands["panel_variables"].trigger()
    studio.keys("Ctrl+Q")
    studio.start()
    studio.open(BURGLARY)
    assert not studio.docks.is_shown("Variables") and studio.docks.is_shown("Evidence")


def test_saving_over_another_tools_file_asks_first(studio, write):
    text = 'node A { states = ("a" "b"); } potential (A) { data = (.5 .5); experience = 9; }'
    studio.open(path := write("m.net", text))
    assert "experience" in studio.message
    studio.document.edit("Change", pgm.edits.set_table, "A", [0.1, 0.9])
    studio.expect_choice("Cancel", mentioning="removes the experience")
    studio.window.commands.run("save")
    assert path.read_text() == text


def test_a_format_that_refuses_the_model_keeps_its_tab_open(studio, write):
    studio.open(write("m.bif", "variable A { type discrete [2] { a, b }; }"))
    studio.document.edit("Change", pgm.edits.set_continuous, "A")
    studio.expect_choice("Save")
    studio.window.close_item(studio.document)
    assert studio.message.startswith("Not saved. BIF cannot hold") and studio.document.modified
