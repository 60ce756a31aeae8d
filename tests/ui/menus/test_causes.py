import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.controller.inference_request import Reasoner
from tests.support.drawn_graphs import drawn, with_every_mark
from tests.support.qt import BURGLARY, SHIFT


def mark(studio, name, keys):
    studio.click(studio.title_of(name))
    studio.keys(keys)


def test_keys_mark_roles_and_each_is_one_undo_step(studio):
    studio.show(drawn("Z>X Z>Y X>Y U>Y"))
    roles = {"X": "treatment", "Y": "outcome", "Z": "adjusted", "U": "unobserved"}
    for name, key in zip(roles, "TODU", strict=True):
        mark(studio, name, f"Shift+{key}")
    assert studio.model.causality.roles == roles
    assert {box.name: box.tag.text for box in studio.canvas.scene.drawing.boxes} == roles
    mark(studio, "Z", "Shift+T")
    assert studio.model.causality.named("treatment") == ["Z"]
    studio.keys("Shift+T")
    assert not studio.model.causality.named("treatment")
    studio.keys("Ctrl+Z", "Ctrl+Z")
    assert studio.model.causality.roles == roles
    studio.window.commands.run("clear_roles")
    assert not studio.model.causality


def test_the_context_menu_marks_a_node_that_keeps_its_bars(studio):
    def reply(menu):
        (action,) = [action for action in menu.actions() if "outcome" in action.text()]
        action.trigger()
        menu.close()

    studio.open(BURGLARY)
    studio.expect(reply)
    studio.click(studio.title_of("Alarm"), button=Qt.MouseButton.RightButton)
    assert studio.model.causality.roles == {"Alarm": "outcome"}
    studio.click_state("Alarm", "no")
    assert studio.bars("Alarm")["no"] == 1


def test_a_two_headed_arc_is_drawn_selected_and_deleted_apart_from_the_arc_beside_it(studio):
    studio.show(drawn("X>Y Z>X"))
    studio.drag(studio.rim_of("Y"), studio.title_of("X"), held=SHIFT)
    assert studio.model.causality.hidden_causes == (("X", "Y"),)
    studio.keys("B")
    studio.drag(studio.title_of("X"), studio.title_of("Y"))
    assert "already joins" in studio.message
    studio.drag(studio.title_of("Z"), studio.title_of("Y"))
    studio.keys("V")
    studio.click(studio.middle_of("X", "Y"))
    assert studio.document.selection == Selection(arcs=(("X", "Y"),))
    arch = studio.middle_of("X", "Y", two_headed=True)
    assert "share a cause" in studio.canvas.tip(studio.canvas.hit(arch))
    studio.click(arch)
    studio.keys("Del")
    assert studio.model.causality.hidden_causes == (("Y", "Z"),)
    assert ("X", "Y") in studio.model.arcs
    studio.keys("Ctrl+Z")
    assert studio.document.selection == Selection(hidden_causes=(("X", "Y"),))


def test_keys_alone_draw_reach_and_copy_a_two_headed_arc(studio):
    studio.show(drawn("X>Y"))
    studio.keys("Ctrl+A", "Shift+B", "E", "E")
    assert studio.document.selection.hidden_causes == (("X", "Y"),)
    studio.keys("Ctrl+A", "Ctrl+C", "Ctrl+V")
    assert tuple(sorted(studio.document.selection.nodes)) in studio.model.causality.hidden_causes
    assert len(studio.model.causality.hidden_causes) == 2


def test_a_bare_graph_has_no_bars_until_a_table_is_edited(studio, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Reasoner, "respond", lambda *_: pytest.fail("inference ran"))
        studio.show(drawn("X>Y", treatment="X"))
    short = studio.canvas.scene.box("Y").height()
    assert not studio.canvas.status.posteriors and not studio.canvas.status.caption
    assert studio.window.status.inference.property("role") == "muted"
    assert not studio.document.problems and not studio.docks.posteriors.cells.lines
    studio.click(studio.title_of("X"))
    studio.docks.bring_up("Table")
    studio.click_cell(0, 0)
    studio.type("0.2\n")
    assert studio.bars("X")["yes"] == pytest.approx(0.2)
    assert studio.canvas.scene.box("Y").height() > short


