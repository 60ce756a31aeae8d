from PySide6.QtTest import QTest

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.ui.menus import context_entries
from tests.support.qt import choose, press_button
from tests.support.titles import titled_asia


def test_the_bar_names_a_focus_changes_it_and_leaves_it(studio):
    studio.show(titled_asia())
    studio.document.select(Selection(("Node4",)))
    assert {"Focus", "Select relatives"} <= set(context_entries(studio.document.selection))
    studio.window.commands["focus_neighbours"].trigger()
    bar = studio.window.page.focus_bar
    assert bar.isVisible() and bar.text.text() == "of Lung cancer. Variables shown: 3 of 8."
    choose(bar.relation, "ancestors")
    assert studio.canvas.scene.names == ["Node2", "Node4"]
    assert studio.window.commands["focus_ancestors"].isChecked()
    studio.press(bar.leave)
    assert bar.isHidden() and len(studio.canvas.scene.names) == 8


def test_the_minimap_stays_off(studio):
    studio.open(pgm.SAMPLES / "alarm.json")
    studio.canvas.zoom_by(4)
    assert not studio.canvas.minimap.area().isEmpty()
    studio.window.commands["minimap"].trigger()
    studio.open(pgm.SAMPLES / "asia.json")
    studio.canvas.zoom_by(4)
    assert studio.canvas.minimap.area().isEmpty()


def test_a_title_finds_a_node_and_enters_a_finding(studio):
    studio.show(edits.set_finding(titled_asia(), "Node2", "yes"))
    studio.keys("Ctrl+F")
    studio.window.finder.setText("dyspnee")
    studio.keys("Return")
    assert studio.document.selection.nodes == ("Node8",)

    def reply(dialog):
        assert dialog.variable.currentText() == "Dyspnée"
        dialog.variable.lineEdit().selectAll()
        QTest.keyClicks(dialog.variable, "Bronchitis")
        dialog.variable.completer().popup().hide()
        press_button(dialog, "Enter")

    studio.expect(reply)
    studio.window.commands["finding"].trigger()
    assert studio.model.evidence == {"Node2": "yes", "Node5": "yes"}
    assert studio.docks.evidence.findings.topLevelItem(1).text(0) == "Bronchitis = yes"


def test_a_table_is_headed_by_titles(studio):
    studio.show(titled_asia())
    studio.click(studio.title_of("Node4"))
    editor = studio.docks.table
    assert editor.heading.text() == "P(Lung cancer | Smoker)"
    assert (editor.grid.cells.title(0), editor.sheet.label_titles) == ("Smoker", ["Node2"])
