"""Probabilities as shades."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.methods.results import HeatBlock
from pgmstudio.ui import theme
from pgmstudio.ui.plots.base import Plot
from pgmstudio.ui.results.contrast import ink_on

_MAX_TICKS = 60
_MAX_LABEL_LENGTH = 14
#: Percentages are written in the cells only up to these sizes.
_MAX_WRITTEN_CELLS = 150
_MAX_WRITTEN_COLUMNS = 30
#: A probability below this would be written as 0%.
_SMALLEST_WRITTEN = 0.005


def heat_image(values: Floats, left: float, darkest: float) -> pg.ImageItem:
    """Return ``values``, of shape (rows, columns), as shades from 0 to ``darkest``.

    Row ``r`` and column ``c`` are centred on (``left`` + c, r).
    """
    colours = pg.ColorMap([0, 1], [theme.current().surface, theme.current().accent])
    image = pg.ImageItem(np.nan_to_num(values).T, levels=(0, darkest), lut=colours.getLookupTable())
    image.setRect(QRectF(left - 0.5, -0.5, values.shape[1], values.shape[0]))
    return image


def label_ticks(labels: Sequence[str]) -> list[list[tuple[int, str]]]:
    """Return pyqtgraph ticks for labels at 0, 1, 2 and so on, skipping some if there are many."""
    ticks = [(position, label[:_MAX_LABEL_LENGTH]) for position, label in enumerate(labels)]
    step = 1 + len(labels) // _MAX_TICKS
    return [ticks[::step]]


class HeatPlot(Plot):
    """A heat map of a hidden Markov model's emissions: states down the side, symbols across."""

    def __init__(self, block: HeatBlock) -> None:
        super().__init__()
        self.block = block
        self.view.invertY(True)
        self.draw()

    def draw(self) -> None:
        """Draw the shades, scaled to the largest probability, with percentages if they fit."""
        block = self.block
        darkest = float(np.nan_to_num(block.values).max()) or 1.0
        self.start(f"Symbol (the darkest is {darkest:.0%})", "State")
        self.view.addItem(heat_image(block.values, 0, darkest))
        self.view.getAxis("left").setTicks(label_ticks(block.rows))
        self.view.getAxis("bottom").setTicks(label_ticks(block.columns))
        if block.values.size <= _MAX_WRITTEN_CELLS and len(block.columns) <= _MAX_WRITTEN_COLUMNS:
            self._write_percentages(darkest)
        self.view.autoRange(padding=0)

    def _write_percentages(self, darkest: float) -> None:
        colours = theme.current()
        for (y, x), value in np.ndenumerate(np.nan_to_num(self.block.values)):
            colour = ink_on(theme.mix(colours.surface, colours.accent, value / darkest))
            percentage = f"{value:.0%}" if value >= _SMALLEST_WRITTEN else ""
            text = pg.TextItem(percentage, colour, anchor=(0.5, 0.5))
            text.setPos(x, y)
            self.view.addItem(text)
