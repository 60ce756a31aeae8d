"""The setting for precision, and rare events on the canvas."""

import pytest
from PySide6.QtGui import QFontMetricsF

from pgmstudio.engine.core import formatting
from pgmstudio.engine.core.formatting import percent
from pgmstudio.engine.formats.html_report import html_report
from pgmstudio.engine.layout.node_size import value_width
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui.canvas.text import font
from pgmstudio.ui.results.tables import BlockCells
from tests.support.qt import BURGLARY


def test_views_and_reports_follow_the_precision_which_is_remembered(studio):
    studio.open(BURGLARY)
    studio.click_state("Alarm", "yes")
    probability = studio.bars("Burglary")["yes"]
    third = BlockCells(TableBlock("", ["P"], [[1 / 3]]))
    assert third.index(0, 0).data() == "0.3333"
    studio.window.commands["digits_6"].trigger()
    assert third.index(0, 0).data() == "0.333333"
    assert b">0.333333<" in html_report(studio.model, None, [], [("Third", ["P"], [[1 / 3]])])
    studio.window.commands["panel_posteriors"].trigger()
    studio.docks.posteriors.refresh()
    cells = studio.docks.posteriors.cells
    assert cells.index(cells.lines.index(("Burglary", "yes")), 2).data() == percent(probability)
    assert percent(probability) == "83.14%"
    studio.keys("Ctrl+Z", "Ctrl+Q")
    formatting.set_digits(formatting.DEFAULT_DIGITS)
    studio.start()
    assert formatting.digits() == 6


@pytest.mark.parametrize("probability", [3e-5, 0.99997, 1e-12, 1 - 1e-12, 1e-300])
def test_a_rare_percentage_has_room_beside_its_bar(qtbot, probability):
    text = percent(probability)
    assert QFontMetricsF(font(11)).horizontalAdvance(text) <= value_width([text]) < 70
