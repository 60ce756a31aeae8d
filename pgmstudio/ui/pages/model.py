"""The tab of an open model."""

import math
from collections.abc import Sequence
from pathlib import Path

from pgmstudio.controller.document import Document, Selection
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import DeterministicCPD, TableCPD
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.transitions import earlier
from pgmstudio.methods.summaries import kind_title, model_size
from pgmstudio.ui import prompts
from pgmstudio.ui.canvas.export import export_picture
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.widgets import column

ENORMOUS_ROWS = 1000


class ModelPage(Page):
    symbol = "graph-outline"

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.item = self.document = document
        self.canvas = Canvas(document)
        self.canvas.arc_drawn.connect(self.add_arc)
        self.canvas.edge_drawn.connect(self.add_edge)
        self.canvas.temporal_arc_drawn.connect(self.add_temporal_arc)
        self._counted = (document.model, model_size(document.model))
        self._accepted_rows: dict[str, int] = {}
        self.banner = self.canvas.banner
        self.setLayout(column(self.canvas))
        self.setFocusProxy(self.canvas)

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        self.canvas.say(text, role, fleeting)

    def finish_typing(self) -> None:
        self.canvas.typing.finish()

    def size_text(self) -> str:
        model = self.document.model
        if not model.shares_tables(self._counted[0]):
            self._counted = (model, model_size(model))
        named = "" if type(model) is BayesianNetwork else f"{kind_title(model)}: "
        return named + self._counted[1]

    def add_arc(self, parent: str, child: str) -> None:
        parents = (*self.document.model.nodes[child].parents, parent)
        try:
            self.set_parents(f"Add {parent} → {child}", child, parents)
        except StudioError as error:
            self.canvas.show_refusal(error)

    def add_edge(self, a: str, b: str) -> None:
        """The new edge is selected, since its potential is all ones and wants filling in."""
        try:
            model = edits.add_edge(self.document.model, a, b)
        except StudioError as error:
            self.canvas.show_refusal(error)
            return
        self.document.apply(f"Add {a} – {b}", model, Selection.of_table((a, b)))

    def add_temporal_arc(self, parent: str, child: str) -> None:
        arc = (earlier(parent), child)
        if self.document.edit(f"Add {arc[0]} → {child}", edits.add_temporal_arc, parent, child):
            self.document.select(Selection(arcs=(arc,)))

    def set_parents(self, title: str, child: str, parents: Sequence[str]) -> None:
        """Asks first if the child's table would become enormous, or ten times more so."""
        model = self.document.model
        node = model.nodes[child]
        before = math.prod(node.cpd.shape[:-1])
        rows = math.prod(len(model.variable(parent).states) for parent in parents)
        typed_by_row = isinstance(node.cpd, TableCPD | DeterministicCPD) and not node.has_potential
        if typed_by_row and rows > max(ENORMOUS_ROWS, before) and not self._agreed(child, rows):
            choices = ["Add the arc", "Make it noisy-MAX"]
            choice = prompts.ask(
                self,
                f"The table of {child} would have {rows:,} rows.",
                "A noisy-OR or noisy-MAX needs only a row for each state of each parent, "
                "but may change the numbers that are there.",
                choices,
            )
            if choice is None:
                return
            if choice == choices[1]:
                model = edits.convert_cpd(model, child, "noisy-max")
            self._accepted_rows[child] = rows
        self.document.apply(title, edits.set_parents(model, child, parents))

    def _agreed(self, child: str, rows: int) -> bool:
        return rows < 10 * self._accepted_rows.get(child, 0)

    def export_picture(self, path: Path) -> None:
        export_picture(self.canvas.scene, self.canvas.status, self.canvas.ghosts, path)
