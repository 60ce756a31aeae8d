"""Painting one node. Each condition has a shape or a word of its own, not only a colour."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPen, QPolygonF

from pgmstudio.engine.core.formatting import number_text, percent, scaled_digits
from pgmstudio.engine.inference.answer import Density
from pgmstudio.engine.layout.drawing import Box, BoxStyle
from pgmstudio.engine.layout.node_size import (
    PADDING,
    ROW_HEIGHT,
    TITLE_HEIGHT,
    label_width,
    value_width,
)
from pgmstudio.engine.layout.projection import CORNER
from pgmstudio.engine.model.evidence import Between, Do, Likelihood, Not
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.number_figures import figure_text
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM, DrawingPainter
from pgmstudio.ui.canvas.status import Status, shows_histogram
from pgmstudio.ui.canvas.text import CENTRE, LEFT, RIGHT, draw_text, font

_ROW_PIXELS = 11
_AXIS_PIXELS = 9
#: A range takes this much more room than a percentage, and its band is this opaque.
_RANGE_ROOM = 7
_BAND_OPACITY = 0.35
#: The badge of each type of finding.
_BADGES: dict[type, str] = {str: "=", Do: "do", Not: "≠", Likelihood: "~", Between: "↔"}
_NO_PEN = Qt.PenStyle.NoPen
_NO_BRUSH = Qt.BrushStyle.NoBrush


def row_box(box: QRectF, row: int) -> QRectF:
    """Return the area of one state's row in a node."""
    top = box.top() + TITLE_HEIGHT + PADDING / 2 + row * ROW_HEIGHT
    return QRectF(box.left() + 2, top, box.width() - 4, ROW_HEIGHT)


