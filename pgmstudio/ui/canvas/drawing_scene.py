"""A drawing's geometry in Qt's types, and what of it lies in an area or near a point."""

from functools import cached_property

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout import curves
from pgmstudio.engine.layout.drawing import Drawing


class DrawingScene:
    """What painting and pointing need to know of one drawing, worked out once."""

    def __init__(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.names = drawing.names
        self.index = drawing.index
        #: Both of shape (boxes, 2).
        self.centres = drawing.centres
        self.halves = drawing.sizes / 2

    @cached_property
    def boxes(self) -> list[QRectF]:
        """The rectangle of each box."""
        areas = np.hstack([self.centres - self.halves, 2 * self.halves]).tolist()
        return [QRectF(*area) for area in areas]

    def box(self, name: str) -> QRectF:
        """Return the rectangle of the box with this name."""
        return self.boxes[self.index[name]]

    @cached_property
    def lines(self) -> list[QLineF]:
        """The straight line between the ends of each link."""
        return as_lines(self.drawing.curves[:, 0], self.drawing.curves[:, -1])

    @cached_property
    def is_straight(self) -> Flags:
        """For each link, whether its line is all there is to it."""
        return curves.are_straight(self.drawing.curves)

    @cached_property
    def paths(self) -> dict[int, QPainterPath]:
        """The path of each link that is not straight."""
        bent = np.flatnonzero(~self.is_straight)
        return dict(zip(bent.tolist(), as_paths(self.drawing.curves[bent]), strict=True))

    @cached_property
    def bounds(self) -> QRectF:
        """The area that holds everything."""
        return QRectF(*self.drawing.bounds)

    @cached_property
    def _link_corners(self) -> tuple[Floats, Floats]:
        # A Bézier curve lies within the hull of its points.
        points = self.drawing.curves.swapaxes(0, 1).copy()
        return points.min(axis=0), points.max(axis=0)

    def boxes_touching(self, area: QRectF) -> Flags:
        """Return, for each box, whether any of it is in the area."""
        return _touching(self.centres - self.halves, self.centres + self.halves, area)

    def links_touching(self, area: QRectF) -> Flags:
        """Return, for each link, whether any of it may be in the area."""
        return _touching(*self._link_corners, area)

    def links_near(self, point: QPointF, reach: float) -> tuple[Ints, Floats]:
        """Return the links within ``reach`` of a point, in their order, and their distances."""
        around = QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
        links = np.flatnonzero(self.links_touching(around))
        distances = curves.distances(self.drawing.curves[links], as_array(point))
        return links[distances <= reach], distances[distances <= reach]


def as_array(point: QPointF) -> Floats:
    """Return a point as an array of shape (2,)."""
    return np.array([point.x(), point.y()])


def as_lines(starts: Floats, ends: Floats) -> list[QLineF]:
    """Return Qt's lines between two arrays of shape (lines, 2)."""
    return [QLineF(*line) for line in np.hstack([starts, ends]).tolist()]


def as_paths(chains: Floats) -> list[QPainterPath]:
    """Return Qt's paths for curves of shape (links, points, 2)."""
    paths = []
    for start, steps in curves.outlines(chains):
        path = QPainterPath(QPointF(*start))
        for step in steps:
            path.cubicTo(*step)
        paths.append(path)
    return paths


def _touching(low: Floats, high: Floats, area: QRectF) -> Flags:
    overlaps = (high >= (area.left(), area.top())) & (low <= (area.right(), area.bottom()))
    return overlaps[:, 0] & overlaps[:, 1]
