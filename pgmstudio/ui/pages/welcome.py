"""What an empty window offers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QGridLayout, QPushButton

from pgmstudio.controller.samples import GOALS, SAMPLE_TITLES
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.core.resources import SAMPLES
from pgmstudio.ui.pages.base import Page, RunCommand
from pgmstudio.ui.widgets import (
    STRETCH,
    Banner,
    button,
    column,
    delete_widgets,
    holder,
    label,
    row,
    scrolling,
    tooltip,
)

_MOST_RECENT = 5
#: The command, the icon and the text of each button at the top.
_CARDS = (
    ("new", "vector-polyline-plus", "New network"),
    ("open", "folder-open-outline", "Open…"),
    ("open_table", "table-arrow-right", "Learn from CSV…"),
)


class WelcomePage(Page):
    """Ways to begin: a new or saved file, a goal to try on a sample, or a recent file."""

    def __init__(self, run: RunCommand, workspace: Workspace) -> None:
        super().__init__()
        self._open = workspace.open
        self.banner = Banner()
        self.cards = {
            command: button(text, partial(run, command), symbol=symbol)
            for command, symbol, text in _CARDS
        }
        self.samples = {
            name: self._link(title.partition(":")[0], title, SAMPLES / name)
            for name, title in SAMPLE_TITLES.items()
        }
        self.goals: dict[str, QPushButton] = {}
        self._recent = row()
        heading = column(
            label("PGM Studio", "title"),
            label("Draw, query and learn probabilistic graphical models.", "muted"),
            gap=2,
        )
        top = row(heading, STRETCH, *self.cards.values(), gap=8)
        recent = row(label("Recent files", "heading"), self._recent, STRETCH, gap=12)
        body = holder(column(top, self.banner, self._goal_grid(workspace), recent, gap=14))
        body.setMaximumWidth(940)
        centred = row(STRETCH, body, STRETCH, margin=12)
        centred.setStretch(1, 100)
        self.setLayout(column(scrolling(column(STRETCH, centred, STRETCH))))

    def _goal_grid(self, workspace: Workspace) -> QGridLayout:
        """Lay out a card for each goal, with links to its samples beside it."""
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.addWidget(label("What would you like to do?", "heading"), 0, 0)
        grid.addWidget(label("Or open a sample", "heading"), 0, 1)
        for line, goal in enumerate(GOALS, 1):
            text = f"  {goal.title}\n  {goal.hint}"
            card = button(text, partial(workspace.pursue, goal), "card", goal.symbol)
            card.setIconSize(QSize(26, 26))
            self.goals[goal.title] = card
            links = [self.samples[name] for name in goal.samples]
            grid.addWidget(card, line, 0)
            grid.addLayout(row(*links, STRETCH), line, 1)
        grid.setColumnStretch(1, 1)
        return grid

    def _link(self, text: str, tip: str, path: Path) -> QPushButton:
        link = button(text, partial(self._open, path), "link")
        link.setToolTip(tooltip(tip))
        return link

    def show_recent(self, paths: Sequence[Path]) -> None:
        """Replace the links to recent files."""
        delete_widgets(self._recent)
        for path in paths[:_MOST_RECENT]:
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 140)
            self._recent.addWidget(self._link(name, str(path), path))
        if not paths:
            self._recent.addWidget(label("None yet.", "muted"))
