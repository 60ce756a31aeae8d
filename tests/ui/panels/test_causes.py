import json

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.ui.canvas.causes import BIASING, CAUSAL
from pgmstudio.ui.panels import causes
from tests.support.drawn_graphs import drawn, with_every_mark
from tests.support.qt import BURGLARY, LEFT, choose, press_button


def answered(studio):
    studio.wait_for_answer(studio.docks.causes)
    return studio.docks.causes


def ask(studio, links, **roles):
    studio.show(drawn(links, treatment="X", outcome="Y", **roles))
    return answered(studio)


def listed(panel):
    return [panel.sets.item(line).text() for line in range(panel.sets.count())]


def test_the_first_role_opens_the_panel_which_says_how_to_begin(studio):
    studio.open(BURGLARY)
    studio.click(studio.title_of("Alarm"))
    studio.keys("Shift+T")
    panel = answered(studio)
    assert not panel.visibleRegion().isEmpty() and studio.canvas.hasFocus()
    assert "Choose a treatment" in panel.message.text() and not panel.estimate.isEnabled()
    choose(panel.outcome, "Calls")
    assert "no adjustment is needed" in answered(studio).paths.toPlainText()
    assert studio.model.causality.roles == {"Alarm": "treatment", "Calls": "outcome"}
    choose(panel.treatment, "(treatment)")
    assert answered(studio).message.isVisible() and not studio.document.spotlight.causal


def test_a_click_on_a_set_closes_the_biasing_path(studio):
    panel = ask(studio, "Z>X Z>Y X>Y W>Y")
    assert listed(panel) == ["W, Z  (most precise)", "Z  (minimal)"]
    assert panel.paths.toPlainText().count("X ← Z → Y") == 1
    assert studio.document.spotlight.causal == {("X", "Y", False)}
    assert studio.document.spotlight.biasing == {("Z", "X", False), ("Z", "Y", False)}
    second = panel.sets.visualItemRect(panel.sets.item(1)).center()
    QTest.mouseClick(panel.sets.viewport(), LEFT, pos=second)
    assert "Unbiased" in answered(studio).paths.toPlainText()
    assert studio.model.causality.named("adjusted") == ["Z"]
    assert not studio.document.spotlight.biasing
    studio.keys("Ctrl+Z")
    assert "May be biased" in answered(studio).paths.toPlainText()


def test_the_bands_lie_under_their_own_links(studio, tmp_path):
    ask(studio, "X>Y X~Y")
    picture = studio.canvas.viewport().grab().toImage()
    beside_arc = picture.pixelColor(studio.at(studio.middle_of("X", "Y") + QPointF(3, 0)))
    assert beside_arc.blue() > beside_arc.red() + 60
    assert studio.document.spotlight.biasing == {("X", "Y", True)}
    studio.window.page.export_picture(tmp_path / "paths.svg")
    text = (tmp_path / "paths.svg").read_text()
    assert CAUSAL in text and BIASING in text and "open biasing path" in text


def test_it_says_when_a_set_opens_a_collider_or_blocks_a_mediator(studio):
    def tick(dialog):
        dialog.choices.tick("C")
        dialog.choices.tick("M")
        press_button(dialog, "Apply")

    panel = ask(studio, "X>M M>Y X~C C~Y")
    studio.expect(tick)
    studio.press(panel.adjusted)
    text = answered(studio).paths.toPlainText()
    assert "collider C opens" in text and "mediator M blocks" in text


def test_the_direct_effect_has_sets_of_its_own(studio):
    panel = ask(studio, "X>M M>Y X>Y")
    assert listed(panel)[0].startswith("Nothing")
    choose(panel.kind, "Direct effect")
    assert listed(answered(studio))[0].startswith("M ")
    assert not panel.estimate.isEnabled()


