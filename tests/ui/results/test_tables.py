"""Sorting, shading and copying in the tables of results and of data."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from pgmstudio.engine.data.table import Column, Table
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui import theme
from pgmstudio.ui.data.cells import RowCells
from pgmstudio.ui.editors.sheet_model import Role
from pgmstudio.ui.results.contrast import READABLE, contrast, ink_on
from pgmstudio.ui.results.tables import BAR, BlockCells, ReadOnlyTable
from tests.support.qt import LEFT

ROWS = [("s10", 10.0, 0.5), ("s2", None, -0.25), ("", 9.0, 0.0), ("S1", 1000 / 3, 0.125)]
BLOCK = TableBlock("", ("Name", "Size", "Change"), ROWS, differences=[2], bars=[1])


def shown(qtbot, cells):
    view = ReadOnlyTable(cells)
    qtbot.addWidget(view)
    view.resize(600, 300)
    view.show()
    return view


def click_header(view, column):
    header = view.horizontalHeader()
    middle = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(middle, 5))


def column_of(view, column, role=Role.DisplayRole):
    return [view.cells.index(row, column).data(role) for row in range(view.cells.rowCount())]


def test_clicks_sort_up_then_down_then_restore_with_blanks_last(qtbot):
    view = shown(qtbot, BlockCells(BLOCK))
    assert column_of(view, 0) == ["s10", "s2", "", "S1"]
    for names in (["", "s10", "S1", "s2"], ["S1", "s10", "", "s2"], ["s10", "s2", "", "S1"]):
        click_header(view, 1)
        assert column_of(view, 0) == names
    click_header(view, 0)
    assert column_of(view, 0) == ["S1", "s2", "s10", ""]


def test_numbers_in_texts_sort_and_align_as_numbers(qtbot):
    rows = [("a", "1,200"), ("b", "71%"), ("c", "9.5")]
    view = shown(qtbot, BlockCells(TableBlock("", ("Trait", "Value"), rows)))
    click_header(view, 1)
    assert column_of(view, 1) == ["71%", "9.5", "1,200"]
    assert all(column_of(view, 1, Role.TextAlignmentRole))


def test_bars_shades_and_copies_follow_their_rows(qtbot):
    view = shown(qtbot, BlockCells(BLOCK))
    bars = column_of(view, 1, BAR)
    shades = column_of(view, 2, Role.BackgroundRole)
    click_header(view, 2)
    assert column_of(view, 1, BAR) == [bars[row] for row in (1, 2, 3, 0)]
    assert column_of(view, 2, Role.BackgroundRole) == [shades[row] for row in (1, 2, 3, 0)]
    view.selectRow(2)
    next(action for action in view.actions() if action.text() == "Copy").trigger()
    assert QGuiApplication.clipboard().text().split() == ["S1", repr(1000 / 3), "0.125"]


def test_new_cells_stay_sorted_only_if_they_have_the_column(qtbot):
    view = shown(qtbot, BlockCells(BLOCK))
    click_header(view, 0)
    view.show_cells(BlockCells(BLOCK))
    assert column_of(view, 0)[0] == "S1"
    view.show_cells(BlockCells(TableBlock("", ("Other", "Size", "Change"), ROWS)))
    assert column_of(view, 0)[0] == "s10"


def test_a_long_table_sorts_without_changing_its_data(qtbot):
    numbers = np.random.default_rng(0).normal(size=1_000_000)
    numbers[0] = np.nan
    table = Table((Column.of_numbers("x", numbers),))
    view = shown(qtbot, RowCells(table))
    click_header(view, 0)
    cells = view.cells
    assert cells.headerData(0, Qt.Orientation.Vertical) == np.nanargmin(numbers) + 1
    assert cells.index(0, 0).data() == f"{np.nanmin(numbers):.4f}"
    assert float(cells.index(0, 0).data(Role.EditRole)) == np.nanmin(numbers)
    assert cells.index(table.rows - 1, 0).data() == ""
    np.testing.assert_array_equal(table.columns[0].numbers, numbers)


def test_amounts_are_not_shaded_as_probabilities(qtbot):
    rows = [("yes", 0.123456), ("mean", -1500.25)]
    view = shown(qtbot, BlockCells(TableBlock("", ("State", "Change"), rows, [1], amounts={1})))
    assert column_of(view, 1) == ["+0.1235", "-1,500"]
    assert [fill is None for fill in column_of(view, 1, Role.BackgroundRole)] == [False, True]


@pytest.mark.parametrize("name", ["light", "dark"])
def test_text_can_be_read_on_every_shade(name, monkeypatch):
    colours = theme.load(name)
    monkeypatch.setattr(theme, "current", lambda: colours)
    for hue in (colours.accent, colours.warning):
        for share in np.linspace(0, 1, 21):
            fill = theme.mix(colours.surface, hue, share)
            assert contrast(ink_on(fill), fill) >= READABLE


def test_the_context_menu_of_a_cpd_copies_and_pastes(studio):
    editor = studio.start_editing("burglary", "Alarm")
    actions = {action.text(): action for action in editor.grid.actions()}
    editor.grid.selectRow(0)
    first = studio.sheet_values[0].tolist()
    QGuiApplication.clipboard().setText("0.25\t0.75")
    actions["Paste"].trigger()
    assert studio.sheet_values[0].tolist() == [0.25, 0.75] != first
    actions["Copy"].trigger()
    assert QGuiApplication.clipboard().text().split()[-2:] == ["0.25", "0.75"]
