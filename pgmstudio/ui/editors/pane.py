"""The editors of CPDs that generate their table, and the sheet that shows such a table."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import CPD, DiscreteCPD, Utility
from pgmstudio.engine.model.network import Network
from pgmstudio.ui.editors.sheets import TableSheet

#: A generated table with more entries than this is not shown.
_MOST_ENTRIES = 2**21


class Pane(QWidget):
    """Stands beside the grid and edits a CPD, whose table the grid then only shows.

    The actions that are added to it appear in the panel's toolbar while it is on show.
    """

    cpd_type: ClassVar[type[CPD]]
    #: A line for the foot of the panel, and its role in the style sheet.
    said = Signal(str, str)
    #: A model that is not applied yet, whose table for the node the grid is to show.
    previewed = Signal(object)
    #: Whether it claims the node has changed, though the model has not.
    claim_changed = Signal()
    #: Escape was pressed.
    left = Signal()

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__()
        self.jobs = jobs

    def claims(self, document: Document, name: str) -> bool:
        """Return whether this pane is the editor for a node."""
        return isinstance(document.model.nodes[name].cpd, self.cpd_type)

    def show_node(self, document: Document, name: str) -> None:
        """Show a node that it claims. This is called again whenever the model's tables change."""
        raise NotImplementedError

    def put_away(self) -> None:
        """Let go of the node, because the panel shows something else."""

    def finish_typing(self) -> None:
        """Apply what has been entered but not yet applied."""


class GeneratedSheet(TableSheet):
    """The table that a CPD generates, which cannot be typed in. Without a table it has no rows."""

    read_only = True
    sums_to_one = False

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        if self.node.kind == "utility":
            self.states = ("utility",)
            self.heading = f"U({self._listed(self.node.parents)})"
            self.shaded = False

    def _values(self) -> Floats:
        cpd = self.node.cpd
        if isinstance(cpd, Utility):
            return cpd.utilities.reshape(-1, 1)
        if isinstance(cpd, DiscreteCPD) and np.prod(cpd.shape, dtype=float) <= _MOST_ENTRIES:
            return super()._values()
        return np.zeros((0, len(self.states)))

    @cached_property
    def faulty(self) -> Flags:
        return np.asarray(np.isnan(self.values).any(axis=1))

    def cpd(self, values: Floats) -> CPD:
        raise StudioError("These numbers are generated. To type in them, change the type to Table.")
