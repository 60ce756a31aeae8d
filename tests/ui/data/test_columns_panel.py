"""Roles and cuts, set beside the table."""

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from tests.support.qt import LEFT, PLAIN, choose, run_method

PEOPLE = "id,age,smoker,n\n" + "".join(
    f"{i},{18 + i * 0.5},{['yes', 'No', 'no', ''][i % 4]},{1 + i % 3}\n" for i in range(120)
)


def test_roles_and_dragged_cuts_reach_the_model_and_are_remembered(studio, write):
    path = write("people.csv", PEOPLE)
    studio.open(path)
    panel = studio.window.page.columns
    assert 'read "no" as "No"' in studio.message
    panel.pick(2)
    choose(panel.role, "Weight")
    assert "A weight must be a number" in panel.hint.text()
    assert panel.role.currentText() == "Categorical"
    panel.pick(3)
    choose(panel.role, "Weight")
    panel.pick(1)
    studio.settle()
    view = panel.histogram.view

    def point_at(x):
        return view.mapFromScene(view.getPlotItem().vb.mapViewToScene(QPointF(x, 1)))

    start = point_at(panel.histogram.lines[0].value())
    end = point_at(25)
    QTest.mouseMove(view.viewport(), start)
    QTest.mousePress(view.viewport(), LEFT, PLAIN, start)
    for point in ((start + end) / 2, end):
        QTest.qWait(30)
        QTest.mouseMove(view.viewport(), point)
    QTest.mouseRelease(view.viewport(), LEFT, PLAIN, end)
    cuts = panel.column.cuts
    assert cuts[0] == pytest.approx(25, abs=0.5)
    assert len(cuts) == 3

    studio.keys("Ctrl+W")
    studio.open(path)
    run_method(studio, "learn", "Learn")
    assert studio.model.variable("age").bounds[1:-1] == cuts
    assert set(studio.model.nodes) == {"age", "smoker"}
    assert sum(studio.model.nodes["age"].support) == 240
    studio.click(studio.title_of("age"))
    cells = studio.docks.table.grid.cells
    assert cells.title(cells.columnCount() - 1) == "Data rows"
