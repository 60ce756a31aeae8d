"""The widget for each kind of result block. Plots are imported late, because that is slow."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QListWidget, QWidget

from pgmstudio.controller.latest_request import LatestRequest
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.layout.weighted_graph import WeightedGraph
from pgmstudio.methods.results import (
    ArcBlock,
    Block,
    CaseFormBlock,
    CurveBlock,
    DotBlock,
    GalleryBlock,
    GraphBlock,
    HeatBlock,
    LogoBlock,
    MatrixBlock,
    MirrorBlock,
    NoteBlock,
    TableBlock,
    TimelineBlock,
    TornadoBlock,
    TreeBlock,
    WeightedGraphBlock,
    WorldsBlock,
)
from pgmstudio.ui.results.case_form import CaseForm
from pgmstudio.ui.results.graph import GraphPanel
from pgmstudio.ui.results.logo import Logo
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.results.tornado import Tornado
from pgmstudio.ui.results.tree import TreeView
from pgmstudio.ui.results.weighted_graph import WeightedGraphView
from pgmstudio.ui.widgets import STRETCH, column, holder, label, row, scrolling


def view_of(block: Block, workspace: Workspace) -> QWidget | None:
    """Return the widget that shows a block, or ``None`` if it has none or is empty."""
    match block:
        case TableBlock():
            return ReadOnlyTable(BlockCells(block))
        case CaseFormBlock():
            return CaseForm(block, workspace)
        case TreeBlock() if block.labels:
            return TreeView(block)
        case GraphBlock():
            return GraphPanel(block, workspace.open_network)
        case LogoBlock():
            return Logo(block.shares)
        case TornadoBlock() if block.labels:
            return scrolling(column(Tornado(block)))
        case WeightedGraphBlock():
            return WeightedGraphPanel(block, workspace)
        case GalleryBlock():
            return Gallery(block, partial(view_of, workspace=workspace))
        case WorldsBlock():
            from pgmstudio.ui.worlds.panel import WorldsPanel

            return WorldsPanel(block.model, workspace)
        case CurveBlock():
            from pgmstudio.ui.plots.curves import CurvePlot

            # An exceedance curve falls to the right, and leaves the upper corner free.
            return CurvePlot(block, corner=(-10, 10)) if block.log_y else CurvePlot(block)
        case DotBlock():
            from pgmstudio.ui.plots.effects import DotPlot

            return scrolling(column(DotPlot(block)))
        case MirrorBlock():
            from pgmstudio.ui.plots.effects import MirrorPlot

            return MirrorPlot(block)
        case ArcBlock():
            from pgmstudio.ui.plots.arc import ArcPlot

            return scrolling(column(ArcPlot(block.data)))
        case TimelineBlock():
            from pgmstudio.ui.plots.timeline import Timeline

            return Timeline(block.track)
        case HeatBlock():
            from pgmstudio.ui.plots.heat import HeatPlot

            return HeatPlot(block)
        case MatrixBlock():
            from pgmstudio.ui.plots.matrix import LevelPlot

            return LevelPlot(block)
    return None


class WeightedGraphPanel(QWidget):
    """Shows a weighted graph once a worker has laid it out, which can take seconds."""

    def __init__(self, block: WeightedGraphBlock, workspace: Workspace) -> None:
        super().__init__()
        self._legend = label("Laying out…", "muted")
        self._text = block.legend
        self.view: WeightedGraphView | None = None
        self._layout = column(row(self._legend, margin=6), STRETCH, gap=0)
        self.setLayout(self._layout)
        LatestRequest(self, workspace.jobs, self._show).ask(lambda monitor: block.make(), now=True)

    def _show(self, graph: WeightedGraph | StudioError) -> None:
        if isinstance(graph, StudioError):
            self._legend.setText(str(graph))
            return
        self._legend.setText(self._text)
        self.view = WeightedGraphView(graph)
        self._layout.insertWidget(1, self.view, stretch=1000)


class Gallery(QWidget):
    """A list of entries, and beside it the views of the chosen one."""

    def __init__(self, block: GalleryBlock, make_view: Callable[[Block], QWidget | None]) -> None:
        super().__init__()
        self._block = block
        self._make_view = make_view
        self._body = QWidget()
        self.views: list[QWidget] = []
        self.list = QListWidget()
        self.list.setFixedWidth(250)
        self.list.addItems(block.entries)
        self._layout = row(self.list, self._body, gap=1)
        self.setLayout(self._layout)
        self.list.currentRowChanged.connect(self._show)
        self.list.setCurrentRow(0)

    def _show(self, entry: int) -> None:
        self.views = []
        layout = column(gap=2)
        for block in self._block.page(entry):
            if isinstance(block, NoteBlock):
                layout.addLayout(row(label(block.text, wrap=True), margin=6))
            elif view := self._make_view(block):
                self.views.append(view)
                layout.addWidget(view, 1)
        old = self._body
        self._body = holder(layout)
        self._layout.replaceWidget(old, self._body)
        old.hide()
        old.deleteLater()
