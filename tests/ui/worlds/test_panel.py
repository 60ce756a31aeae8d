import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Do
from pgmstudio.ui.canvas.nodes import row_box
from tests.support.counterfactuals import riflemen, with_equations


def open_worlds(studio, folder, model, findings):
    pgm.save(edits.set_evidence(model, findings), folder / "model.json")
    studio.open(folder / "model.json")
    studio.window.commands.actions["counterfactual"].trigger()
    studio.settle()
    panel = studio.window.page.views.currentWidget()
    wait(studio, panel)
    return panel


def wait(studio, panel):
    studio.wait_until(lambda: not panel.imagined.view.status.stale)


def click(studio, panel, side, name, row):
    view = side.view
    point = view.from_scene(row_box(view.scene.box(name), row).center())
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point.toPoint())
    wait(studio, panel)


def test_clicks_change_the_facts_and_the_supposition(studio, tmp_path):
    panel = open_worlds(studio, tmp_path, riflemen(), {"Dead": "yes"})
    imagined = panel.imagined.view
    click(studio, panel, panel.imagined, "A", 1)
    assert imagined.status.posteriors["Dead"]["no"] == pytest.approx(0.0625)
    assert imagined.stressed == {"Dead"}
    click(studio, panel, panel.actual, "B", 1)
    assert imagined.status.posteriors["Dead"]["no"] == pytest.approx(1)
    click(studio, panel, panel.actual, "Order", 0)
    assert "Impossible evidence" in panel.message.text() and not imagined.status.posteriors
    assert studio.window.workspace.documents[0].model.evidence == {"Dead": "yes"}


def test_ranges_are_drawn_and_exported(studio, tmp_path):
    asia = pgm.load(pgm.SAMPLES / "asia.json")
    panel = open_worlds(studio, tmp_path, asia, {"LungCancer": "yes", "Smoker": Do("no")})
    click(studio, panel, panel.actual, "Smoker", 0)
    view = panel.imagined.view
    assert "P(no) is from 0.9 to 1" in view.status.tip(asia.variable("LungCancer"))
    assert "LungCancer leaves the answer open" in panel.message.text()
    studio.window.page.export_picture(tmp_path / "worlds.png")
    assert (tmp_path / "worlds.png").stat().st_size > 10_000
    # From far away a node shows one range.
    view.zoom_by(0.35 / view.zoom)
    view.moved.emit()
    assert panel.actual.view.zoom == view.zoom and not panel.grab().isNull()


def test_numbers_are_typed(studio, tmp_path):
    model = with_equations(H="Normal(0, 1)", Y="0.4 * H + Normal(0, 1)")
    panel = open_worlds(studio, tmp_path, model, {"H": 1, "Y": 1.5})
    panel.imagined.value.setCurrentText("two")
    studio.press(panel.imagined.enter)
    assert "two" in panel.message.text()
    panel.imagined.value.setCurrentText("2")
    studio.press(panel.imagined.enter)
    wait(studio, panel)
    assert panel.imagined.view.status.densities["Y"].mean == pytest.approx(1.9)
    studio.press(panel.imagined.retract)
    wait(studio, panel)
    assert "Nothing is supposed" in panel.message.text()
