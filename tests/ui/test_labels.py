from PySide6.QtCore import Qt

from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.query_dialogs import CheckList
from pgmstudio.ui.search import NameChoice
from tests.support.titles import titled_asia


def test_no_two_labels_are_the_same_and_each_leads_back():
    titles = {"a": "Cost", "b": "Cost", "c": "d", "d": "", "e": "Two\nlines", "f": "Cost (a)"}
    labels = Labels(titles.items())
    assert labels.of("bcde") == ("Cost (b)", "d (c)", "d", "Two lines")
    assert [labels.name_of(text) for text in labels.values()] == list(titles)
    assert labels.only("b")["b"] == "Cost (b)"


def test_a_search_ignores_case_accents_and_the_order_of_words():
    labels = labels_of(titled_asia())
    assert labels.matching("DYSPNEE") == labels.matching("pné") == ["Node8"]
    assert labels.matching("cancer lung") == labels.matching("node4") == ["Node4"]
    assert labels.matching("b")[0] == "Node5"


def test_choosers_show_titles_and_give_names(studio):
    labels = labels_of(titled_asia())
    choice = NameChoice(labels, "Node2")
    assert (choice.currentText(), choice.name) == ("Smoker", "Node2")
    choice.lineEdit().textEdited.emit("dyspnee")
    (suggestion,) = choice.completer().model().stringList()
    choice.setCurrentText(suggestion)
    assert choice.name == "Node8"
    ticks = CheckList(labels, ["Node3"])
    ticks.filter.setText("smok")
    assert [item.text() for item in ticks.items.values() if not item.isHidden()] == ["Smoker"]
    assert ticks.ticked() == ["Node3"]


def test_the_panels_list_titles(studio):
    studio.show(titled_asia())
    variables = studio.docks.variables
    assert variables.list.model().index(0).data() == "Bronchitis"
    variables.filter.setText("dyspnee")
    variables.filter.returnPressed.emit()
    assert studio.document.selection == Selection(("Node8",))
    assert studio.docks.posteriors.cells.index(0, 0).data() == "Dyspnée"
    panel = studio.docks.independence
    studio.docks.bring_up("Independence")
    panel.choose(("Node3", "Node4", "Node6", "Node2"))
    studio.wait_for_answer(panel)
    assert panel.verdict.text().startswith("Tuberculosis and Lung cancer are not separated")
    assert panel.lines.item(0).text().startswith("Tuberculosis → Either, or both ← Lung cancer")


def test_the_causes_panel_speaks_in_titles_and_marks_by_name(studio):
    model = edits.set_causal_role(titled_asia(), ["Node4"], "treatment")
    studio.show(edits.set_causal_role(model, ["Node8"], "outcome"))
    panel = studio.docks.causes
    studio.docks.bring_up("Causes")
    studio.wait_for_answer(panel)
    assert panel.treatment.currentText() == "Lung cancer"
    assert "Lung cancer ← Smoker → Bronchitis → Dyspnée" in panel.paths.toPlainText()
    assert "Node" not in panel.formula.toPlainText()
    assert ("Node2", "Node5", False) in studio.document.spotlight.biasing
    (item,) = panel.sets.findItems("Smoker  ", Qt.MatchFlag.MatchStartsWith)
    panel.sets.itemClicked.emit(item)
    assert studio.model.causality.named("adjusted") == ["Node2"]
