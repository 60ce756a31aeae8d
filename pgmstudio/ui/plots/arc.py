"""The data behind an arc: a scatter with its trend, boxes by group, or stacked shares."""

import html
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor

from pgmstudio.engine.analysis.arc_data import ArcData, Groups, Scatter, Shares
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.text import elided, font
from pgmstudio.ui.plots.base import PALETTE, Plot
from pgmstudio.ui.results.contrast import ink_on

#: In pixels: the least height of a label's row, and that of the axis and the legend.
_ROW_HEIGHT = 16
_FRAME_HEIGHT = 54
_LABEL_WIDTH = 130
_TEXT_PIXELS = 11
#: The share of its row that a box or a bar fills.
_BOX = 0.5
_BAR = 0.84
#: With more rows than this, the plot may have to be scrolled, so it has a scale on top too.
_MANY_ROWS = 8


class ArcPlot(Plot):
    """The view of one arc. Labels run down the side, so it grows taller with their number."""

    def __init__(self, data: ArcData) -> None:
        super().__init__()
        self.data = data
        #: The texts inside the bars, each with its share and its forms from the longest down.
        self._captions: list[tuple[pg.TextItem, float, tuple[str, ...]]] = []
        self.view.getViewBox().sigResized.connect(self._fit_captions)
        self.draw()

    def draw(self) -> None:
        """Draw the view that suits the arc's two ends."""
        view = self.data.view
        if isinstance(view, Scatter):
            self._draw_scatter(view)
        elif isinstance(view, Groups):
            self._draw_groups(view)
        else:
            self._draw_shares(view)

    def _draw_scatter(self, view: Scatter) -> None:
        self.start("", elided(self.data.child, _LABEL_WIDTH, _TEXT_PIXELS))
        self._draw_points(view.points, view.limits, self.data.parent)
        self.view.plot(*view.trend.T, pen=pg.mkPen(theme.current().text, width=2))
        self.view.setRange(xRange=view.limits[0], yRange=view.limits[1], padding=0.04)

    def _draw_points(self, points: Floats, limits: Floats, title: str) -> None:
        """Draw dots, and for each point beyond the limits a triangle at the edge."""
        colours = theme.current()
        shown = points.clip(*limits.T)
        is_inside = (shown == points).all(axis=1)
        ink = QColor(colours.accent)
        ink.setAlphaF(float(np.clip(9 / np.sqrt(len(points)), 0.2, 0.8)))
        self.view.addItem(pg.ScatterPlotItem(pos=shown[is_inside], size=5, pen=None, brush=ink))
        beyond = np.sign(points - shown)[~is_inside].astype(int).tolist()
        if beyond:
            symbols = [("t", "t3", "", "t2", "t1")[2 + (2 * dy or dx)] for dx, dy in beyond]
            edge = shown[~is_inside]
            self.view.addItem(
                pg.ScatterPlotItem(pos=edge, symbol=symbols, size=8, pen=colours.text, brush=None)
            )
            title += "  (triangles: outliers beyond the edge)"
        self._set_title(html.escape(title))

    def _set_title(self, markup: str) -> None:
        for side in ("top", "bottom"):
            self.view.getAxis(side).setLabel(markup, color=theme.current().text.name())

    def _draw_groups(self, view: Groups) -> None:
        colours = theme.current()
        self.start("", elided(view.by, _LABEL_WIDTH, _TEXT_PIXELS))
        self._label_rows(view.labels, view.counts)
        points = view.points.copy()
        points[:, 1] += np.random.default_rng(0).uniform(-_BAR / 2, _BAR / 2, len(points))
        title = f"{view.number}: median, middle half, and 5% to 95%"
        self._draw_points(points, np.array([view.limits, (-1, len(view.labels))]), title)
        rows = np.arange(len(view.labels))
        low, first, median, third, high = view.quantiles.clip(*view.limits).T
        pen = pg.mkPen(colours.text)
        veil = QColor(colours.surface)
        veil.setAlphaF(0.55)
        self.view.addItem(
            pg.BarGraphItem(x0=first, x1=third, y=rows, height=_BOX, pen=pen, brush=veil)
        )
        whiskers = np.column_stack([low, first, third, high]).ravel()
        self.view.plot(whiskers, rows.repeat(4), connect="pairs", pen=pen)
        ends = np.column_stack([rows - _BOX / 2, rows + _BOX / 2]).ravel()
        self.view.plot(median.repeat(2), ends, connect="pairs", pen=pg.mkPen(colours.text, width=3))
        self.view.setXRange(*view.limits, padding=0.02)

    def _draw_shares(self, view: Shares) -> None:
        labels = [elided(label, _LABEL_WIDTH, _TEXT_PIXELS) for label in view.child_labels]
        fills = _fills(len(labels), view.is_ordered)
        self.start("", elided(self.data.parent, _LABEL_WIDTH, _TEXT_PIXELS))
        self._label_rows(view.labels, view.counts.sum(axis=1))
        self._write_legend(labels, fills)
        shares = view.shares
        rights = shares.cumsum(axis=1)
        rows = np.arange(len(view.labels))
        pen = pg.mkPen(theme.current().surface)
        self._captions = []
        for label, fill, share, right in zip(labels, fills, shares.T, rights.T, strict=True):
            self.view.addItem(
                pg.BarGraphItem(x1=right, width=share, y=rows, height=_BAR, pen=pen, brush=fill)
            )
            ink = ink_on(fill)
            for row in np.flatnonzero(share >= 0.04).tolist():
                text = pg.TextItem("", ink, anchor=(0.5, 0.5))
                text.setFont(font(_TEXT_PIXELS))
                text.setPos(right[row] - share[row] / 2, row)
                self.view.addItem(text, ignoreBounds=True)
                forms = (f"{label}: {share[row]:.0%}", f"{share[row]:.0%}")
                self._captions.append((text, share[row], forms))
        ticks = [[(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)]]
        for side in ("top", "bottom"):
            self.view.getAxis(side).setTicks(ticks)
        self.view.setXRange(0, 1, padding=0.04)
        self._fit_captions()

    def _write_legend(self, labels: Sequence[str], fills: Sequence[QColor]) -> None:
        """Title the axis with the child's name and, if they are few, the colours of its labels."""
        parts = [html.escape(self.data.child)]
        if len(labels) <= len(PALETTE) + 1:
            room = 3 * _LABEL_WIDTH // len(labels)
            parts += [
                f'<span style="color:{fill.name()}">■</span> '
                + html.escape(elided(label, room, _TEXT_PIXELS))
                for label, fill in zip(labels, fills, strict=True)
            ]
        self._set_title(" &nbsp; ".join(parts))

    def _fit_captions(self) -> None:
        width = self.view.getViewBox().width()
        for text, share, forms in self._captions:
            room = int(share * width) - 4
            fitting = (form for form in forms if elided(form, room, _TEXT_PIXELS) == form)
            text.setText(next(fitting, ""))

    def _label_rows(self, labels: Sequence[str], counts: Floats) -> None:
        """Name each row down the side, with its number of cases."""
        ticks = [
            (row, f"{elided(label, _LABEL_WIDTH, _TEXT_PIXELS)} (n = {count:,.0f})")
            for row, (label, count) in enumerate(zip(labels, counts, strict=True))
        ]
        axis = self.view.getAxis("left")
        axis.setTicks([ticks])
        axis.setStyle(tickLength=0, tickFont=font(_TEXT_PIXELS), hideOverlappingLabels=False)
        height = _FRAME_HEIGHT + _ROW_HEIGHT * len(labels)
        if len(labels) > _MANY_ROWS:
            self.view.showAxis("top")
            height += _FRAME_HEIGHT
            self.view.getAxis("top").enableAutoSIPrefix(False)
            self.view.getAxis("top").setPen(theme.current().outline)
            self.view.getAxis("top").setTextPen(theme.current().muted)
        self.view.invertY(True)
        self.view.setYRange(-0.5, len(labels) - 0.5, padding=0)
        self.setMinimumHeight(height)


def _fills(count: int, is_ordered: bool) -> list[QColor]:
    """Return shades from faint to strong for labels in order, and else different hues."""
    colours = theme.current()
    if is_ordered:
        shades = np.linspace(0.15, 1, count).tolist()
        return [theme.mix(colours.surface, colours.accent, shade) for shade in shades]
    hues = [colours.accent, *map(QColor, PALETTE)]
    return [hues[label % len(hues)] for label in range(count)]
