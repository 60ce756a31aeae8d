import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from tests.support.qt import BURGLARY, LEFT, PLAIN

ASIA = pgm.SAMPLES / "asia.json"


def canvas_share(studio):
    view = studio.canvas.viewport()
    return view.width() * view.height() / (studio.window.width() * studio.window.height())


def restart(studio):
    studio.keys("Ctrl+Q")
    studio.start()
    studio.window.resize(1366, 768)
    studio.open(BURGLARY)


def click_tab(studio, title):
    bar = studio.docks.bar
    studio.press(bar.widgetForAction(bar.tabs[title]))


# The last two are what is left of 1366x768 by a desktop, and 1920x1080 at scale 2.
@pytest.mark.parametrize("size", [(1366, 768), (1920, 1080), (1366, 705), (960, 540)])
def test_the_canvas_has_most_of_the_window(studio, size):
    studio.window.resize(*size)
    for path in (ASIA, pgm.SAMPLES / "alarm.json"):
        studio.open(path)
        studio.window.page.say("One line.\nAnother line.", "warning")
        studio.settle()
        assert studio.window.size().toTuple() == size
        assert canvas_share(studio) >= 0.6
    assert studio.docks.is_shown("Posteriors") == (size[0] > 1000)
    assert studio.docks.is_shown("Variables") == (size[0] > 1900)


def test_a_click_opens_the_table_and_leaves_the_drawing_still(studio):
    studio.open(ASIA)
    before = studio.canvas.transform()
    studio.click(studio.title_of("Smoker"))
    studio.wait_for_panels()
    assert studio.docks.table.grid.isVisible()
    assert studio.canvas.transform() == before
    studio.keys("Esc")
    studio.wait_for_panels()
    assert not studio.docks.front and studio.canvas.transform() == before


def test_a_finding_or_a_drag_opens_no_table(studio):
    studio.open(ASIA)
    studio.click_state("Smoker", "yes")
    studio.wait_for_panels()
    start = studio.title_of("Either")
    studio.drag(start, start + QPointF(40, 0))
    studio.wait_for_panels()
    assert not studio.docks.front
    assert studio.docks.bar.tabs["Evidence"].text() == "Evidence (1)"
    studio.click(studio.title_of("Either"))
    studio.wait_for_panels()
    assert studio.docks.front == "Table"


def test_the_table_does_not_open_under_a_double_click(studio):
    studio.open(ASIA)
    pause = studio.window.page.watch.pause
    pause.setInterval(10**6)
    before = studio.canvas.transform()
    point = studio.at(studio.title_of("XRay"))
    QTest.mouseClick(studio.canvas.viewport(), LEFT, PLAIN, point)
    studio.settle()
    assert not studio.docks.front and studio.canvas.transform() == before
    pause.start(0)
    studio.wait_for_panels()
    assert studio.docks.front == "Table"
    assert studio.canvas.visible_area().contains(studio.canvas.scene.box("XRay"))


@pytest.mark.parametrize(
    "opened, shown", [("Problems", "Table"), ("Causes", "Causes"), ("Independence", "Independence")]
)
def test_a_selection_brings_the_table_unless_nodes_are_being_picked(studio, opened, shown):
    studio.open(ASIA)
    click_tab(studio, opened)
    studio.click(studio.title_of("Smoker"))
    studio.wait_for_panels()
    assert studio.docks.front == shown
    studio.document.select(Selection())
    studio.wait_for_panels()
    assert studio.docks.front == opened
    click_tab(studio, opened)
    assert canvas_share(studio) >= 0.6


def test_a_marked_question_keeps_its_panel(studio):
    studio.open(pgm.SAMPLES / "kidney_stones.json")
    marked = studio.document
    studio.open(ASIA)
    assert not studio.docks.front
    studio.window.workspace.present(marked)
    studio.click(studio.title_of(next(iter(marked.model.nodes))))
    studio.wait_for_panels()
    assert studio.docks.front == "Causes"


def test_the_evidence_panel_grows_with_the_findings(studio):
    studio.open(ASIA)
    panel = studio.docks.evidence
    empty = panel.height()
    assert empty < studio.docks.posteriors.height() / 3
    for name in ("Smoker", "Bronchitis", "Either", "Dyspnoea"):
        studio.click_state(name, "yes")
    studio.settle()
    assert panel.height() > empty and not panel.findings.verticalScrollBar().maximum()
    studio.keys("Ctrl+R")
    studio.settle()
    assert panel.height() == empty


def test_the_arrangement_is_remembered_until_it_is_reset(studio):
    studio.open(BURGLARY)
    for title in ("Variables", "Posteriors", "Problems"):
        click_tab(studio, title)
    dock = studio.docks.variables.parent()
    studio.window.resizeDocks([dock], [222], Qt.Orientation.Horizontal)
    studio.settle()
    restart(studio)
    shown = [title for title, tab in studio.docks.bar.tabs.items() if tab.isChecked()]
    assert shown == ["Variables", "Problems", "Evidence"]
    assert studio.docks.variables.width() == 222
    studio.window.commands["reset_panels"].trigger()
    studio.settle()
    assert studio.docks.is_shown("Posteriors") and canvas_share(studio) >= 0.6


def test_an_arrangement_of_an_earlier_version_is_passed_over(studio):
    studio.open(BURGLARY)
    studio.docks.variables.parent().show()
    studio.window.preferences.set("docks", studio.window.saveState())
    restart(studio)
    assert not studio.docks.is_shown("Variables")


def test_the_next_panel_key_visits_every_bottom_panel_and_returns(studio):
    studio.open(BURGLARY)
    visited = set()
    for _ in range(20):
        studio.keys("F6")
        visited.add(studio.docks.front)
        if studio.canvas.hasFocus():
            break
    assert visited >= {"Table", "Problems", "Causes", "Jobs", "Arcs"}
    assert studio.canvas.hasFocus() and not studio.docks.front


def test_the_bottom_panel_reopens_at_the_height_that_it_had(studio):
    studio.open(pgm.SAMPLES / "asia.json")
    heights = []
    for title in ("Problems", "Causes", "Table"):
        studio.docks.toggle(title)
        studio.settle()
        heights.append(getattr(studio.docks, title.lower()).height())
        studio.docks.toggle(title)
    assert len(set(heights)) == 1 and heights[0] >= studio.docks.causes.sizeHint().height()
