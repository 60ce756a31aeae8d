"""The dialog that starts a causal graph from the columns of a table."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from pgmstudio.controller.tables import OpenTable
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.files import plain_name
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.query_dialogs import CheckList
from pgmstudio.ui.typed_names import known_name
from pgmstudio.ui.widgets import label, searchable_choice

_HINT = (
    "Tick the columns that may cause both, and were settled before the treatment. They are drawn "
    "as common causes. Then correct the graph from what you know: a table cannot show that no "
    "cause is missing."
)


def _first_graph(treatment: str, outcome: str, causes: list[str]) -> Network:
    arcs = [(cause, effect) for cause in causes for effect in (treatment, outcome)]
    graph = edits.set_causal_role(
        BayesianNetwork([*arcs, (treatment, outcome)]), [outcome], "outcome"
    )
    return edits.set_causal_role(graph, [treatment], "treatment")


class GraphFromColumnsDialog(Dialog):
    """Asks for a treatment, an outcome and their common causes, and opens that graph."""

    def __init__(self, parent: QWidget, workspace: Workspace, opened: OpenTable) -> None:
        super().__init__(parent, f"Draw a graph for {opened.name}", "Draw")
        self._workspace = workspace
        self._name = f"{plain_name(opened.name)} causes"
        self._columns = [column.name for column in opened.table.columns]
        self.treatment = searchable_choice(["", *self._columns])
        self.outcome = searchable_choice(["", *self._columns])
        self.causes = CheckList(self._columns, ())
        form = QFormLayout()
        form.addRow("Treatment", self.treatment)
        form.addRow("Outcome", self.outcome)
        self.set_body(form, label(_HINT, wrap=True), self.causes)

    def _chosen_column(self, choice: QComboBox) -> str:
        text = choice.currentText()
        return known_name("There is no column", text, self._columns) if text else ""

    def commit(self) -> None:
        treatment = self._chosen_column(self.treatment)
        outcome = self._chosen_column(self.outcome)
        if not treatment or not outcome or treatment == outcome:
            raise StudioError("Choose one column as the treatment, and another as the outcome.")
        causes = [name for name in self.causes.ticked() if name not in (treatment, outcome)]
        self._workspace.open_network(self._name, partial(_first_graph, treatment, outcome, causes))
