"""The strip above the canvas that says what is in focus, and how to leave."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from pgmstudio.engine.core.formatting import listing
from pgmstudio.ui.canvas.focus import FOCUSES
from pgmstudio.ui.canvas.surface import Surface
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.widgets import ElidedLabel, SteadyChoice, button, label, row

_MOST_NAMES = 3


class FocusBar(QFrame):
    """It is shown only while its canvas has a focus."""

    def __init__(self, canvas: Surface) -> None:
        super().__init__()
        self._canvas = canvas
        self.relation = SteadyChoice()
        self.relation.setAccessibleName("Relatives in focus")
        self.relation.addItems(list(FOCUSES.values()))
        self.relation.activated.connect(self._choose)
        self.text = ElidedLabel()
        self.leave = button("Show all (Esc)", canvas.leave_focus)
        for widget in (self.relation, self.leave):
            # The keys stay with the canvas, whose menu has the same commands.
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = row(label("Focus on the", "heading"), self.relation, self.text, self.leave)
        layout.setContentsMargins(10, 3, 6, 3)
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        canvas.focus_changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        focus = self._canvas.focus
        if focus:
            model = self._canvas.document.model
            names = listing(labels_of(model).of(focus.names), _MOST_NAMES)
            count = f"{len(self._canvas.scene.names):,} of {len(model.nodes):,}"
            self.text.setText(f"of {names}. Variables shown: {count}.")
            self.relation.setCurrentText(FOCUSES[focus.relation])
        self.setVisible(focus is not None)

    def _choose(self, position: int) -> None:
        if focus := self._canvas.focus:
            self._canvas.focus_on(focus.names, list(FOCUSES)[position])
