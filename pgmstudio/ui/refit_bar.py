"""The bar that offers to refit a learned network once its arcs have been edited."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from pgmstudio.controller.document import Document
from pgmstudio.ui.widgets import ElidedLabel, button, row


class RefitBar(QFrame):
    """Shows while the arcs differ from those that were learned."""

    #: The user wants the method of this command run on the table that the network came from.
    requested = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        message = ElidedLabel()
        message.setText("The arcs have changed since the tables were learned.")
        self.refit = button("Refit", lambda: self.requested.emit("refit"))
        self.suggest = button("Ask the data", lambda: self.requested.emit("suggest-arcs"), "link")
        layout = row(message, self.suggest, self.refit, margin=4)
        layout.setContentsMargins(10, 4, 4, 4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        document.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Show or hide the bar."""
        model = self._document.model
        learned = model.origin.arcs if model.origin else None
        can_refit = model.kind == "bayesian-network" and not model.is_bare
        self.setVisible(can_refit and learned is not None and set(learned) != set(model.arcs))
