import pytest
from PySide6.QtCore import Qt

import pgmstudio as pgm
from pgmstudio.ui.docks import TITLES
from tests.support.qt import BURGLARY


def test_the_window_fits_a_small_screen(studio):
    studio.open(BURGLARY)
    studio.click(studio.title_of("Alarm"))
    smallest = studio.window.minimumSizeHint()
    assert smallest.width() <= 1200
    assert smallest.height() <= 640


def test_the_context_menu_intervenes(studio):
    studio.open(BURGLARY)

    def reply(menu):
        (submenu,) = [action.menu() for action in menu.actions() if action.text() == "Inter&vene"]
        submenu.aboutToShow.emit()
        submenu.actions()[0].trigger()
        menu.close()

    studio.expect(reply)
    studio.click(studio.title_of("Alarm"), button=Qt.MouseButton.RightButton)
    assert studio.model.evidence == {"Alarm": pgm.Do("yes")}
    assert studio.bars("Burglary")["yes"] == pytest.approx(0.3)


@pytest.mark.parametrize("width", [960, 683])
def test_the_search_box_stays_in_a_narrow_window(studio, width):
    studio.open(BURGLARY)
    studio.window.resize(width, 540)
    studio.activate()
    studio.settle()
    assert studio.window.width() == width
    studio.keys("Ctrl+F")
    finder = studio.window.finder
    assert finder.hasFocus() and finder.visibleRegion().boundingRect().width() >= 100


def test_the_analyse_menu_fits_a_small_screen(studio):
    assert studio.window.commands.submenus["Analyse"].sizeHint().height() < 400


def test_no_page_or_panel_enlarges_the_window_of_a_screen_at_scale_two(studio):
    studio.window.resize(960, 540)
    studio.open(pgm.SAMPLES / "asia_patients.csv")
    studio.open(BURGLARY)
    for title in TITLES:
        studio.docks.bring_up(title)
        studio.settle()
    assert studio.window.size().toTuple() == (960, 540)