def row_at(box: QRectF, point: QPointF) -> int:
    """Return the row of a node that is level with a point. It is negative in the title."""
    return int((point.y() - row_box(box, 0).top()) // ROW_HEIGHT)


class NodePainter:
    """Paints nodes with their findings and their bars."""

    def __init__(self, shapes: DrawingPainter, status: Status, ghosts: bool) -> None:
        self._shapes = shapes
        self._painter = shapes.painter
        self._theme = shapes.theme
        self._zoom = shapes.zoom
        self._status = status
        self._ghosts = ghosts

    def paint_tag(self, area: QRectF, text: str, colour: QColor, below: bool = False) -> None:
        """Paint a word just above or below a node."""
        pixels = int(min(_ROW_PIXELS / min(self._zoom, 1), 2 * _ROW_PIXELS))
        top = area.bottom() + 3 if below else area.top() - 1.5 * pixels
        line = QRectF(area.left() + 3, top, area.width(), 1.4 * pixels)
        self._painter.setPen(colour)
        draw_text(self._painter, line, text, pixels, LEFT, bold=True)

    def paint(self, area: QRectF, box: Box, node: Node, compact: bool, hovered_row: int) -> None:
        """Paint a node in the area of its box. ``hovered_row`` is -1 if the pointer is on none."""
        variable = node.variable
        name = variable.name
        if variable.role:
            self.paint_tag(area, variable.role.kind, self._theme.muted)
        area = self._shapes.paint_strip(area, box.tag)
        title = QRectF(area)
        if not compact:
            title.setHeight(self._title_height(area, box, node))
        body = QRectF(title.bottomLeft(), area.bottomRight())
        self._paint_background(area, body, box)
        self._paint_title(title, box)
        if compact:
            self._paint_state_below(area.translated(0, box.size[1] - area.height()), name)
        else:
            self._paint_body(area, body, node, hovered_row)
        self._paint_border(area, name, box.style)

    def _title_height(self, area: QRectF, box: Box, node: Node) -> float:
        return TITLE_HEIGHT

    def _paint_body(self, area: QRectF, body: QRectF, node: Node, hovered_row: int) -> None:
        variable = node.variable
        if node.kind == "utility":
            self._paint_utility(body, variable.name)
        elif variable.continuous or shows_histogram(variable):
            self._paint_density(body, variable)
        else:
            self._paint_rows(area, variable, hovered_row)

    def _is_faulty(self, name: str) -> bool:
        return name in self._status.problems or name in self._status.conflict

    def _paint_background(self, area: QRectF, body: QRectF, box: Box) -> None:
        painter = self._painter
        is_observed = box.name in self._status.evidence
        painter.setPen(_NO_PEN)
        painter.setBrush(
            self._theme.observed if is_observed else self._shapes.fill_colour(box.style)
        )
        self._shapes.draw_shape(area, box.style)
        if body.height():
            painter.setBrush(self._theme.surface)
            self._shapes.draw_shape(body, box.style)
            # This squares off the body's upper corners.
            height = min(CORNER, body.height() / 2)
            painter.drawRect(QRectF(body.left(), body.top(), body.width(), height))

    def _paint_border(self, area: QRectF, name: str, style: BoxStyle) -> None:
        theme = self._theme
        finding = self._status.evidence.get(name)
        if self._is_faulty(name):
            self._painter.setPen(QPen(theme.error, 2, Qt.PenStyle.DashLine))
        else:
            # From far out, a hairline stays visible and is quicker to draw.
            width = 1 if self._zoom >= DETAIL_ZOOM else 0
            self._painter.setPen(QPen(theme.outline if finding is None else theme.observed, width))
        self._painter.setBrush(_NO_BRUSH)
        self._shapes.draw_shape(area, style)
        if isinstance(finding, Do):
            self._painter.drawRoundedRect(area.adjusted(-3, -3, 3, 3), CORNER + 3, CORNER + 3)

    def _badge(self, name: str) -> str:
        if self._is_faulty(name):
            return "!"
        without_finding = "…" if self._status.stale else ""
        return _BADGES.get(type(self._status.evidence.get(name)), without_finding)

    def _paint_title(self, area: QRectF, box: Box) -> None:
        painter = self._painter
        theme = self._theme
        badge = self._badge(box.name)
        if badge:
            self._paint_badge(
                area, badge, theme.error if self._is_faulty(box.name) else theme.accent
            )
        painter.setPen(theme.on_observed if box.name in self._status.evidence else theme.text)
        self._paint_name(area, box, bool(badge))

    def _paint_name(self, area: QRectF, box: Box, has_badge: bool) -> None:
        line = area.adjusted(PADDING, 0, -22 if has_badge else -4, 0)
        draw_text(self._painter, line, box.label, box.style.text_size, LEFT, bold=True)

    def _badge_area(self, title: QRectF) -> QRectF:
        return QRectF(title.right() - 21, title.center().y() - 8, 16, 16)

    def _paint_badge(self, title: QRectF, badge: str, colour: QColor) -> None:
        painter = self._painter
        spot = self._badge_area(title)
        painter.setBrush(colour)
        painter.drawEllipse(spot)
        painter.setPen(self._theme.on_accent)
        painter.setFont(font(int(spot.width() * (0.56 if len(badge) > 1 else 0.78)), True))
        painter.drawText(spot, CENTRE, badge)

    def _known_state(self, name: str) -> str:
        """Return the state that is observed, set or in the explanation, or else ``""``."""
        finding = self._status.evidence.get(name)
        if isinstance(finding, str):
            return finding
        if isinstance(finding, Do):
            return finding.state
        return self._status.explanation.get(name, "")

    def _bar_brush(self, name: str) -> QBrush:
        if self._status.stale:
            return QBrush(self._theme.outline, Qt.BrushStyle.BDiagPattern)
        return QBrush(self._theme.observed if name in self._status.evidence else self._theme.accent)

    def _probability_text(self, probability: float | None) -> str:
        if probability is None:
            return "–"
        return f"≈{100 * probability:.0f}%" if self._status.approximate else percent(probability)

    def _paint_state_below(self, area: QRectF, name: str) -> None:
        if state := self._known_state(name):
            self._painter.setPen(self._theme.text)
            draw_text(self._painter, area.translated(0, area.height() - 7), state, _ROW_PIXELS)

    def _paint_utility(self, area: QRectF, name: str) -> None:
        painter = self._painter
        density = self._status.densities.get(name)
        painter.setPen(self._theme.muted)
        lower_half = area.adjusted(0, area.height() / 2, 0, 0)
        draw_text(painter, lower_half, "expected utility", _ROW_PIXELS)
        painter.setPen(self._theme.muted if self._status.stale else self._theme.text)
        text = amount_text(density.mean, 6) if density else "–"
        draw_text(painter, area.adjusted(0, 4, 0, -area.height() / 3), text, 18)

    def _density_text(self, density: Density | None) -> str:
        if density is None:
            return "–"
        if not density.deviation:
            return number_text(density.mean, 6)
        sign = "≈" if self._status.approximate else ""
        mean = figure_text(density.mean, 4, density.deviation)
        return f"{sign}{mean} ± {figure_text(density.deviation, 3)}"

    def _moments_text(self, variable: Variable) -> str:
        known = self._known_state(variable.name) if variable.states else ""
        density = self._status.density(variable)
        return known or self._mean_range_text(variable.name) or self._density_text(density)

    def _paint_density(self, area: QRectF, variable: Variable) -> None:
        """Paint a density over its range, with a mark at the mean and the moments below."""
        painter = self._painter
        name = variable.name
        density = self._status.density(variable)
        text = self._moments_text(variable)
        painter.setPen(self._theme.muted if self._status.stale else self._theme.text)
        plot = area.adjusted(PADDING, 4, -PADDING, -ROW_HEIGHT - _AXIS_PIXELS - 2)
        ends = QRectF(plot.left(), plot.bottom() + 1, plot.width(), _AXIS_PIXELS + 3)
        moments = QRectF(plot.left(), area.bottom() - ROW_HEIGHT, plot.width(), ROW_HEIGHT - 1)
        draw_text(painter, moments, text, _ROW_PIXELS)
        painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), self._theme.outline)
        if density is None:
            return
        heights = density.outline
        xs = np.linspace(plot.left(), plot.right(), len(heights) + 1).repeat(2)[1:-1]
        ys = (plot.bottom() - plot.height() * heights).repeat(2)
        points = map(QPointF, xs.tolist(), ys.tolist())
        painter.setPen(_NO_PEN)
        painter.setBrush(self._bar_brush(name))
        painter.drawPolygon(QPolygonF([plot.bottomLeft(), *points, plot.bottomRight()]))
        low, high = density.outline_range
        first, last = density.outline_edges[[0, -1]].tolist()
        if density.deviation:
            if density.deviations.all():
                low, high = first, last
            painter.setPen(self._theme.muted)
            # A narrow range far from 0 needs more digits to tell its ends apart.
            digits = next((n for n in range(3, 8) if f"{low:.{n - 1}g}" != f"{high:.{n - 1}g}"), 3)
            draw_text(painter, ends, figure_text(low, digits), _AXIS_PIXELS, LEFT)
            draw_text(painter, ends, figure_text(high, digits), _AXIS_PIXELS, RIGHT)
            if first < density.mean < last:
                x = plot.left() + plot.width() * (density.mean - first) / (last - first)
                painter.fillRect(QRectF(x - 0.5, plot.bottom() - 4, 1, 7), self._theme.text)

    def _paint_rows(self, area: QRectF, variable: Variable, hovered_row: int) -> None:
        painter = self._painter
        theme = self._theme
        status = self._status
        name = variable.name
        finding = status.evidence.get(name)
        posterior = status.posteriors.get(name, {})
        shows_prior = self._ghosts and status.evidence and finding is None
        prior = status.priors.get(name, {}) if shows_prior else {}
        known = self._known_state(name)
        explained = "" if isinstance(finding, str | Do) else known
        excluded = finding.states if isinstance(finding, Not) else ()
        names_width = label_width(variable.shown_states)
        brush = self._bar_brush(name)
        states = status.shown_states(variable)
        values_width = value_width(self._probability_text(posterior.get(state)) for state in states)
        for position, state in enumerate(states):
            row = row_box(area, position)
            if position == hovered_row or state == explained:
                painter.fillRect(row, theme.tint)
            row.adjust(PADDING - 2, 0, 2 - PADDING, 0)
            track = row.adjusted(names_width, 4, -values_width, -4)
            ends = status.ranges.get(name, {}).get(state)
            if ends:
                track.adjust(0, 0, -_RANGE_ROOM, 0)
            self._paint_bar(track, posterior.get(state), prior.get(state), brush)
            if ends:
                self._paint_band(track, *ends, brush)
            painter.setPen(theme.muted if state in excluded or status.stale else theme.text)
            name_area = QRectF(row.left(), row.top(), names_width, ROW_HEIGHT)
            title = variable.shown_states[variable.positions[state]]
            draw_text(painter, name_area, title, _ROW_PIXELS, LEFT)
            self._paint_value(row, name, state, posterior.get(state), state == known)
            if state in excluded:
                middle = row.center().y()
                painter.drawLine(QPointF(row.left(), middle), QPointF(track.right(), middle))
            if state == explained:
                painter.fillRect(QRectF(area.left() + 1, row.top(), 3.5, ROW_HEIGHT), theme.accent)
        self._paint_footers(area, variable, len(states))

    def _paint_bar(
        self, track: QRectF, posterior: float | None, prior: float | None, brush: QBrush
    ) -> None:
        painter = self._painter
        painter.fillRect(track, self._theme.track)
        if posterior:
            painter.fillRect(bar_area(track, posterior), brush)
        if prior is not None:
            painter.setPen(QPen(self._theme.muted, 0.8))
            painter.setBrush(_NO_BRUSH)
            painter.drawRect(bar_area(track, prior).adjusted(0, -1.5, 0, 1.5))

    def _paint_band(self, track: QRectF, low: float, high: float, brush: QBrush) -> None:
        """Paint a bar up to the least probability, and a lighter one up to the greatest."""
        self._painter.fillRect(bar_area(track, low), brush)
        self._painter.save()
        self._painter.setOpacity(_BAND_OPACITY)
        self._painter.fillRect(bar_area(track, high), brush)
        self._painter.restore()

    def _mean_range_text(self, name: str) -> str:
        ends = self._status.mean_ranges.get(name)
        return f"mean {figure_text(ends[0], 3)} to {figure_text(ends[1], 3)}" if ends else ""

    def _paint_value(
        self, row: QRectF, name: str, state: str, probability: float | None, is_known: bool
    ) -> None:
        """Paint a state's probability, or an option's expected utility with the best in bold."""
        utilities = self._status.option_values.get(name)
        if utilities and state in utilities:
            text = amount_text(utilities[state], 4)
            bold = utilities[state] == max(utilities.values())
        else:
            ends = self._status.ranges.get(name, {}).get(state)
            text = range_text(*ends) if ends else self._probability_text(probability)
            bold = is_known
        draw_text(self._painter, row, text, _ROW_PIXELS, RIGHT, bold)

    def _paint_footers(self, area: QRectF, variable: Variable, shown_rows: int) -> None:
        footers = []
        if shown_rows < len(variable.states):
            footers.append(f"{len(variable.states) - shown_rows:,} more states")
        posterior = self._status.posteriors.get(variable.name, {})
        if variable.state_numbers and tuple(posterior) == variable.states:
            mean = variable.mean(list(posterior.values()))
            if mean is not None:
                footers.append(f"mean ≈ {figure_text(mean, 4)}")
        if variable.name in self._status.mean_ranges:
            footers.append(self._mean_range_text(variable.name))
        for position, text in enumerate(footers, shown_rows):
            self._painter.setPen(self._theme.muted)
            draw_text(self._painter, row_box(area, position), text, _ROW_PIXELS)


def amount_text(utility: float, digits: int) -> str:
    """Return a utility in about this many digits, with k, M or G if it needs more."""
    digits = scaled_digits(digits)
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(utility) >= max(size, 10**digits):
            return f"{utility / size:.{digits - 1}g}{suffix}"
    # Adding zero turns a rounded -0.0 into 0.0.
    return f"{round(utility, 9) + 0.0:,.{digits}g}"


def range_text(low: float, high: float) -> str:
    """Return a range such as 20–45%, rounded outwards so that it still holds."""
    if high - low < 1e-9:
        return percent(low)
    return f"{math.floor(100 * low + 1e-9)}–{math.ceil(100 * high - 1e-9)}%"


def bar_area(track: QRectF, probability: float) -> QRectF:
    """Return the part of a track that a probability fills."""
    return QRectF(track.left(), track.top(), track.width() * probability, track.height())
