import numpy as np

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from pgmstudio.ui.plots.timeline import Timeline
from tests.support.qt import BURGLARY
from tests.support.tables import table_of


def test_a_forecast_opens_on_its_predicted_readings(qtbot):
    model = pgm.load(pgm.SAMPLES / "tracking.json")
    table = table_of(**{name: np.arange(300.0) for name in model.outputs})
    timeline = Timeline(pgm.track(model, table, ahead=10))
    qtbot.addWidget(timeline)
    assert timeline.variable.currentText() in model.outputs
    assert "predicted" in timeline.plot.legend.text()


def test_a_table_in_another_tab_does_not_squeeze_the_panels(studio):
    studio.open(BURGLARY)
    studio.docks.bring_up("Variables")
    studio.settle()
    width = studio.docks.variables.width()
    studio.open(pgm.SAMPLES / "recording.csv")
    studio.open(pgm.SAMPLES / "asia.json")
    assert studio.docks.variables.width() == width


def test_a_deletion_says_that_it_joined_the_neighbours(studio):
    studio.open(pgm.SAMPLES / "four_cycle.json")
    studio.document.select(Selection(nodes=("Cleo",)))
    studio.window.commands["delete"].trigger()
    assert "Added 1 link" in studio.message and len(studio.model.edges) == 3
