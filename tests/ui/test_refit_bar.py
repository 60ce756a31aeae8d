"""Editing a learned network, and refitting it with one click."""

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from tests.support.qt import run_method


def test_an_edit_offers_a_refit_which_is_one_undo_step(studio):
    studio.open(pgm.SAMPLES / "asia_patients.csv")
    run_method(studio, "learn", "Learn")
    page = studio.window.model_page
    assert not page.edited.isVisible()
    studio.document.select(Selection(arcs=(("Bronchitis", "Dyspnoea"),)))
    studio.window.commands["turn"].trigger()
    edited = studio.model
    assert page.edited.isVisible() and "Dyspnoea" in edited.parents["Bronchitis"]

    studio.press(page.edited.refit)
    studio.settle()
    assert "favour the graph before the edits" in studio.message
    assert not page.edited.isVisible()
    assert studio.model.diagram.arcs["Dyspnoea", "Bronchitis"].effect.strength > 0.3
    studio.window.commands["undo"].trigger()
    assert studio.model is edited and page.edited.isVisible()

    studio.press(page.edited.suggest)
    studio.settle()
    best = studio.window.page.item.result.summary["changes"][0]
    assert (best["change"], best["parent"]) == ("reverse", "Dyspnoea")