def test_it_follows_edits_from_a_front_door_to_no_formula(studio):
    panel = ask(studio, "I>X X>M M>Y X~Y")
    text = panel.formula.toPlainText()
    assert "Front-door sets: \nM" in text and "Instruments: \nI" in text and "do(X)" in text
    assert not listed(panel) and "No adjustment set" in panel.sets_heading.text()
    studio.window.page.add_arc("X", "Y")
    text = answered(studio).formula.toPlainText()
    assert "not identified" in panel.formula_heading.text()
    assert "X ↔ Y" in text and "do(X)" not in text


def test_nothing_is_asked_or_lit_while_the_panel_is_hidden(studio, monkeypatch):
    ask(studio, "Z>X Z>Y X>Y")
    studio.docks.bring_up("Table")
    studio.wait_until(lambda: not studio.document.spotlight.causal)
    monkeypatch.setattr(causes, "identify", lambda *_: pytest.fail("it was asked"))
    studio.document.edit("Mark", edits.set_causal_role, ["Z"], "adjusted")
    assert answered(studio).found is None and not studio.message


def test_each_tab_has_its_own_answer(studio):
    ask(studio, "Z>X Z>Y X>Y")
    first = studio.document
    studio.open(pgm.SAMPLES / "four_cycle.json")
    studio.docks.bring_up("Causes")
    assert "undirected edge" in answered(studio).message.text() and not first.spotlight.causal
    studio.window.workspace.present(first)
    assert answered(studio).found.sets == (("Z",),) and first.spotlight.causal


def test_names_stay_text(studio):
    panel = ask(studio, "<i&amp>X <i&amp>Y X>Y")
    assert "X ← <i&amp → Y" in panel.paths.toPlainText()
    assert "<i&amp" in panel.formula.toPlainText()


def test_a_circle_at_the_treatment_leaves_the_effect_open(studio):
    model = edits.set_causal_role(with_every_mark(), ["B"], "treatment")
    studio.show(edits.set_causal_role(model, ["F"], "outcome"))
    assert "not identified" in answered(studio).formula_heading.text()
    assert "may be causal" in studio.docks.causes.paths.toPlainText()


def test_the_published_examples_list_their_minimal_sets(studio, corpus):
    for example in json.loads((corpus / "causal/adjustment_sets.json").read_text()):
        links = [f"{a}>{b}" for a, b in example["arcs"]]
        links += [f"{a}~{b}" for a, b in example["bidirected"]]
        keys = {"treatment": "exposures", "outcome": "outcomes", "unobserved": "latent"}
        roles = {role: " ".join(example[key]) for role, key in keys.items()}
        studio.show(drawn(" ".join(links), **roles))
        panel = answered(studio)
        shown = {text.split("  (")[0] for text in listed(panel) if "(minimal" in text}
        published = {", ".join(sorted(names)) or "Nothing" for names in example["minimal_total"]}
        assert shown < published if panel.found.has_more_sets else shown == published


def test_a_table_starts_a_graph_of_its_columns(studio):
    def reply(dialog):
        press_button(dialog, "Draw")
        assert dialog.isVisible()
        dialog.treatment.setCurrentText("Surgery")
        dialog.outcome.setCurrentText("Cured")
        dialog.causes.tick("Stone")
        press_button(dialog, "Draw")

    studio.open(pgm.SAMPLES / "kidney_stones.csv")
    studio.expect(reply)
    press_button(studio.window.page, "Effect…")
    assert answered(studio).found.sets == (("Stone",),)


def test_the_welcome_page_opens_the_kidney_stones_ready_to_estimate(studio):
    studio.press(studio.window.welcome.goals["Estimate an effect"])
    panel = answered(studio)
    assert panel.found.sets == (("Stone",),) and "your own data" in studio.message
    assert [table.name for table in studio.window.workspace.tables] == ["kidney_stones.csv"]
    studio.expect_choice("Estimate")
    studio.press(panel.estimate)
    studio.settle()
    assert studio.window.page.item.result.summary["estimate"] == pytest.approx(0.0537, abs=1e-3)
