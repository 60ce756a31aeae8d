"""Painting a node from so far out that its rows cannot be read."""

from collections.abc import Mapping
from itertools import takewhile

from PySide6.QtCore import QPointF, QRectF

from pgmstudio.engine.layout.drawing import Box
from pgmstudio.engine.layout.projection import CORNER
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from pgmstudio.ui.canvas.names import draw_lines, fit_name, text_length
from pgmstudio.ui.canvas.nodes import NodePainter, amount_text, bar_area, range_text
from pgmstudio.ui.canvas.status import shows_histogram
from pgmstudio.ui.canvas.text import elided

#: In screen pixels: the letters of a summary and its line, and the strip for a posterior, without
#: and with the room around it.
_SUMMARY_PIXELS = 9
_SUMMARY_HEIGHT = 11
_STRIP_HEIGHT = 3
_STRIP_ROOM = 5
#: A name gives up none of its box if it would be left with fewer pixels than this.
_LEAST_NAME_HEIGHT = 10
_LEAST_STATE_LETTERS = 6
_BADGE_SIZE = 26


class DistantNodePainter(NodePainter):
    """Paints nodes that their names fill.

    The room that a name leaves goes to a strip for the posterior, and then to a line of summary.
    """

    def paint_strip_over(self, area: QRectF, box: Box, variable: Variable) -> None:
        """Paint the strip at the foot of a plain box, if the name in its middle leaves room."""
        width, height = self._name_size(area)
        lines, pixels, _ = fit_name(box.label, width, height, self._zoom)
        if height - len(lines) * pixels >= 2 * (_STRIP_HEIGHT + 1):
            margin = 1.5 / self._zoom
            self._paint_strip(area.adjusted(margin, 0, -margin, 0), variable)

    def _name_size(self, area: QRectF) -> tuple[int, int]:
        size = self._shapes.name_area(area).size() * self._zoom
        return int(size.width()), int(size.height())

    def _title_height(self, area: QRectF, box: Box, node: Node) -> float:
        width, height = self._name_size(area)
        if height < _LEAST_NAME_HEIGHT + _STRIP_ROOM:
            return area.height()
        alone = fit_name(box.label, width, height, self._zoom)

        def can_spare(room: int) -> bool:
            if height - room < _LEAST_NAME_HEIGHT:
                return False
            squeezed = fit_name(box.label, width, height - room, self._zoom)
            return squeezed.is_whole or squeezed.lines == alone.lines

        strip = _STRIP_ROOM if self._likeliest(node.variable)[0] else 0
        if can_spare(strip + _SUMMARY_HEIGHT) and self._summary(node, width):
            return area.height() - (strip + _SUMMARY_HEIGHT) / self._zoom
        return area.height() - (strip / self._zoom if can_spare(strip) else 0)

    def _badge_area(self, title: QRectF) -> QRectF:
        spot = QRectF(0, 0, _BADGE_SIZE, _BADGE_SIZE)
        spot.moveCenter(title.topRight() + QPointF(-4, 0))
        return spot

    def _paint_name(self, area: QRectF, box: Box, has_badge: bool) -> None:
        self._shapes.paint_name(area, box.label)

    def _paint_body(self, area: QRectF, body: QRectF, node: Node, hovered_row: int) -> None:
        height = round(body.height() * self._zoom)
        if height >= _SUMMARY_HEIGHT:
            self._painter.setPen(self._theme.muted)
            line = QRectF(body.left(), body.top(), body.width(), _SUMMARY_HEIGHT / self._zoom)
            summary = self._summary(node, self._name_size(area)[0])
            draw_lines(self._painter, line, [summary], round(_SUMMARY_PIXELS / self._zoom))
        if height:
            self._paint_strip(body.adjusted(CORNER, 0, -CORNER, 0), node.variable)

    def _likeliest(self, variable: Variable) -> tuple[str, Mapping[str, float]]:
        """Return the known or likeliest state, or ``""``, and the posterior or its lower ends."""
        if not variable.states:
            return "", {}
        name = variable.name
        ranges = self._status.ranges.get(name, {})
        posterior = self._status.posteriors.get(name) or {s: low for s, (low, _) in ranges.items()}
        known = self._known_state(name)
        if known in posterior:
            return known, posterior
        return max(posterior, key=posterior.__getitem__, default=""), posterior

    def _summary(self, node: Node, width: int) -> str:
        """Return a node's result in a line of so many screen pixels, or ``""`` if none fits."""
        variable = node.variable
        if node.kind == "utility":
            density = self._status.densities.get(variable.name)
            text = amount_text(density.mean, 4) if density else ""
        elif variable.continuous or shows_histogram(variable):
            text = self._moments_text(variable)
            if text_length(text) * _SUMMARY_PIXELS > width:
                text = text.partition(" ± ")[0]
        else:
            return self._state_summary(node, width)
        return text if text_length(text) * _SUMMARY_PIXELS <= width else ""

    def _state_summary(self, node: Node, width: int) -> str:
        variable = node.variable
        state, posterior = self._likeliest(variable)
        if state not in variable.positions:
            return ""
        ends = self._status.ranges.get(variable.name, {}).get(state)
        value = range_text(*ends) if ends else self._probability_text(posterior[state])
        title = variable.shown_states[variable.positions[state]]
        left = int(width - text_length(f": {value}") * _SUMMARY_PIXELS)
        shown = elided(title, left, _SUMMARY_PIXELS)
        # A state that is cut down to a few letters says nothing.
        return f"{shown}: {value}" if shown == title or len(shown) > _LEAST_STATE_LETTERS else ""

    def _paint_strip(self, area: QRectF, variable: Variable) -> None:
        """Paint the likeliest state's share along the foot, at its place among the states."""
        name = variable.name
        state, posterior = self._likeliest(variable)
        if state not in posterior:
            return
        top = area.bottom() - (_STRIP_HEIGHT + 1) / self._zoom
        track = QRectF(area.left(), top, area.width(), _STRIP_HEIGHT / self._zoom)
        self._painter.fillRect(track, self._theme.track)
        if ends := self._status.ranges.get(name, {}).get(state):
            self._paint_band(track, *ends, self._bar_brush(name))
        else:
            before = sum(posterior[other] for other in takewhile(state.__ne__, posterior))
            share = bar_area(track, posterior[state]).translated(before * track.width(), 0)
            self._painter.fillRect(share, self._bar_brush(name))
