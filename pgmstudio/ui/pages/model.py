"""The tab of an open model."""

import math
from collections.abc import Sequence
from pathlib import Path

from pgmstudio.controller.document import Document, Selection
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import sorted_pair
from pgmstudio.engine.model.cpds import DeterministicCPD, TableCPD
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.transitions import previous_step_name
from pgmstudio.methods.summaries import kind_title, model_size
from pgmstudio.ui import prompts
from pgmstudio.ui.canvas.export import export_picture
from pgmstudio.ui.canvas.focus_bar import FocusBar
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.refit_bar import RefitBar
from pgmstudio.ui.selection_watch import SelectionWatch
from pgmstudio.ui.undecided import UndecidedBar
from pgmstudio.ui.widgets import column

ENORMOUS_ROWS = 1000
_GROWTH_TO_ASK_AGAIN = 10
_MAKE_NOISY = "Make it noisy-MAX"


class ModelPage(Page):
    """The canvas of a network, and the edits that follow a drag from one node to another."""

    symbol = "graph-outline"

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.item = self.document = document
        self.canvas = Canvas(document)
        self.watch = SelectionWatch(self.canvas)
        self.canvas.arc_drawn.connect(self.add_arc)
        self.canvas.edge_drawn.connect(self.add_edge)
        self.canvas.temporal_arc_drawn.connect(self.add_temporal_arc)
        self.canvas.hidden_cause_drawn.connect(self.add_hidden_cause)
        #: Counting parameters is slow, so the text is kept until the tables change.
        self._sized_model = document.model
        self._size = model_size(document.model)
        #: For each node, the enormous number of rows to which the user last agreed.
        self._accepted_rows: dict[str, int] = {}
        self.banner = self.canvas.banner
        self._last_model = document.model
        self.undecided = UndecidedBar(document)
        self.focus_bar = FocusBar(self.canvas)
        self.edited = RefitBar(document)
        parts = (self.undecided, self.focus_bar, self.canvas, self.edited, self.banner)
        self.setLayout(column(*parts, gap=0))
        self.edited.refresh()
        self.undecided.refresh()
        self.setFocusProxy(self.canvas)

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        """Show a message in the canvas's banner."""
        self.canvas.say(text, role, fleeting)

    def outdate_message(self) -> None:
        """Take a message away after an edit. A note outlasts a move or a finding."""
        model = self.document.model
        self.banner.outdate(errors_only=model.shares_tables(self._last_model))
        self._last_model = model

    def finish_typing(self) -> None:
        """Commit a name or a note that is being typed."""
        self.canvas.typing.finish()

    def size_text(self) -> str:
        """Return the size of the model, after its kind unless it is a Bayesian network."""
        model = self.document.model
        if self.document.request.is_only_graph:
            links = len(model.edges) + len(model.causality.hidden_causes)
            return f"{counted(len(model.nodes), 'variable')}, {counted(links, 'arc')}"
        if not model.shares_tables(self._sized_model):
            self._sized_model = model
            self._size = model_size(model)
        if model.kind == BayesianNetwork.kind:
            return self._size
        return f"{kind_title(model)}: {self._size}"

    def add_arc(self, parent: str, child: str) -> None:
        """Add an arc, or show why it is refused."""
        parents = (*self.document.model.nodes[child].parents, parent)
        try:
            self.set_parents(f"Add {parent} → {child}", child, parents)
        except StudioError as error:
            self.canvas.show_refusal(error)

    def add_edge(self, a: str, b: str) -> None:
        """Add an edge and select it, since its potential is all ones and wants filling in."""
        try:
            model = edits.add_edge(self.document.model, a, b)
        except StudioError as error:
            self.canvas.show_refusal(error)
            return
        self.document.apply(f"Add {a} – {b}", model, Selection.of_table((a, b)))

    def add_temporal_arc(self, parent: str, child: str) -> None:
        """Add an arc from the step before, and select it."""
        arc = (previous_step_name(parent), child)
        if self.document.edit(f"Add {arc[0]} → {child}", edits.add_temporal_arc, parent, child):
            self.document.select(Selection(arcs=(arc,)))

    def add_hidden_cause(self, a: str, b: str) -> None:
        """Add a two-headed arc, and select it."""
        if self.document.edit(f"Add {a} ↔ {b}", edits.add_hidden_cause, a, b):
            self.document.select(Selection(hidden_causes=(sorted_pair(a, b),)))

    def set_parents(self, title: str, child: str, parents: Sequence[str]) -> None:
        """Set a node's parents, asking first if its table would become enormous."""
        model = self.document.model
        rows = math.prod(len(model.variable(parent).states) for parent in parents)
        if not self.document.request.is_only_graph and self._must_ask(child, rows):
            choice = prompts.ask(
                self,
                f"The table of {child} would have {rows:,} rows.",
                "A noisy-OR or noisy-MAX needs only a row for each state of each parent, "
                "but may change the numbers that are there.",
                ["Add the arc", _MAKE_NOISY],
            )
            if choice is None:
                return
            if choice == _MAKE_NOISY:
                model = edits.convert_cpd(model, child, "noisy-max")
            self._accepted_rows[child] = rows
        self.document.apply(title, edits.set_parents(model, child, parents))

    def _must_ask(self, child: str, rows: int) -> bool:
        node = self.document.model.nodes[child]
        is_typed_by_row = (
            isinstance(node.cpd, TableCPD | DeterministicCPD) and not node.has_potential
        )
        present_rows = math.prod(node.cpd.shape[:-1])
        is_accepted = rows < _GROWTH_TO_ASK_AGAIN * self._accepted_rows.get(child, 0)
        return is_typed_by_row and rows > max(ENORMOUS_ROWS, present_rows) and not is_accepted

    def export_picture(self, path: Path) -> None:
        """Write the whole canvas as a picture."""
        canvas = self.canvas
        export_picture(canvas.scene, canvas.status, canvas.ghosts, path, self.document.spotlight)
