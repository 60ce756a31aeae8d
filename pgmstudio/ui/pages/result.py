"""The tab of a result: its notes, then its blocks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QTabWidget

from pgmstudio.controller.workspace import Item, Workspace
from pgmstudio.methods.results import NoteBlock, Result, TableBlock
from pgmstudio.ui.canvas.export import export_drawing
from pgmstudio.ui.pages.base import Page, RunCommand
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.results.views import view_of
from pgmstudio.ui.widgets import STRETCH, Banner, button, column, label, literal, row

_MARGIN = 10


class ResultPage(Page):
    """A result's notes, above a tab for each of its tables and pictures."""

    symbol = "text-box-outline"

    def __init__(self, item: Item, result: Result, workspace: Workspace, run: RunCommand) -> None:
        super().__init__()
        self.item = item
        self.result = result
        self.banner = Banner()
        self.notes = [
            label(note.text, "warning" if note.warning else "", wrap=True)
            for note in result.of_kind(NoteBlock)
        ]
        self.views = QTabWidget(tabBarAutoHide=True)
        for block in result.blocks:
            if view := view_of(block, workspace):
                self.views.addTab(view, literal(getattr(block, "title", "")))
        self._top = row(
            column(*self.notes) if self.notes else STRETCH, margin=_MARGIN if self.notes else 0
        )
        self._top.setStretch(0, 1)
        if result.of_kind(TableBlock):
            # Beside a picture, the button says which table it means.
            tables = result.of_kind(TableBlock)
            is_named = len(tables) == 1 and tables[0].title and self.views.count() > 1
            name = f"“{tables[0].title}”" if is_named else "the table"
            self.add_button(f"Export {name}…", partial(run, "export_table"))
        self.setLayout(column(self.banner, self._top, self.views, gap=0))
        self.setFocusProxy(self.views)

    def add_button(self, text: str, action: Callable[[], object]) -> None:
        """Add a button beside the notes."""
        self._top.setContentsMargins(_MARGIN, _MARGIN, _MARGIN, _MARGIN)
        self._top.addWidget(button(text, action), alignment=Qt.AlignmentFlag.AlignTop)

    def export_picture(self, path: Path) -> None:
        """Write the view in front to a file, as it is on the screen."""
        view = self.views.currentWidget()
        export_drawing(view.size().toSizeF(), lambda painter: view.render(painter, QPoint()), path)

    @property
    def table(self) -> TableBlock:
        """The table in front, or else the first table of the result."""
        view = self.views.currentWidget()
        if isinstance(view, ReadOnlyTable) and isinstance(view.cells, BlockCells):
            return view.cells.block
        return self.result.of_kind(TableBlock)[0]
