from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from pgmstudio import edits
from pgmstudio.methods.results import NoteBlock
from pgmstudio.ui.widgets import tooltip
from tests.support.qt import BURGLARY, LEFT


def test_markup_in_names_stays_text(studio):
    studio.open(BURGLARY)
    studio.document.edit("rename", edits.rename_variable, "Alarm", "<b>x</b>")
    studio.click_state("<b>x</b>", "yes")
    studio.settle()
    shown = [label for label in studio.window.findChildren(QLabel) if "<b>" in label.text()]
    assert shown
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in shown)
    tip = tooltip(studio.canvas.status.tip(studio.model.variable("<b>x</b>")))
    assert QTextDocumentFragment.fromHtml(tip).toPlainText().startswith("<b>x</b>")


def test_a_note_takes_one_line_and_goes_when_the_graph_is_edited(studio):
    studio.open(BURGLARY)
    notes = [NoteBlock("Learned."), NoteBlock("Left out a column.", warning=True)]
    studio.window.workspace.present(studio.document, notes)
    banner = studio.window.page.banner
    assert banner.summary.text() == "Learned." and banner.more.text() == "1 warning"
    assert not banner.message.isVisible()
    studio.press(banner.more)
    assert banner.message.isVisible()
    studio.click_state("Alarm", "yes")
    studio.document.edit("Move", edits.move, {"Alarm": (5, 5)})
    assert "Left out" in studio.message
    studio.document.edit("Add", edits.add_variable, "New")
    assert not studio.message


def test_an_error_goes_once_it_is_mended_but_a_standing_line_stays(studio):
    studio.open(BURGLARY)
    studio.window.commands.run("try_case")
    assert "Select the node" in studio.message
    studio.window.page.banner.add("The file has changed.", "error")
    studio.click_state("Alarm", "yes")
    assert studio.message == "The file has changed."


def test_a_refusal_during_a_drag_leaves_the_drawing_still(studio):
    studio.open(BURGLARY)
    studio.window.resize(900, 450)
    studio.settle()
    before = studio.canvas.transform()
    studio.drag(studio.rim_of("Alarm"), studio.title_of("Burglary"), release=False)
    assert "cycle" in studio.message and studio.canvas.transform() == before
    QTest.mouseRelease(studio.canvas.viewport(), LEFT)
