"""The tab of a result: its notes, then its blocks."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from pgmstudio.controller.workspace import OpenResult
from pgmstudio.methods.results import (
    Block,
    CurveBlock,
    GraphBlock,
    NoteBlock,
    TableBlock,
    TreeBlock,
)
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.results.graph import GraphPanel, OpenNetwork
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.results.tree import TreeView
from pgmstudio.ui.widgets import Banner, button, column, label, literal, row


def _view(block: Block, open_network: OpenNetwork) -> tuple[str, QWidget] | None:
    if isinstance(block, TableBlock):
        return block.title, ReadOnlyTable(BlockCells(block))
    if isinstance(block, TreeBlock) and block.labels:
        return block.title, TreeView(block)
    if isinstance(block, GraphBlock):
        return block.title, GraphPanel(block, open_network)
    if isinstance(block, CurveBlock):
        from pgmstudio.ui.plots.curves import CurvePlot

        return block.title, CurvePlot(block)
    return None


class ResultPage(Page):
    symbol = "text-box-outline"

    def __init__(
        self, item: OpenResult, export: Callable[[], None], open_network: OpenNetwork
    ) -> None:
        super().__init__()
        self.item = self.opened = item
        self.banner = Banner()
        self.notes = [
            label(note.text, "warning" if note.warning else "", wrap=True)
            for note in item.result.of_kind(NoteBlock)
        ]
        self.views = QTabWidget(tabBarAutoHide=True)
        for title, view in filter(None, (_view(b, open_network) for b in item.result.blocks)):
            self.views.addTab(view, literal(title))
        top = row(column(*self.notes, self.banner), margin=10)
        top.setStretch(0, 1)
        if item.result.of_kind(TableBlock):
            top.addWidget(button("Export the table…", export), alignment=Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(top, self.views, gap=0))
        self.setFocusProxy(self.views)
