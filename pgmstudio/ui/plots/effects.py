"""The plots of an estimated effect: dots with intervals, and mirrored histograms."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from pgmstudio.methods.results import DotBlock, MirrorBlock
from pgmstudio.ui import theme
from pgmstudio.ui.plots.base import PALETTE, Plot

_ROW_HEIGHT = 20
_LABEL_WIDTH = 260
#: The room that the axis and the legend take.
_MARGIN = 100


class _PlotWithLegend(Plot):
    """A plot whose legend has a line of its own above it, where it hides nothing."""

    def show_legend(self, entries: dict[str, Any]) -> None:
        """Name each colour."""
        parts = [
            f'<span style="color: {pg.mkColor(colour).name()}">●</span> {html.escape(name)}'
            for name, colour in entries.items()
        ]
        size = f"{self.font().pointSize()}pt"
        self.view.setTitle(("&nbsp;" * 6).join(parts), color=theme.current().text.name(), size=size)


class DotPlot(_PlotWithLegend):
    """A row for each label, with its dots and its interval."""

    def __init__(self, block: DotBlock) -> None:
        super().__init__()
        self.block = block
        self.setAccessibleName(block.title)
        self.setMinimumHeight(_MARGIN + _ROW_HEIGHT * len(block.labels))
        self.draw()

    def draw(self) -> None:
        """Draw the last series in the accent colour, and the others beneath it."""
        block = self.block
        colours = theme.current()
        self.start(block.x_title, "")
        self.view.getPlotItem().invertY(True)
        places = np.arange(len(block.labels))
        elided = self.fontMetrics().elidedText
        labels = [elided(text, Qt.TextElideMode.ElideMiddle, _LABEL_WIDTH) for text in block.labels]
        axis = self.view.getAxis("left")
        axis.setTicks([list(enumerate(labels))])
        axis.setTextPen(colours.text)
        axis.setWidth(max(map(self.fontMetrics().horizontalAdvance, labels)) + 20)

        intervals = np.empty((0, 2)) if block.intervals is None else block.intervals
        shown = np.concatenate([[0], block.guides, intervals.ravel(), *block.series.values()])
        shown = shown[np.isfinite(shown)]
        self.view.setRange(xRange=(shown.min(), shown.max()), padding=0.06)
        self.view.setRange(yRange=(-0.6, len(places) - 0.4), padding=0)
        self.view.addItem(pg.InfiniteLine(0, pen=pg.mkPen(colours.muted)))
        for guide in block.guides:
            pen = pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine)
            self.view.addItem(pg.InfiniteLine(guide, pen=pen))
        # An interval without an end runs off the plot.
        ends = np.clip(intervals, shown.min() - np.ptp(shown), shown.max() + np.ptp(shown))
        rows = np.repeat(places[: len(ends)], 2)
        self.view.plot(ends.ravel(), rows, connect="pairs", pen=pg.mkPen(colours.accent, width=2))
        hues = dict(
            zip(block.series, (*PALETTE[: len(block.series) - 1], colours.accent), strict=True)
        )
        for name, values in block.series.items():
            self.view.plot(
                values, places, pen=None, symbolBrush=hues[name], symbolPen=None, symbolSize=9
            )
        self.show_legend(hues)


class MirrorPlot(_PlotWithLegend):
    """One histogram above the axis, and another below."""

    def __init__(self, block: MirrorBlock) -> None:
        super().__init__()
        self.block = block
        self.setAccessibleName(block.title)
        self.draw()

    def draw(self) -> None:
        """Draw each histogram as shares of its own cases."""
        block = self.block
        colours = theme.current()
        self.start(block.x_title, "Share of its cases")
        self.view.getAxis("left").tickStrings = lambda values, *_: [
            f"{100 * abs(value):.3g}%" for value in values
        ]
        hues = (colours.accent, PALETTE[0])
        for shares, sign, hue in zip(block.shares, (1, -1), hues, strict=True):
            bars = pg.BarGraphItem(
                x0=block.edges[:-1],
                x1=block.edges[1:],
                height=sign * shares,
                brush=hue,
                pen=colours.surface,
            )
            self.view.addItem(bars)
        self.view.addItem(pg.InfiniteLine(0, angle=0, pen=pg.mkPen(colours.muted)))
        self.show_legend(dict(zip(block.labels, hues, strict=True)))
