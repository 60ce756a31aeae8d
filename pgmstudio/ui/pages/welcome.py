"""What an empty window offers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLayout

from pgmstudio.engine.core.bundled import SAMPLES
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.widgets import (
    STRETCH,
    Banner,
    button,
    column,
    holder,
    label,
    row,
    scrolling,
    tooltip,
)

SAMPLE_TITLES = {
    "burglary.json": "Burglary: explaining away",
    "sprinkler.json": "Sprinkler: seeing and doing",
    "student.json": "Student: intelligence, grade and score",
    "asia.json": "Asia: a chest clinic",
    "alarm.json": "ALARM: patient monitoring",
    "printer.json": "Printer: step-by-step troubleshooting",
    "symptoms.json": "Symptom checker: what to ask next",
    "oil.json": "Oil wildcatter: decisions and utilities",
    "crop.json": "Crop: continuous variables",
    "four_cycle.json": "Four friends: a Markov network",
    "neighbours.json": "Neighbouring fields: a chain graph",
    "segmentation.json": "Segmentation: regions in a noisy picture",
    "weather.json": "Weather: a hidden Markov model",
    "machine.json": "Machine: a dynamic network",
    "tracking.json": "Tracking: a Kalman filter",
    "boat.csv": "Boat: noisy positions to track",
    "recording.csv": "Recording: signals to turn into a network",
    "electrodes.csv": "Electrodes: their places and regions",
    "family.json": "Family: blood types, a relational model",
    "school": "School: linked tables to learn from",
    "asia_patients.csv": "Asia patients: a table to learn from",
    "messages.csv": "Messages: text to classify",
    "customers.csv": "Customers: a table to cluster",
    "viewers.csv": "Viewers: who watches what, to recommend",
    "shows.csv": "Shows: the features of what they watch",
}
_MOST_RECENT = 6


class WelcomePage(Page):
    def __init__(self, run: Callable[[str], None], open_file: Callable[[Path], None]) -> None:
        super().__init__()
        self._open = open_file
        self.banner = Banner()
        self.cards = {}
        for command, symbol, text in (
            ("new", "vector-polyline-plus", "New network\nDraw nodes and arcs"),
            ("open", "folder-open-outline", "Open\nA saved model"),
            ("open_table", "table-arrow-right", "Learn from CSV\nFind a network in data"),
        ):
            card = button("  " + text.replace("\n", "\n  "), partial(run, command), "card", symbol)
            card.setIconSize(QSize(30, 30))
            self.cards[command] = card
        self.samples = {
            name: button(
                title,
                partial(open_file, SAMPLES / name),
                "link",
                "graph-outline" if name.endswith(".json") else "table",
            )
            for name, title in SAMPLE_TITLES.items()
        }
        self._recent = column(gap=0)
        links, middle = list(self.samples.values()), (len(self.samples) + 1) // 2
        halves = (column(*part, STRETCH, gap=0) for part in (links[:middle], links[middle:]))
        lists = row(
            _section("Samples", row(*halves)),
            _section("Recent files", self._recent),
            gap=24,
        )
        lists.setStretch(0, 3)
        lists.setStretch(1, 1)
        heading = column(
            label("PGM Studio", "title"),
            label("Draw, query and learn probabilistic graphical models.", "muted"),
        )
        body = holder(
            column(heading, row(*self.cards.values(), gap=12), lists, self.banner, gap=16)
        )
        body.setFixedWidth(900)
        layout = column(STRETCH, row(STRETCH, body, STRETCH), STRETCH)
        layout.setStretch(2, 2)
        self.setLayout(column(scrolling(layout)))

    def show_recent(self, paths: Sequence[Path]) -> None:
        while (item := self._recent.takeAt(0)) and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()
        for path in paths[:_MOST_RECENT]:
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 180)
            link = button(name, partial(self._open, path), "link", "history")
            link.setToolTip(tooltip(str(path)))
            self._recent.addWidget(link)
        if not paths:
            self._recent.addWidget(label("None yet.", "muted"))


def _section(title: str, body: QLayout) -> QLayout:
    return column(label(title, "heading"), body, STRETCH, gap=8)
