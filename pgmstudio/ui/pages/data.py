"""The tab of an open table, which is also the live preview of how its file is read."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QTabWidget

from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.methods.summaries import table_size
from pgmstudio.ui.data.cells import RowCells
from pgmstudio.ui.forms import OptionsForm
from pgmstudio.ui.pages.base import Page, RunCommand
from pgmstudio.ui.results.tables import ReadOnlyTable
from pgmstudio.ui.widgets import (
    STRETCH,
    Banner,
    ElidedLabel,
    button,
    column,
    holder,
    inline_toolbar,
    label,
    row,
)

#: The commands that have a button beside the one for learning.
_METHOD_BUTTONS = {
    "classify": "Classify…",
    "cluster": "Cluster…",
    "recommend": "Recommend…",
    "network": "Signals…",
    "causal_graph": "Effect…",
}
_COLUMNS_TAB = 0
_READING_TAB = 1


class DataPage(Page):
    """The table's rows, beside its columns and the options with which its file is read."""

    symbol = "table"

    def __init__(
        self, item: OpenTable, run: RunCommand, reread: Callable[[ImportOptions], None]
    ) -> None:
        # The panel's histogram needs pyqtgraph, for which the launch should not wait.
        from pgmstudio.ui.data.columns_panel import ColumnsPanel

        super().__init__()
        self.item = item
        self.opened = item
        self._reread = reread
        self.banner = Banner()
        self._heading = ElidedLabel("heading")
        self.view = ReadOnlyTable(RowCells(item.table), numbered=True)
        self.view.clicked.connect(self._cell_clicked)
        self.view.horizontalHeader().sectionClicked.connect(self._select_column)
        self.learn = button("Learn a network…", partial(run, "learn"), "primary", "creation")
        self.methods = inline_toolbar()
        for command, title in _METHOD_BUTTONS.items():
            self.methods.addAction(title, partial(run, command)).setIconText(title)
        self.columns = ColumnsPanel(item)
        self.columns.picked.connect(self._scroll_to_column)
        self.form = OptionsForm(item.options, folds=False)
        # A table without a file does not show the form, but must still be its parent.
        self.form.setParent(self)
        self.form.setVisible(item.source is not None)
        self.form.edited.connect(self._options_edited)
        self.side = self._make_side_tabs()
        top = column(row(self._heading, STRETCH, self.methods, self.learn), self.banner, margin=8)
        self.setLayout(row(column(top, self.view, gap=0), self.side, gap=1))
        self.setFocusProxy(self.view)
        item.changed.connect(self._table_changed)
        item.read_again.connect(self._show_outcome)
        self._show_state()
        self._show_outcome()

    def size_text(self) -> str:
        """Return the numbers of rows and columns."""
        return table_size(self.opened.table)

    def _make_side_tabs(self) -> QTabWidget:
        tabs = QTabWidget(tabBarAutoHide=True)
        tabs.setFixedWidth(350)
        tabs.addTab(self.columns, "Columns")
        if self.opened.source:
            hint = label("The table is read again as you change these.", "muted", wrap=True)
            tabs.addTab(holder(column(hint, self.form, STRETCH, margin=10)), "Reading")
        return tabs

    def _show_state(self) -> None:
        is_read = bool(self.opened.table.columns)
        self._heading.setText(self.size_text() if is_read else "Not read yet")
        self.methods.setEnabled(is_read)
        self.learn.setEnabled(is_read)

    def _show_outcome(self, news: str = "") -> None:
        """Say how the file was read, or else why not, beside the options that may mend it."""
        notes = self.opened.table.notes
        if self.opened.error:
            self.side.setCurrentIndex(_READING_TAB)
            self.banner.clear()
            self.banner.add(self.opened.error, "error")
        else:
            self.say("\n".join([news, *notes]).strip(), fleeting=not notes)

    def _table_changed(self) -> None:
        self.view.show_cells(RowCells(self.opened.table))
        self.columns.refresh()
        self._show_state()

    def _options_edited(self) -> None:
        try:
            self._reread(self.form.values())
        except StudioError as error:
            self.say(str(error), "error")

    def _cell_clicked(self, index: QModelIndex) -> None:
        self._select_column(index.column())

    def _select_column(self, position: int) -> None:
        self.side.setCurrentIndex(_COLUMNS_TAB)
        self.columns.pick(position)

    def _scroll_to_column(self, position: int) -> None:
        top_row = max(self.view.rowAt(0), 0)
        self.view.scrollTo(self.view.cells.index(top_row, position))
