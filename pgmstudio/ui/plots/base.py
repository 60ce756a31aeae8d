"""A plot in the theme's colours."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from pgmstudio.ui import theme
from pgmstudio.ui.widgets import column

#: After the accent colour: Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#999999", "#b8a900")
#: Names along an axis are cut to this many characters.
MAX_TICK_LENGTH = 18


class Plot(QWidget):
    """Subclasses add their items in :meth:`draw`, which runs again when the theme changes."""

    def __init__(self) -> None:
        super().__init__()
        pg.setConfigOptions(antialias=True)
        self.view = pg.PlotWidget(enableMenu=False)
        self.view.hideButtons()
        self.view.setMouseEnabled(False, False)
        # Only once: on an axis that has a title, this call itself rescales small numbers.
        for side in ("bottom", "left"):
            self.view.getAxis(side).enableAutoSIPrefix(False)
        self.view.getPlotItem().layout.setContentsMargins(4, 8, 12, 10)
        self.setLayout(column(self.view))
        self._theme = theme.current()

    def draw(self) -> None:
        """Draw everything afresh, beginning with :meth:`start`."""
        raise NotImplementedError

    def start(self, x_title: str, y_title: str) -> None:
        """Clear the plot, and give its background and axes the theme's colours and these titles."""
        self._theme = theme.current()
        self.view.clear()
        self.view.setBackground(self._theme.surface)
        for side, title in (("bottom", x_title), ("left", y_title)):
            axis = self.view.getAxis(side)
            axis.setPen(self._theme.outline)
            axis.setTextPen(self._theme.muted)
            # pyqtgraph reads titles as markup.
            axis.setLabel(html.escape(title), color=self._theme.text.name())

    def changeEvent(self, event: QEvent) -> None:
        # Qt sends this event during construction too, before there is a theme to compare.
        if getattr(self, "_theme", theme.current()) is not theme.current():
            self.draw()
