"""Classifying, clustering and recommending in the window."""

import pytest

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from tests.support.qt import press_button, run_method


def answers(studio):
    panel = studio.window.page.views.widget(0)
    studio.qtbot.waitUntil(lambda: not panel.asker.busy)
    studio.settle()
    return panel, [table.cells.block.rows for table in panel.tables]


def test_train_type_a_text_and_see_it_on_the_canvas(studio, tmp_path):
    studio.open(pgm.SAMPLES / "messages.csv")
    run_method(studio, "classify", "Train", target="team", folds="3")
    panel, _ = answers(studio)
    panel.inputs["message"].setFocus()
    studio.type("my parcel is late")
    _, (classes, pushes) = answers(studio)
    assert classes[0][0] == "delivery" and pushes[0][:2] in (
        ('"late"', "delivery"),
        ('"parcel"', "delivery"),
    )
    panel.inputs["days since order"].setText("soon")
    assert answers(studio)[1] == [] and "needs a number" in panel.message.text()
    panel.inputs["days since order"].clear()
    answers(studio)
    studio.press(panel.enter)
    studio.settle()
    assert studio.bars("team")["delivery"] == pytest.approx(classes[0][1])
    assert "101 of 122 variables are hidden" in studio.canvas.status.caption

    studio.expect_file(tmp_path / "m.json")
    studio.keys("Ctrl+S", "Ctrl+W")
    studio.open(tmp_path / "m.json")
    studio.window.commands.run("try_case")
    studio.settle()
    answers(studio)[0].inputs["message"].setPlainText("my parcel is late")
    assert answers(studio)[1][0] == classes


def test_a_hidden_variable_can_be_found_edited_and_shown(studio):
    studio.open(pgm.SAMPLES / "asia.json")
    before = studio.bars("Dyspnoea")
    studio.click(studio.title_of("Either"))
    studio.keys("H")
    assert len(studio.canvas.scene.names) == 7 and studio.bars("Dyspnoea") == before
    for view in (
        "view_factors",
        "view_factors",
        "layout_layered",
        "layout_force",
        "copy",
        "duplicate",
        "undo",
    ):
        studio.window.commands.run(view)
        studio.settle()
    studio.keys("Right")
    studio.document.select(Selection())
    studio.window.reveal("Either")
    assert "is hidden" in studio.message and studio.docks.table.sheet.name == "Either"
    studio.keys("H")
    assert "Either" in studio.canvas.scene.index


def test_cluster_and_export_what_is_in_front(studio, tmp_path):
    studio.open(pgm.SAMPLES / "customers.csv")
    run_method(studio, "cluster", "Cluster")
    page, workspace = studio.window.page, studio.window.workspace
    assert page.notes[0].text().startswith("3 clusters of 400 rows")
    assert workspace.tables[-1].table.column("Cluster").missing == 0
    assert workspace.documents[0].model.target == "Cluster"
    page.views.setCurrentIndex(1)
    studio.expect_file(tmp_path / "traits.csv")
    studio.window.commands.run("export_table")
    assert (tmp_path / "traits.csv").read_text().startswith("Cluster,Trait")


def test_tick_likes_and_get_suggestions(studio):
    for name in ("shows", "viewers"):
        studio.open(pgm.SAMPLES / f"{name}.csv")

    def with_the_shows(dialog):
        dialog.others["items"].setCurrentText("shows.csv")
        press_button(dialog, "Train")

    studio.expect(with_the_shows)
    studio.window.commands.run("recommend")
    studio.settle()
    panel, _ = answers(studio)
    panel.inputs["Likes"].tick("Night Ferry")
    (rows,) = answers(studio)[1]
    assert "Night Ferry" in rows[0][3] and "Salt Marsh" in [row[0] for row in rows[:6]]
    studio.window.close_item(studio.window.page.item)
    studio.window.workspace.present(studio.window.workspace.documents[0])
    studio.window.commands.run("suggest")
    studio.settle()
    assert len(answers(studio)[1][0]) == 20
