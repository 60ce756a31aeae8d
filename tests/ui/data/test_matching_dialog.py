"""Matching a table to a model."""

import pytest
from PySide6.QtWidgets import QApplication

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from tests.support.qt import choose, press_button


def test_the_matching_is_corrected_before_a_prediction(studio, write):
    studio.open(pgm.SAMPLES / "burglary.json")
    lines = ["phoned,day", *["1,mon", "0,tue"] * 4]
    studio.open(write("t.csv", "\n".join(lines) + "\n"))

    def match(dialog):
        dialog.variables.selectRow(3)
        choose(dialog.column, "phoned")
        assert dialog.variables.item(3, 2).text() == "⚠ 2"
        for position, state in enumerate(("yes", "no")):
            choose(dialog.labels.cellWidget(position, 1), state)
        press_button(dialog, "OK")

    def predict(dialog):
        assert dialog.matching.text().startswith("0 of 4")
        press_button(dialog, "Match…")
        press_button(dialog, "Predict")
        assert dialog.error.text() == "Choose the target."
        dialog.form.inputs["target"].setCurrentText("Burglary")
        press_button(dialog, "Predict")

    studio.expect(predict)
    studio.expect(match)
    studio.window.commands["predict"].trigger()
    studio.settle()
    assert studio.window.page.opened.table.column("P(Burglary=yes)").numbers[0] == pytest.approx(
        0.6702, abs=1e-4
    )


def test_an_unknown_label_is_unresolved_until_it_is_declared_missing(studio, write):
    studio.open(pgm.SAMPLES / "burglary.json")
    studio.open(write("t.csv", "Calls,day\n" + "yes,mon\nno,tue\nperhaps,wed\n" * 4))

    def match(dialog):
        dialog.variables.selectRow(3)
        assert dialog.variables.item(3, 2).text() == "⚠ 1"
        assert dialog.labels.item(0, 0).text() == "perhaps"
        assert dialog.labels.cellWidget(0, 1).currentIndex() == -1
        choose(dialog.labels.cellWidget(0, 1), "(missing)")
        assert dialog.variables.item(3, 2).text() == ""
        press_button(dialog, "OK")

    def predict(dialog):
        assert "1 label to match" in dialog.matching.text()
        press_button(dialog, "Match…")
        assert "to match" not in dialog.matching.text()
        dialog.form.inputs["target"].setCurrentText("Burglary")
        press_button(dialog, "Predict")

    studio.expect(predict)
    studio.expect(match)
    studio.window.commands["predict"].trigger()
    studio.settle()
    assert studio.window.page.opened.table.column("Burglary_predicted").missing == 0


def _match_rang(dialog):
    assert dialog.labels.item(0, 0).text() == "rang"
    choose(dialog.labels.cellWidget(0, 1), "yes")
    press_button(dialog, "OK")


@pytest.fixture
def respelled(studio, write):
    """The burglary sample in front of a table with a label that it does not know."""
    studio.open(
        write(
            "data.csv", "Burglary,Earthquake,Alarm,Calls\n" + "no,no,no,no\nyes,no,yes,rang\n" * 9
        )
    )
    studio.open(pgm.SAMPLES / "burglary.json")
    return studio


def test_the_table_of_an_imap_check_can_be_matched(respelled):
    def check(dialog):
        press_button(dialog, "Match…")
        press_button(dialog, "Copy as command")
        press_button(dialog, "Check")

    respelled.expect(check)
    respelled.expect(_match_rang)
    respelled.window.commands["imap"].trigger()
    respelled.settle()
    assert "statement" in respelled.window.page.notes[0].text()
    assert "--label Calls=rang=yes" in QApplication.clipboard().text()


def test_the_arcs_panel_offers_to_match_what_it_refuses(respelled):
    panel = respelled.docks.arcs
    respelled.document.select(Selection(arcs=(("Alarm", "Calls"),)))
    respelled.wait_for_answer(panel)
    assert "has no state" in panel.text and panel.view is None
    respelled.expect(_match_rang)
    press_button(panel, "Match…")
    respelled.wait_for_answer(panel)
    assert panel.view is not None


def test_a_bare_graph_has_no_labels_to_match_and_is_fitted(studio, write):
    studio.open(write("graph.dag", "Drug -> Outcome"))
    graph = studio.document
    studio.open(write("t.csv", "Drug,Outcome\n" + "new,well\nold,ill\nold,well\n" * 5))

    def fit(dialog):
        assert dialog.matching.text() == "2 of 2 variables have a column."
        press_button(dialog, "Fit")

    studio.expect(fit)
    studio.window.commands["fit"].trigger()
    studio.settle()
    assert set(graph.model.variable("Drug").states) == {"new", "old"}
