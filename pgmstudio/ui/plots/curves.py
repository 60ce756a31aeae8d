"""Line plots, such as learning curves and ROC curves."""

import html
from itertools import cycle

import pyqtgraph as pg
from PySide6.QtCore import Qt

from pgmstudio.methods.number_figures import figure_text
from pgmstudio.methods.results import CurveBlock
from pgmstudio.ui import theme
from pgmstudio.ui.plots.base import PALETTE, Plot

#: With more curves than this, the legend names none.
_MAX_LABELS = 8
#: A curve of this many points gets a thin pen, which is much faster to draw.
_MANY_POINTS = 200
_BAND_ALPHA = 60


class CurvePlot(Plot):
    """The curves of a block. ``corner`` is the legend's offset, negative from the bottom right."""

    def __init__(
        self, block: CurveBlock, legend: bool = True, corner: tuple[int, int] = (-10, -10)
    ) -> None:
        super().__init__()
        self.block = block
        self._legend = self.view.addLegend(offset=corner, verSpacing=-5) if legend else None
        self.draw()

    def draw(self) -> None:
        """Draw each curve in a colour of its own, with a gap where a value is missing."""
        block = self.block
        colours = theme.current()
        self.start(block.x_title, block.y_title if self._legend is not None else "")
        if self._legend is not None:
            self._legend.setLabelTextColor(colours.text)
        if block.log_y:
            self.view.setLogMode(y=True)
            # Powers of ten alone, since the ticks between them crowd a small plot.
            powers = [(-power, f"{10.0**-power:.{power}f}") for power in range(7)]
            self.view.getAxis("left").setTicks([powers[::2], powers[1::2]])
            self.view.getAxis("bottom").tickStrings = lambda values, *_: [
                figure_text(value, 10) for value in values
            ]
        if block.diagonal:
            self.view.plot(
                [0, 1], [0, 1], pen=pg.mkPen(colours.outline, style=Qt.PenStyle.DashLine)
            )
        for curve, colour in zip(block.curves, cycle((colours.accent, *PALETTE))):
            if curve.band:
                shade = pg.mkColor(colour)
                shade.setAlpha(_BAND_ALPHA)
                edges = [self.view.plot(curve.x, edge, pen=shade) for edge in curve.band]
                self.view.addItem(pg.FillBetweenItem(*edges, brush=shade))
            named = curve.label and len(block.curves) <= _MAX_LABELS
            self.view.plot(
                curve.x,
                curve.y,
                name=html.escape(curve.label) if named else None,
                connect="finite",
                pen=pg.mkPen(colour, width=2 if len(curve.x) < _MANY_POINTS else 1),
                symbol="o" if curve.points or len(curve.x) == 1 else None,
                symbolBrush=colour,
                symbolPen=None,
                symbolSize=7,
            )
        self._frame_lone_point()

    def _frame_lone_point(self) -> None:
        """Give an axis with only one value a range around it, where pyqtgraph would invent one."""
        self.view.enableAutoRange()
        places = {float(x) for curve in self.block.curves for x in curve.x[:2]}
        if len(places) == 1 and all(len(curve.x) < 2 for curve in self.block.curves):
            (x,) = places
            self.view.setXRange(x - 1 if x else 0, x + 1)
