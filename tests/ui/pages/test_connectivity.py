import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

import pgmstudio as pgm
from tests.support.connectivity_views import dense_network
from tests.support.qt import fill_in, run_method
from tests.support.temporal import planted_influences


def infer_network(studio, path=pgm.SAMPLES / "recording.csv", **fields):
    studio.open(path)
    run_method(studio, "network", "Infer", **fields)
    return studio.window.page


def test_a_click_on_an_edge_shows_its_curves(studio):
    page = infer_network(studio, method="granger")
    middle = page.graph_view.from_scene(page.graph_view.scene.lines[0].center()).toPoint()
    QTest.mouseClick(page.graph_view.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    studio.wait_for_answer(page.edge)
    strongest = page.model.edges[0]
    assert page.picked == (strongest.source, strongest.target)
    assert [plot.block.title for plot in page.edge.plots] == [
        "Spectral Granger causality",
        "Directed transfer function",
    ]
    page.views.setCurrentWidget(page.matrix)
    row, column = map(page.model.index, page.picked)
    assert page.matrix.values[row, column] == strongest.weight


def test_sliders_groups_and_places_are_undone_saved_and_exported(studio, tmp_path):
    page = infer_network(studio, window="2.5")
    for name in ("channel_places", "channel_groups"):
        studio.expect_file(pgm.SAMPLES / "electrodes.csv")
        studio.window.commands.run(name)
        studio.settle()
    assert page.model.positions["F3"][1] < page.model.positions["O1"][1]
    before = page.model
    studio.press(page.controls.play)
    studio.wait_until(lambda: page.model.view.frame >= 2)
    studio.press(page.controls.play)
    positions = [list(before.positions[name]) for name in before.names]
    assert page.graph_view.graph.points.tolist() == positions
    edges = len(page.model.edges)
    page.controls.threshold.setValue(150)
    assert 0 < len(page.model.edges) < edges
    page.controls.merged.click()
    assert set(page.graph.names) == {"frontal", "central", "parietal", "occipital"}
    for name, file in (
        ("save", "network.json"),
        ("export", "network.graphml"),
        ("export_picture", "network.png"),
    ):
        studio.expect_file(tmp_path / file)
        studio.window.commands.run(name)
    assert pgm.load(tmp_path / "network.json") == page.model
    assert "frontal" in (tmp_path / "network.graphml").read_text()
    assert not QImage(str(tmp_path / "network.png")).isNull()
    studio.window.commands.run("undo")
    assert page.model == before


def test_the_settings_infer_again_and_glasso_conditions(studio):
    page = infer_network(studio, window="5")
    fill_in(page.form, method="glasso")
    page.infer.click()
    studio.settle()
    assert (page.model.method, page.model.axis) == ("glasso", "penalty")
    for index in range(page.views.count()):
        page.views.setCurrentIndex(index)
    page.condition.channel.setCurrentText("O1")
    page.condition.value.setText("30")
    page.condition.value.returnPressed.emit()
    studio.wait_for_answer(page.condition)
    name, mean, *_ = page.condition.table.cells.block.rows[0]
    assert name == "O2"
    assert mean == pytest.approx(pgm.condition(page.model, {"O1": 30})["O2"][0])
    page.controls.frame.setValue(0)
    assert not page.model.edges
    studio.window.commands.run("undo")
    studio.window.commands.run("undo")
    assert page.form.inputs["window"].text() == "5"


def test_the_confidence_slider_thins_a_network_of_replicates(studio, tmp_path):
    table, _ = planted_influences(0, genes=8)
    pgm.write_table(table, tmp_path / "genes.csv")
    page = infer_network(studio, tmp_path / "genes.csv", method="state-space", bootstrap="30")
    before = len(page.graph_view.graph.sources)
    page.controls.level.setValue(page.controls.level.value() + 4)
    assert len(page.graph_view.graph.sources) > before > 0


def test_a_dense_network_opens_on_its_strongest_edges_beside_a_table_of_nodes(studio, tmp_path):
    pgm.save(dense_network("granger"), tmp_path / "dense.json")
    studio.open(tmp_path / "dense.json")
    page = studio.window.page
    assert page.about.text().startswith("435 edges") and "strongest 90 are" in page.about.text()
    assert len(page.graph_view.scene.drawing.links) == 90
    weakest = page.model.edges[-1]
    page.pick(page.model.index(weakest.source), page.model.index(weakest.target))
    assert page.drawn.edges[90:] == [weakest]
    page.controls.drawn.setValue(page.controls.drawn.maximum())
    assert len(page.graph_view.scene.drawing.links) == 435
    assert "strongest" not in page.about.text()

    page.views.setCurrentWidget(page.nodes)
    page.nodes.table.sortByColumn(4, Qt.SortOrder.DescendingOrder)
    studio.expect_file(tmp_path / "nodes.csv")
    studio.window.commands.run("export_nodes")
    outflows = pgm.read_table(tmp_path / "nodes.csv").column("Outflow").numbers
    expected = pgm.node_table(page.model).column("outflow").numbers
    assert outflows == pytest.approx(sorted(expected, reverse=True))
