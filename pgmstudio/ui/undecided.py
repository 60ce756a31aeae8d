"""Settling undecided arcs: the bar that names those in an intervention's way, and the dialog."""

from PySide6.QtWidgets import QComboBox, QFrame, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.edits.directions import accept_arcs, settle_arcs
from pgmstudio.engine.model.undecided import Arc, name_arcs
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.widgets import STRETCH, button, column, label, row, scrolling

_ROWS_WITHOUT_SCROLLING = 8
_UNDECIDED, _AS_DRAWN = range(2)
_ANCESTRAL = (
    "the links were learned by FCI, and may hide common causes. Estimate the effect from a table "
    "with Analyse › Causes, or accept the graph, which takes each link with a circle for an arc."
)


class UndecidedBar(QFrame):
    """Shows while an intervention leaves variables without an answer, and offers both ways on."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.message = label(role="warning", wrap=True)
        self.settle = button("Settle…", lambda: SettleDialog(self, document).run())
        self.accept = button("Accept as drawn", self._accept)
        layout = row(self.message, self.settle, self.accept, margin=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        document.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Name the arcs or the hidden causes, or hide if no answer depends on any."""
        request = self._document.request
        if request.is_only_graph or not request.doubts.variables:
            self.hide()
            return
        doubts = request.doubts
        arcs = doubts.arcs()
        is_ancestral = bool(request.model.causality.marks)
        if arcs:
            reason = f"the effect of the intervention depends on {name_arcs(arcs, 5)}."
        else:
            reason = _ANCESTRAL if is_ancestral else doubts.reason
        self.message.setText(f"No answer for {listing(doubts.variables, 5)}: {reason}")
        self.settle.setVisible(bool(arcs))
        self.accept.setVisible(bool(arcs) or is_ancestral)
        self.show()

    def _accept(self) -> None:
        if arcs := self._document.request.doubts.arcs():
            self._document.edit("Accept arcs as drawn", settle_arcs, arcs)
        else:
            self._document.edit("Accept arcs as drawn", accept_arcs)


class SettleDialog(Dialog):
    """Asks which way the arcs point that hold an answer up, or else all the undecided ones."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, "Settle undecided arcs", "Settle")
        self._document = document
        arcs = document.request.doubts.arcs() or document.model.diagram.undecided
        self.choices = {arc: _direction_choice(*arc) for arc in arcs}
        self.extras = [button("All as drawn", self._choose_drawn)]
        hint = (
            "The data cannot tell cause from effect here. Choose the directions that you know. "
            "Those that follow are settled too, and no answer without an intervention changes."
        )
        choices = column(*self.choices.values(), STRETCH)
        is_long = len(arcs) > _ROWS_WITHOUT_SCROLLING
        self.set_body(label(hint, wrap=True), scrolling(choices) if is_long else choices)

    def _choose_drawn(self) -> None:
        for choice in self.choices.values():
            choice.setCurrentIndex(_AS_DRAWN)

    def commit(self) -> None:
        stated: list[Arc] = []
        for arc, choice in self.choices.items():
            if choice.currentIndex() != _UNDECIDED:
                stated.append(arc if choice.currentIndex() == _AS_DRAWN else arc[::-1])
        self._document.apply("Settle arcs", settle_arcs(self._document.model, stated))


def _direction_choice(parent: str, child: str) -> QComboBox:
    choice = QComboBox()
    choice.setAccessibleName(f"Direction between {parent} and {child}")
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.addItems(
        [f"{parent} – {child}: undecided", f"{parent} → {child} (as drawn)", f"{child} → {parent}"]
    )
    return choice
