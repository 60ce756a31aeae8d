"""What the canvas paints besides the model: the grid, caption, legend and first hint."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from pgmstudio.controller.selection_edits import GRID
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.canvas.text import CENTRE, WRAPPED, draw_backed_text, font
from pgmstudio.ui.theme import Theme, mix

_INVITATION = (
    "Double-click to add a node, and type its name.\n"
    "Drag from a node’s rim to another node to draw an {}.\n"
    "Click a state to observe it.\n\n"
    "To begin from an example, choose File › Open sample."
)
#: A finer grid is not drawn.
_LEAST_GRID_PIXELS = 8
_LEGEND_PIXELS = 11
LEGEND_LINE_HEIGHT = 15
_SWATCH_ROOM = 22

#: Lines of text, each with the colour of its swatch or "".
Legend = Sequence[tuple[str, str]]


def paint_grid(painter: QPainter, area: QRectF, zoom: float, theme: Theme) -> None:
    """Paint the lines to which nodes snap, in scene coordinates."""
    if GRID * zoom < _LEAST_GRID_PIXELS:
        return
    xs = np.arange(area.left() // GRID * GRID, area.right(), GRID)
    ys = np.arange(area.top() // GRID * GRID, area.bottom(), GRID)
    lines = [QLineF(x, area.top(), x, area.bottom()) for x in xs]
    lines += [QLineF(area.left(), y, area.right(), y) for y in ys]
    painter.setPen(QPen(mix(theme.canvas, theme.border, 0.35), 0))
    painter.drawLines(lines)


def paint_invitation(painter: QPainter, view: QRectF, theme: Theme, arcs: bool) -> None:
    """Paint the hint on an empty canvas, which speaks of arcs or of edges."""
    painter.setFont(font(14))
    painter.setPen(theme.muted)
    painter.drawText(view, CENTRE, _INVITATION.format("arc" if arcs else "edge"))


def paint_legend(painter: QPainter, view: QRectF, legend: Legend, theme: Theme) -> None:
    """Paint the lines of a legend in the top left corner."""
    painter.setPen(theme.muted)
    for row, (text, colour) in enumerate(legend):
        width = QFontMetricsF(font(_LEGEND_PIXELS)).horizontalAdvance(text) + 2
        top = view.top() + 4 + row * LEGEND_LINE_HEIGHT
        area = QRectF(view.left() + 10, top, min(width, view.width() - 20), LEGEND_LINE_HEIGHT)
        if colour:
            painter.fillRect(QRectF(area.left(), top + 4, _SWATCH_ROOM - 6, 7), QColor(colour))
            area.translate(_SWATCH_ROOM, 0)
        draw_backed_text(painter, area, text, _LEGEND_PIXELS, theme.canvas)


def legend_width(legend: Legend) -> float:
    """Return the width in which :func:`paint_legend` has to shorten nothing."""
    metrics = QFontMetricsF(font(_LEGEND_PIXELS))
    widths = [metrics.horizontalAdvance(text) + _SWATCH_ROOM * bool(fill) for text, fill in legend]
    return max(widths, default=0) + 22


def paint_caption(painter: QPainter, view: QRectF, status: Status, theme: Theme) -> QRectF:
    """Paint the caveat that goes with the bars, in a strip along the top, and return the rest."""
    if not status.caption:
        return view
    fill = theme.tint
    ink = theme.text
    if not status.posteriors and not status.stale:
        fill = theme.error_tint
        ink = theme.error
    elif status.approximate:
        fill = theme.warning_tint
        ink = theme.warning
    room = view.adjusted(10, 3, -10, 0)
    height = QFontMetricsF(font(12)).boundingRect(room, WRAPPED, status.caption).height()
    painter.fillRect(QRectF(view.left(), view.top(), view.width(), height + 6), fill)
    painter.setPen(ink)
    painter.setFont(font(12))
    painter.drawText(room, WRAPPED, status.caption)
    return view.adjusted(0, height + 6, 0, 0)
