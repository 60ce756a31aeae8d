"""Dialogs forgive letter case, keep a mistyped name open, and fill in the only name that fits."""

import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.ui.data.graph_dialog import GraphFromColumnsDialog
from pgmstudio.ui.editors.finding_dialog import FindingDialog
from pgmstudio.ui.method_dialog import MethodDialog
from pgmstudio.ui.typed_names import known_name, known_names
from tests.support.qt import BURGLARY, fill_in


@pytest.fixture
def runs(studio, monkeypatch):
    """The options of each method that a dialog starts."""
    started = []
    monkeypatch.setattr(studio.window.workspace, "run", lambda *args: started.append(args[1]))
    return started


def dialog_for(studio, command):
    window = studio.window
    return MethodDialog(window, window.workspace, METHODS[command], window.page.item)


def open_table(studio, folder, header, row):
    lines = [header, *(row(number) for number in range(60))]
    (folder / "rows.csv").write_text("\n".join(lines))
    studio.open(folder / "rows.csv")


def open_flowers(studio, folder):
    open_table(studio, folder, "Length,Width,Kind", lambda n: f"{n * 7 % 31}.5,{n % 23}.1,k{n % 3}")


def test_names_that_differ_only_in_case_are_not_guessed_between():
    assert known_name("No", "aa", ["AA", "aa"]) == "aa"
    with pytest.raises(StudioError, match='"AA" or "aa"'):
        known_name("No", "Aa", ["AA", "aa"])
    assert known_names("No", "A, B", ["a, b", "a", "b"]) == "a, b"
    assert known_names("No", "B, A,", ["a, b", "a", "b"]) == "b,a"


@pytest.mark.parametrize(
    ("command", "field", "wrong", "typed", "meant"),
    [
        ("why", "target", "Burglery", " burglary", "Burglary"),
        ("information", "given", "Alarm, Burglery", "alarm, burglary", "Alarm,Burglary"),
        ("classify", "target", "Knd", "KIND", "Kind"),
        ("learn", "time", "Lenth", "length", "Length"),
        ("learn", "group", "Knd", "None", "none"),
    ],
)
def test_a_mistyped_name_stays_in_the_dialog(
    studio, runs, tmp_path, command, field, wrong, typed, meant
):
    open_flowers(studio, tmp_path)
    studio.open(BURGLARY)
    dialog = dialog_for(studio, command)
    fill_in(dialog.form, **{field: wrong})
    dialog.accept()
    assert "Did you mean" in dialog.error.text()
    assert dialog.form.inputs[field].currentText() == wrong
    assert not runs
    fill_in(dialog.form, **{field: typed})
    dialog.accept()
    assert getattr(runs[0], field) == meant


def test_states_and_cases_are_checked(studio, runs):
    studio.open(BURGLARY)
    state = studio.model.variable("Alarm").states[1]
    dialog = dialog_for(studio, "why")
    fill_in(dialog.form, target="alarm", state=state + "x")
    dialog.accept()
    assert f'Did you mean "{state}"' in dialog.error.text()
    fill_in(dialog.form, state=state.swapcase())
    dialog.accept()
    dialog = dialog_for(studio, "distance")
    fill_in(dialog.form, versus="Nobody's")
    dialog.accept()
    assert "no saved case" in dialog.error.text()
    assert [options.state for options in runs] == [state]


def test_the_labels_of_an_effect_are_checked(studio, runs):
    for name in ("kidney_stones.csv", "kidney_stones.json"):
        studio.open(pgm.SAMPLES / name)
    state = studio.model.variable("Cured").states[0]
    dialog = dialog_for(studio, "effect")
    fill_in(dialog.form, state=state + "x")
    dialog.accept()
    assert f'Did you mean "{state}"' in dialog.error.text()
    fill_in(dialog.form, state=state.swapcase())
    dialog.accept()
    assert len(runs) == 1


def test_a_choice_shows_its_title_and_gives_its_value(studio, runs, tmp_path):
    open_flowers(studio, tmp_path)
    dialog = dialog_for(studio, "learn")
    dialog.form.inputs["method"].setCurrentText("Hill climbing")
    dialog.form.inputs["score"].setCurrentText("Bayesian (BDeu)")
    dialog.accept()
    assert runs[0].changed == {"method": "hill-climb", "score": "bdeu"}


def test_the_target_is_the_only_column_of_labels(studio, tmp_path):
    open_flowers(studio, tmp_path)
    assert dialog_for(studio, "classify").form.values().target == "Kind"


def test_the_target_is_the_only_variable_that_the_table_lacks(studio, tmp_path):
    model = pgm.load(BURGLARY)
    names = [name for name in model.nodes if name != "Alarm"]
    cells = ",".join(model.variable(name).states[0] for name in names)
    open_table(studio, tmp_path, ",".join(names), lambda _: cells)
    studio.open(BURGLARY)
    assert dialog_for(studio, "predict").form.values().target == "Alarm"


def test_the_target_is_left_blank_where_several_fit(studio, tmp_path):
    studio.open_sample_of(pgm.load(BURGLARY), tmp_path)
    studio.open(BURGLARY)
    for command in ("classify", "predict", "why"):
        assert dialog_for(studio, command).form.values().target == ""


def test_the_other_dialogs_forgive_case(studio, tmp_path):
    studio.open(BURGLARY)
    state = studio.model.variable("Alarm").states[1]
    finding = FindingDialog(studio.window, studio.document)
    finding.variable.setEditText("ALARM")
    finding.state.setEditText(state.swapcase())
    finding.accept()
    assert studio.model.evidence["Alarm"] == state
    open_flowers(studio, tmp_path)
    graph = GraphFromColumnsDialog(studio.window, studio.window.workspace, studio.window.page.item)
    graph.treatment.setEditText("kind")
    graph.outcome.setEditText("Widht")
    graph.accept()
    assert 'Did you mean "Width"' in graph.error.text()
