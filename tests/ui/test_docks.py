from tests.support.qt import BURGLARY


def test_the_places_of_panels_are_remembered(studio):
    studio.open(BURGLARY)
    studio.window.commands["panel_variables"].trigger()
    studio.keys("Ctrl+Q")
    studio.start()
    studio.open(BURGLARY)
    assert not studio.docks.is_shown("Variables")
    assert studio.docks.is_shown("Evidence")


def test_a_panel_that_a_remembered_arrangement_lacks_joins_its_tabs(studio):
    studio.open(BURGLARY)
    dock = studio.docks.causes.parent()
    dock.setObjectName("Unknown")
    arrangement = studio.docks.arrangement
    studio.keys("Ctrl+Q")
    studio.window.preferences.set("docks", arrangement)
    studio.start()
    studio.open(BURGLARY)
    studio.docks.bring_up("Causes")
    assert studio.docks.table.parent() in studio.window.tabifiedDockWidgets(
        studio.docks.causes.parent()
    )
