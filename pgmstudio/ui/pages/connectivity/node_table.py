"""The table of an inferred network's nodes, which a click on a column's title sorts."""

from dataclasses import replace
from operator import itemgetter

from PySide6.QtWidgets import QWidget

from pgmstudio.engine.connectivity.model import Connectivity, ShownGraph
from pgmstudio.methods.connectivity_report import node_block, node_text
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.widgets import column, label


class NodeTable(QWidget):
    """Each node's degree, strength, inflow and outflow, under a line on what they count."""

    def __init__(self) -> None:
        super().__init__()
        self._cells = BlockCells(TableBlock("", (), ()))
        self.about = label(role="muted", wrap=True)
        self.table = ReadOnlyTable(self._cells)
        self.setLayout(column(column(self.about, margin=8), self.table, gap=0))

    @property
    def block(self) -> TableBlock:
        """The rows in the order on view."""
        block = self._cells.block
        order = map(self._cells.source_row, range(len(block.rows)))
        return replace(block, rows=[block.rows[row] for row in order])

    def show_nodes(self, model: Connectivity, graph: ShownGraph) -> None:
        """Show the nodes of this graph, the strongest first unless the user has sorted them."""
        self.about.setText(node_text(graph))
        block = node_block(model, graph)
        rows = sorted(block.rows, key=itemgetter(block.header.index("Strength")), reverse=True)
        self._cells = BlockCells(replace(block, rows=rows))
        self.table.show_cells(self._cells)
