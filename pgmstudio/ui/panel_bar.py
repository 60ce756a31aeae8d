"""The row of tabs at the foot of the window, which open and close the panels."""

from collections.abc import Collection, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget


class PanelBar(QToolBar):
    """A tab for each panel, at the end of the row where the panel begins."""

    #: The tab of this title was clicked.
    clicked = Signal(str)

    def __init__(self, left: Sequence[str], middle: Sequence[str], right: Sequence[str]) -> None:
        super().__init__("Panels", movable=False)
        self.setObjectName("Panels")
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        self.tabs: dict[str, QAction] = {}
        self._add_tabs(left)
        self._rule = self.addSeparator()
        self._add_tabs(middle)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(gap)
        self._add_tabs(right)

    def _add_tabs(self, titles: Sequence[str]) -> None:
        for title in titles:
            tab = self.addAction(title, partial(self.clicked.emit, title))
            tab.setCheckable(True)
            tab.setToolTip(f"Open or close the {title} panel")
            self.tabs[title] = tab

    def show_tabs(self, offered: Collection[str], shown: Collection[str]) -> None:
        """Offer these panels, and mark those that are open."""
        for title, tab in self.tabs.items():
            tab.setVisible(title in offered)
            tab.setChecked(title in shown)
        self._rule.setVisible(len(offered) > 1)
        self.setVisible(bool(offered))

    def count(self, title: str, count: int) -> None:
        """Say on a tab how many things its panel lists."""
        self.tabs[title].setText(f"{title} ({count:,})" if count else title)
