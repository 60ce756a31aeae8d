"""The two worlds beside each other, which are worked out again after each change."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from pgmstudio.controller.latest_request import LatestRequest
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.layout.overlaps import with_room
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Do
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.counterfactuals import split_findings
from pgmstudio.ui.canvas.scene import Scene
from pgmstudio.ui.widgets import column, label, row, set_role
from pgmstudio.ui.worlds.side import Side
from pgmstudio.ui.worlds.statuses import Worlds, both_worlds

#: The message keeps room for so many lines, so that the networks do not jump when it changes.
_MESSAGE_LINES = 2


class WorldsPanel(QWidget):
    """Starts from a model's findings as what happened, and its interventions as the supposition."""

    def __init__(self, model: Network, workspace: Workspace) -> None:
        super().__init__()
        self._model = model
        self._is_framed = False
        # The roles and the notes belong to other questions.
        causality = replace(model.causality, roles={})
        shown = replace(model, causality=causality, diagram=replace(model.diagram, notes=()))
        # Groups cannot be unfolded here, and any node may be the one that changes.
        scene = Scene(with_room(shown, edits.set_folded(shown, shown.diagram.groups, False)))
        facts, do = split_findings(model.evidence)
        self.actual = Side(scene, facts, is_imagined=False)
        self.imagined = Side(scene, {name: Do(do[name]) for name in do}, is_imagined=True)
        self.message = label(wrap=True)
        self.message.setMinimumHeight(_MESSAGE_LINES * self.fontMetrics().lineSpacing() + 4)
        self.asker = LatestRequest(self, workspace.jobs, self._show)
        sides = row(self.actual, self.imagined, gap=8)
        for position, (side, other) in enumerate(
            [(self.actual, self.imagined), (self.imagined, self.actual)]
        ):
            sides.setStretch(position, 1)
            side.view.moved.connect(partial(other.view.follow, side.view))
            side.changed.connect(self._ask)
            side.refused.connect(self._say)
        layout = column(sides, row(self.message, margin=8), gap=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.imagined.variable)
        self._ask()

    def _ask(self) -> None:
        self.actual.show_waiting()
        self.imagined.show_waiting()
        self._say("Updating…", "muted")
        question = dict(self.actual.findings), dict(self.imagined.findings)
        self.asker.ask(partial(both_worlds, self._model, *question))

    def _show(self, worlds: Worlds) -> None:
        # Only the first changes are framed, so that the view then stays where the user puts it.
        if not self._is_framed and not worlds.stressed.isdisjoint(self.imagined.view.scene.index):
            self._is_framed = True
            self.imagined.view.frame([*worlds.stressed, *self.imagined.findings])
        self.actual.view.show_status(worlds.actual)
        self.imagined.view.show_status(worlds.imagined, worlds.stressed)
        self._say(worlds.message, worlds.role)

    def _say(self, text: str, role: str = "error") -> None:
        self.message.setText(text)
        set_role(self.message, role)
