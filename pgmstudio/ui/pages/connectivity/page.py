"""The tab of an inferred network: graph, matrix, lists and traces, beside its settings."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from PySide6.QtCore import QModelIndex, QPointF
from PySide6.QtGui import QFontMetricsF, QPainter
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter, QTabWidget

from pgmstudio.controller.editable import StandaloneDocument
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.connectivity.model import Connectivity, ShownGraph, View
from pgmstudio.engine.connectivity.options import READING
from pgmstudio.engine.connectivity.views import as_weighted_graph, drawing_caption, drawn_graph
from pgmstudio.engine.core.arrays import Ints
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.methods.connectivity import NetworkOptions, infer_again
from pgmstudio.methods.connectivity_report import edge_block, view_text
from pgmstudio.methods.results import Curve, CurveBlock, TableBlock
from pgmstudio.methods.summaries import model_size
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.drawing_painter import DrawingPainter
from pgmstudio.ui.canvas.drawing_scene import DrawingScene
from pgmstudio.ui.canvas.export import CAPTION_WIDTH, MARGINS, export_drawing
from pgmstudio.ui.canvas.text import font
from pgmstudio.ui.forms import OptionsForm
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.pages.connectivity.controls import ViewControls
from pgmstudio.ui.pages.connectivity.edge_panels import ConditionPanel, EdgePanel
from pgmstudio.ui.pages.connectivity.node_table import NodeTable
from pgmstudio.ui.plots.curves import CurvePlot
from pgmstudio.ui.plots.matrix import MatrixPlot
from pgmstudio.ui.plots.traces import Traces
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.results.weighted_graph import (
    WeightedGraphView,
    legend_width,
    paint_dots,
    paint_legend,
)
from pgmstudio.ui.widgets import STRETCH, Banner, button, column, holder, label, row, scrolling

#: The options that say how the table was read, which inferring again cannot change.
_FIXED_OPTIONS = (*READING, "group_by")
#: The commands of each menu, with their texts.
_NODE_COMMANDS = {"channel_places": "Place from a file…", "channel_groups": "Group from a file…"}
_EXPORT_COMMANDS = {
    "export": "Edge list or GraphML…",
    "export_nodes": "Table of nodes…",
    "export_picture": "Picture…",
}
_CAPTION_HEIGHT = 30


class ConnectivityPage(Page):
    """Shows a network of channels. ``run`` runs a command of the window, given its name."""

    symbol = "pulse"

    def __init__(
        self, document: StandaloneDocument, workspace: Workspace, run: Callable[[str], None]
    ) -> None:
        super().__init__()
        assert isinstance(document.model, Connectivity)
        self.item = self.document = document
        self._workspace = workspace
        self.model = document.model
        self.graph = self.model.shown_graph()
        self.drawn = drawn_graph(self.model, self.graph)
        #: The channels whose curves are on view.
        self.picked: tuple[str, ...] = ()
        #: The channel in each row of the matrix.
        self._order: Ints = np.arange(0)
        self.banner = Banner()
        self.about = label(wrap=True)
        self.graph_view = WeightedGraphView(as_weighted_graph(self.model, self.drawn))
        self.matrix = MatrixPlot("", "")
        self.list = ReadOnlyTable(BlockCells(TableBlock("", (), ())))
        self.nodes = NodeTable()
        self.traces = Traces(self.model.recording)
        self.choice = CurvePlot(CurveBlock("", "", "", ()))
        self.views = QTabWidget()
        self.side = QTabWidget()
        self.controls = ViewControls()
        self.edge = EdgePanel(workspace.jobs)
        self.condition = ConditionPanel(workspace.jobs)
        self.form = OptionsForm(NetworkOptions(), without=_FIXED_OPTIONS, resizes=False)
        self.infer = button("Infer again", self._infer, "primary")
        self._arrange(run)
        self._connect()
        self._show(self.model, afresh=True)

    def _arrange(self, run: Callable[[str], None]) -> None:
        self.views.addTab(self.graph_view, "Graph")
        self.views.addTab(self.matrix, "Matrix")
        self.views.addTab(self.list, "Edges")
        self.views.addTab(self.nodes, "Node table")
        self.views.addTab(self.traces, "Traces")
        self.views.addTab(self.choice, "Choice")
        settings = column(self.form, row(STRETCH, self.infer), STRETCH, margin=10)
        self.side.addTab(self.edge, "Edge")
        self.side.addTab(scrolling(settings), "Settings")
        self.side.addTab(self.condition, "Condition")
        nodes = _menu_button("Nodes", _NODE_COMMANDS, run)
        export = _menu_button("Export", _EXPORT_COMMANDS, run)
        top = row(self.about, nodes, export)
        top.setStretch(0, 1)
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(holder(column(self.views, self.controls, gap=0)))
        splitter.addWidget(self.side)
        splitter.setSizes([940, 420])
        layout = column(column(top, self.banner, margin=8), splitter, gap=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _connect(self) -> None:
        self.graph_view.link_clicked.connect(self._link_clicked)
        self.list.clicked.connect(self._row_chosen)
        self.list.activated.connect(self._row_chosen)
        self.matrix.cell_clicked.connect(self._cell_clicked)
        self.views.currentChanged.connect(self._draw)
        self.controls.previewed.connect(lambda view: self._show(replace(self.model, view=view)))
        self.controls.chosen.connect(self._choose)
        self.document.changed.connect(self._changed)

    def size_text(self) -> str:
        """Return the kind and the size of the model."""
        return f"Network of channels: {model_size(self.model)}"

    def _changed(self) -> None:
        model = self.document.model
        assert isinstance(model, Connectivity)
        is_new = model.frames is not self.model.frames or model.notes != self.model.notes
        self._show(model, afresh=is_new)

    def _choose(self, view: View) -> None:
        self.document.apply("Change the view", replace(self.model, view=view), merges=True)
        self._changed()

    def _show(self, model: Connectivity, afresh: bool = False) -> None:
        """Show a model. ``afresh`` says that more than its view may have changed."""
        is_other_frame = afresh or model.view.frame != self.model.view.frame
        self.model = model
        self.graph = model.shown_graph()
        self.about.setText(view_text(model, self.graph))
        self.controls.show_view(model, self.graph)
        if afresh:
            if not set(self.picked) <= set(model.names):
                self.picked = ()
            self.form.show_values(NetworkOptions.checked(**model.options))
            self.say(" ".join(model.notes), "warning")
            self.views.setTabVisible(self.views.indexOf(self.choice), bool(model.choice_titles))
            self.side.setTabVisible(self.side.indexOf(self.condition), model.method == "glasso")
        if is_other_frame:
            self.edge.follow(model, self.picked)
            if model.method == "glasso":
                self.condition.follow(model)
        self._draw()

    def _draw(self) -> None:
        """Update only the view in front."""
        front = self.views.currentWidget()
        if front is self.graph_view:
            self.drawn = drawn_graph(self.model, self.graph, self._picked_edge(self.graph))
            graph = as_weighted_graph(self.model, self.drawn)
            self.graph_view.show_graph(graph, self._picked_edge(self.drawn))
        elif front is self.matrix:
            self._draw_matrix()
        elif front is self.list:
            self.list.show_cells(BlockCells(edge_block(self.model, self.graph)))
        elif front is self.nodes:
            self.nodes.show_nodes(self.model, self.graph)
        elif front is self.traces:
            self.traces.show_recording(self.model.recording, self._window(), self.picked)
        elif self.model.choice_titles:
            self._draw_choice()

    def _draw_matrix(self) -> None:
        graph = self.graph
        codes = np.zeros(len(graph.names), np.int64)
        if self.model.groups and not self.model.view.merged:
            _, codes = self.model.group_codes()
        self._order = order = np.argsort(codes, kind="stable")
        names = [graph.names[i] for i in order]
        breaks = (np.flatnonzero(np.diff(codes[order])) + 1).tolist()
        values = graph.frame.matrix(len(names), graph.directed)[np.ix_(order, order)]
        self.matrix.titles = ("To", "From") if graph.directed else ("", "")
        self.matrix.show_values(values, (names, names), graph.heaviest, (breaks, breaks))

    def _draw_choice(self) -> None:
        x_title, y_title = self.model.choice_titles
        curve = Curve("", self.model.choice[:, 0], self.model.choice[:, 1], points=True)
        self.choice.block = CurveBlock("", x_title, y_title, [curve])
        self.choice.draw()

    def _window(self) -> tuple[float, float] | None:
        """Return the times between which the frame on view was estimated, if it has a window."""
        frame = self.model.frame
        half = frame.settings.get("length", 0) / self.model.recording.rate / 2
        if not half or self.model.view.average:
            return None
        return frame.at - half, frame.at + half

    def _picked_edge(self, graph: ShownGraph) -> int | None:
        """Return the position of the edge between the picked channels, if the graph has it."""
        if not self.picked or self.model.view.merged:
            return None
        source, target = map(self.model.index, self.picked)
        matches = graph.frame.joins(source, target, graph.directed)
        return int(matches.argmax()) if matches.any() else None

    def _link_clicked(self, edge: int) -> None:
        self.pick(self.drawn.frame.sources[edge], self.drawn.frame.targets[edge])

    def _row_chosen(self, index: QModelIndex) -> None:
        edge = cast(BlockCells, self.list.cells).source_row(index.row())
        self.pick(self.graph.frame.sources[edge], self.graph.frame.targets[edge])

    def _cell_clicked(self, source_row: int, target_column: int) -> None:
        self.pick(self._order[source_row], self._order[target_column])

    def pick(self, source: int, target: int) -> None:
        """Show the curves of two channels, given their positions. Groups have no curves."""
        if source != target and not self.model.view.merged:
            self.picked = self.model.names[source], self.model.names[target]
            self.edge.follow(self.model, self.picked)
            self.side.setCurrentWidget(self.edge)
            if self.views.currentWidget() is self.graph_view:
                self._draw()

    def _infer(self) -> None:
        try:
            options = self.form.values()
        except StudioError as error:
            self.say(str(error), "error")
            return
        self._workspace.revise(
            self.document,
            "Infer again",
            lambda model, monitor: infer_again(model, options, monitor),
        )

    def export_picture(self, path: Path) -> None:
        """Write the graph as a picture, with its caption above and its legend to the left."""
        drawn = drawn_graph(self.model, self.graph)
        scene = DrawingScene(as_weighted_graph(self.model, drawn).drawing)
        text = drawing_caption(self.model, self.graph)
        colours = theme.load("light")
        area = scene.bounds.marginsAdded(MARGINS)
        area.adjust(-legend_width(scene.drawing), -_CAPTION_HEIGHT, 0, 0)
        text_width = QFontMetricsF(font(12)).horizontalAdvance(text) + 20
        area.setWidth(max(area.width(), CAPTION_WIDTH, text_width))

        def draw(painter: QPainter) -> None:
            painter.setPen(colours.text)
            painter.setFont(font(12))
            painter.drawText(QPointF(10, 18), text)
            paint_legend(painter, scene.drawing, colours.text, QPointF(0, 22))
            painter.translate(-area.topLeft())
            shapes = DrawingPainter(painter, colours, area, zoom=1.0)
            shapes.paint_links(scene)
            paint_dots(shapes, scene)

        export_drawing(area.size(), draw, path)


def _menu_button(text: str, commands: Mapping[str, str], run: Callable[[str], None]) -> QPushButton:
    opener = button(text, lambda: None)
    menu = QMenu(opener)
    for command, title in commands.items():
        menu.addAction(title, partial(run, command))
    opener.setMenu(menu)
    return opener
