from itertools import combinations

import pytest
from PySide6.QtCore import QPointF

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.engine.model.diagram import Note

BLANKET = {"HYPOVOLEMIA", "LVEDVOLUME", "STROKEVOLUME", "LVFAILURE"}


@pytest.fixture
def focused(studio):
    """The alarm network with a note, and with the focus on the Markov blanket of HYPOVOLEMIA."""
    studio.show(edits.set_notes(pgm.load(pgm.SAMPLES / "alarm.json"), [Note("Hello", (0, -200))]))
    studio.document.select(Selection(("HYPOVOLEMIA",)))
    studio.canvas.setFocus()
    studio.keys("M")
    return studio


def _shown(studio):
    assert not any(a.intersects(b) for a, b in combinations(studio.canvas.scene.boxes, 2))
    return set(studio.canvas.scene.names)


def test_a_focus_gathers_its_nodes_and_is_no_edit(focused):
    model = focused.model
    assert _shown(focused) == BLANKET
    assert focused.canvas.zoom > 0.8
    before = focused.canvas.scene.box("HYPOVOLEMIA")
    title = focused.title_of("HYPOVOLEMIA")
    focused.drag(title, title + QPointF(0, -15))
    assert focused.canvas.scene.box("HYPOVOLEMIA").top() == pytest.approx(before.top() - 15, abs=2)
    focused.keys("Esc")
    assert _shown(focused) == set(model.nodes)
    assert focused.document.selection.nodes == ("HYPOVOLEMIA",)
    assert focused.model is model and not focused.document.history.count()


def test_the_view_comes_back_after_a_focus(focused):
    focused.keys("M")
    focused.canvas.centre_on(QPointF(300, 200), 2.0)
    focused.keys("F", "Alt+PgDown", "Esc")
    assert focused.canvas.zoom == 2.0
    assert focused.canvas.visible_area().center().x() == pytest.approx(300, abs=10)


def test_a_focus_follows_findings_and_edits(focused):
    places = focused.canvas.scene.drawing.positions
    state = focused.model.variable("LVFAILURE").states[0]
    focused.click_state("LVFAILURE", state)
    assert focused.model.evidence == {"LVFAILURE": state}
    assert focused.canvas.scene.drawing.positions == places
    focused.document.edit("Add", edits.add_arc, "ANAPHYLAXIS", "HYPOVOLEMIA")
    assert _shown(focused) == {*BLANKET, "ANAPHYLAXIS"}
    assert places.items() <= focused.canvas.scene.drawing.positions.items()
    focused.keys("Ctrl+Z")
    assert _shown(focused) == BLANKET
    focused.document.edit("Rename", edits.rename_variable, "HYPOVOLEMIA", "Very little blood left")
    assert focused.canvas.focus.names == ("Very little blood left",)
    focused.canvas.add_node(focused.canvas.scene.bounds.center())
    focused.type("New\n")
    assert len(_shown(focused)) == 5 and "New" in _shown(focused)
    focused.document.edit("Delete", edits.remove_variables, ["Very little blood left"])
    assert focused.canvas.focus is None
    assert _shown(focused) == set(focused.model.nodes)


@pytest.mark.parametrize(
    "action",
    [
        lambda studio: studio.window.reveal("BP"),
        lambda studio: studio.document.select(Selection(notes=(0,))),
        lambda studio: studio.document.edit("Move", edits.move, {"BP": (-900, 0)}),
        lambda studio: studio.keys("Ctrl+Shift+B"),
    ],
)
def test_what_a_focus_cannot_show_ends_it(focused, action):
    action(focused)
    assert focused.canvas.focus is None
    assert "BP" in focused.canvas.scene.index


def test_relatives_are_selected_by_keys(focused):
    focused.keys("PgDown")
    assert set(focused.document.selection.nodes) == {"LVEDVOLUME", "STROKEVOLUME"}
    focused.keys("PgUp", "PgUp")
    assert set(focused.document.selection.nodes) == {"HYPOVOLEMIA", "LVFAILURE"}
    assert focused.message == "The selection has no parents."
    focused.keys("Shift+PgDown")
    assert "BP" in focused.document.selection.nodes
    area = focused.canvas.scene.extent(focused.document.selection)
    assert focused.canvas.visible_area().contains(area)
