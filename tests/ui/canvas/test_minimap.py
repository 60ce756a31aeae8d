import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.ui import theme
from tests.support.qt import LEFT, PLAIN


@pytest.fixture
def canvas(studio):
    studio.open(pgm.SAMPLES / "alarm.json")
    assert studio.canvas.minimap.area().isEmpty()
    studio.canvas.zoom_by(2 / studio.canvas.zoom)
    return studio.canvas


def _on_map(canvas, name):
    """Return the pixel at which the minimap shows a node."""
    return canvas.minimap.transform(canvas.minimap.area()).map(canvas.scene.box(name).center())


def test_a_click_and_a_drag_steer_the_view(studio, canvas):
    model = studio.model
    for click in (QTest.mouseClick, QTest.mouseDClick, QTest.mouseRelease):
        click(canvas.viewport(), LEFT, PLAIN, _on_map(canvas, "HISTORY").toPoint())
    assert canvas.visible_area().contains(canvas.scene.box("HISTORY"))
    studio.drag(*(canvas.to_scene(_on_map(canvas, name)) for name in ("HISTORY", "BP")))
    assert canvas.visible_area().contains(canvas.scene.box("BP"))
    assert studio.model is model and not studio.document.selection and canvas.typing.isHidden()


def test_findings_and_the_selection_are_marked(studio, canvas):
    studio.document.edit("Observe", edits.set_finding, "BP", studio.model.variable("BP").states[0])
    studio.document.select(Selection(("HISTORY",)))
    canvas.centre_on(QPointF(1e5, 1e5), 2)
    picture = canvas.viewport().grab().toImage()
    assert picture.pixelColor(_on_map(canvas, "BP").toPoint()) == theme.current().warning
    assert picture.pixelColor(_on_map(canvas, "HISTORY").toPoint()) == theme.current().accent


def test_the_lowest_nodes_scroll_clear_of_it(canvas):
    bar = canvas.verticalScrollBar()
    bar.setValue(bar.maximum())
    lowest = canvas.from_scene(canvas.scene.bounds.bottomRight()).y()
    assert lowest <= canvas.minimap.area().top() + 1