def test_a_node_of_a_bare_graph_takes_any_number_of_arcs(studio):
    studio.show(drawn(" ".join(f"P{i}>X" for i in range(40)) + " X>Y", outcome="Y"))
    for i in range(40):
        studio.window.page.add_arc(f"P{i}", "Y")
    studio.click(studio.title_of("Y"))
    studio.document.select(Selection(("P0",), (("P1", "Y"),)))
    studio.keys("Del")
    assert len(studio.model.nodes["Y"].parents) == 39
    assert studio.model.is_bare and not studio.message


def test_reversing_an_arc_of_a_bare_graph_adds_no_other(studio):
    studio.show(drawn("Z>X X>Y W>Y", treatment="X"))
    studio.click(studio.middle_of("X", "Y"))
    studio.keys("R")
    assert set(studio.model.arcs) == {("Z", "X"), ("Y", "X"), ("W", "Y")}


def test_the_marks_of_a_learned_graph_are_explained(studio):
    studio.show(with_every_mark())

    def tip(*link):
        return studio.canvas.tip(studio.canvas.hit(studio.middle_of(*link)))

    assert "the data do not say how" in tip("A", "B") and "55%" in tip("A", "B")
    assert "C is no cause of B" in tip("B", "C")
    assert "Neither of C and D" in tip("C", "D", True)


def test_exported_pictures_have_the_roles_and_the_legend(studio, tmp_path):
    studio.show(edits.set_causal_role(with_every_mark(), ["B"], "treatment"))
    for kind in ("svg", "png", "pdf"):
        studio.window.page.export_picture(tmp_path / f"graph.{kind}")
    text = (tmp_path / "graph.svg").read_text()
    assert "treatment" in text and "hidden common cause" in text and "55%" in text


def test_the_bar_names_a_hidden_cause_that_withholds_an_answer(studio):
    model = edits.add_hidden_cause(pgm.load(BURGLARY), "Alarm", "Calls")
    studio.show(edits.set_finding(model, "Alarm", pgm.Do("yes")))
    bar = studio.window.page.undecided
    assert bar.isVisible() and "Alarm ↔ Calls" in bar.message.text()
    assert not bar.settle.isVisible() and not bar.accept.isVisible()
    assert "hidden causes" in studio.window.status.inference.text()
    studio.document.edit("Remove", edits.remove_hidden_cause, "Alarm", "Calls")
    assert studio.bars("Calls") and not bar.isVisible()


def test_the_bar_offers_to_accept_a_graph_with_circles(studio):
    model = edits.set_table(with_every_mark(), "A", [0.3, 0.7])
    studio.show(edits.set_finding(model, "B", pgm.Do("yes")))
    bar = studio.window.page.undecided
    assert "FCI" in bar.message.text() and not bar.settle.isVisible()
    studio.press(bar.accept)
    assert studio.bars("A")["yes"] == pytest.approx(0.3) and not studio.model.causality.marks


def test_dagitty_text_is_pasted_with_its_roles_and_copied_back(studio):
    studio.keys("Ctrl+N")
    QApplication.clipboard().setText("dag { X [exposure] Y [outcome] X <- Z -> Y X -> Y Z <-> Y }")
    studio.keys("Ctrl+V")
    first = studio.model
    assert first.causality.roles == {"X": "treatment", "Y": "outcome"}
    studio.window.commands.run("copy_dagitty")
    studio.keys("Ctrl+N", "Ctrl+V")
    assert studio.model.causality == first.causality and set(studio.model.arcs) == set(first.arcs)
    studio.keys("Ctrl+V")
    assert len(studio.model.nodes) == 6 and studio.model.causality.roles == first.causality.roles
    QApplication.clipboard().setText("dag { A -> B -> A }")
    studio.keys("Ctrl+V")
    assert "cycle" in studio.message and len(studio.model.nodes) == 6
