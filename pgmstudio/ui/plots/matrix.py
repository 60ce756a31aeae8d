"""Signed numbers as colours, with a scale beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QResizeEvent

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.ui import theme
from pgmstudio.ui.plots.base import PALETTE, Plot


class MatrixPlot(Plot):
    """Positive is the accent colour and negative is vermilion. A blank is grey."""

    cell_clicked = Signal(int, int)

    def __init__(self, x_title: str, y_title: str) -> None:
        super().__init__()
        self.titles = x_title, y_title
        self.values: Floats = np.zeros((1, 1))
        self._names: tuple[Sequence[str], Sequence[str]] = ((), ())
        self._largest = 1.0
        self._breaks: tuple[Sequence[int], Sequence[int]] = ((), ())
        self.view.invertY(True)
        self._scale = pg.ColorBarItem(interactive=False, width=12, colorMapMenu=False)
        self.view.getPlotItem().layout.addItem(self._scale, 2, 5)
        self.view.scene().sigMouseClicked.connect(self._clicked)

    def show_values(
        self,
        values: Floats,
        names: tuple[Sequence[str], Sequence[str]],
        largest: float,
        breaks: tuple[Sequence[int], Sequence[int]] = ((), ()),
    ) -> None:
        """``names`` and ``breaks``, where lines part the blocks, are for the rows, then columns."""
        self.values, self._names, self._largest, self._breaks = (
            values,
            names,
            largest or 1.0,
            breaks,
        )
        self.draw()

    def draw(self) -> None:
        self.start(*self.titles)
        colours, signed = theme.current(), bool((self.values < 0).any())
        hues = [PALETTE[3], colours.surface, colours.accent][not signed :]
        shades = pg.ColorMap(np.linspace(0, 1, len(hues)), hues)
        levels = -self._largest * signed, self._largest
        area = QRectF(-0.5, -0.5, *self.values.shape[::-1])
        blanks = self.view.getViewBox()
        blanks.setBackgroundColor(colours.border)
        image = pg.ImageItem(self.values.T, levels=levels, lut=shades.getLookupTable(nPts=255))
        image.setRect(area)
        self.view.addItem(image)
        self._scale.setColorMap(shades)
        self._scale.setLevels(levels)
        self._scale.axis.setTextPen(colours.muted)
        for angle, places in zip((0, 90), self._breaks, strict=True):
            for place in places:
                self.view.addItem(pg.InfiniteLine(place - 0.5, angle, pg.mkPen(colours.text)))
        self._label_axes()
        self.view.setRange(area, padding=0)

    def _label_axes(self) -> None:
        for side, names in zip(("left", "bottom"), self._names, strict=True):
            short = [name[:18] for name in names]
            widest = max(map(self.fontMetrics().horizontalAdvance, short[:300]), default=1) + 14
            room = (self.height() - 60) // 16 if side == "left" else (self.width() - 220) // widest
            marks = [(at, name) for at, name in enumerate(short) if name]
            self.view.getAxis(side).setTicks([marks[:: 1 + (len(marks) - 1) // max(room, 1) or 1]])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label_axes()

    def _clicked(self, event: Any) -> None:
        point = self.view.getViewBox().mapSceneToView(event.scenePos())
        row, column = round(point.y()), round(point.x())
        if 0 <= row < self.values.shape[0] and 0 <= column < self.values.shape[1]:
            self.cell_clicked.emit(row, column)
