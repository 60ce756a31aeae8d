"""A small picture of the whole scene in a corner of the canvas, with a frame for the view."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QTransform

from pgmstudio.engine.core.arrays import Ints
from pgmstudio.ui.canvas.drawing_scene import as_array, as_lines
from pgmstudio.ui.canvas.gestures import Gesture
from pgmstudio.ui.canvas.surface import Surface
from pgmstudio.ui.theme import Theme, mix

_LARGEST = QSizeF(200, 140)
#: It takes at most this share of the view's width and of its height.
_MOST_SHARE = 0.25
_LEAST_SIDE = 36
_PADDING = 6
_MARGIN = 8
#: More links than this would only blot the picture.
_MOST_LINKS = 400
_LEAST_FRAME = 6
_FRAME_ALPHA = 36


class Minimap:
    """Paints from two kept pictures, so that a frame costs the same for any number of nodes."""

    def __init__(self, canvas: Surface) -> None:
        self._canvas = canvas
        self.enabled = True
        self._scene = canvas.scene
        #: The area that holds the centres of the nodes.
        self._centres: QRectF | None = None
        self._graph = QPixmap()
        self._marked = QPixmap()
        #: What each picture was painted from.
        self._graph_inputs: tuple[object, ...] = ()
        self._marked_inputs: tuple[object, ...] = ()

    def follow(self) -> None:
        """Take on the canvas's present scene. The previews of a drag are not worth following."""
        if self._scene is not self._canvas.scene:
            self._scene = self._canvas.scene
            self._centres = None

    def area(self) -> QRectF:
        """Return its place in the viewport, which is empty while every node is in view."""
        if not self.enabled or not len(self._scene.centres):
            return QRectF()
        if self._centres is None:
            centres = self._scene.centres
            self._centres = QRectF(*centres.min(axis=0), *(np.ptp(centres, axis=0) + 1))
        view = self._canvas.viewport().size().toSizeF()
        room = _LARGEST.boundedTo(view * _MOST_SHARE)
        if self._canvas.visible_area().contains(self._centres) or room.height() < _LEAST_SIDE:
            return QRectF()
        size = self._scene.bounds.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        size = size.expandedTo(QSizeF(_LEAST_SIDE, _LEAST_SIDE)).toSize().toSizeF()
        corner = view - size - QSizeF(_MARGIN, _MARGIN)
        return QRectF(QPointF(corner.width(), corner.height()), size)

    def transform(self, area: QRectF) -> QTransform:
        """Return the map from the scene into an area."""
        bounds = self._scene.bounds
        width = (area.width() - 2 * _PADDING) / bounds.width()
        scale = min(width, (area.height() - 2 * _PADDING) / bounds.height())
        shift = area.center() - bounds.center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())

    def paint(self, painter: QPainter, theme: Theme) -> None:
        """Paint it if it is needed, in the viewport's pixels."""
        area = self.area()
        if area.isEmpty():
            return
        painter.drawPixmap(area.topLeft(), self._picture(area.size(), theme))
        frame = self.transform(area).mapRect(self._canvas.visible_area())
        # A view that is tiny, or beside the network, still shows at the nearest place.
        low = as_array(area.topLeft()) + 1
        high = as_array(area.bottomRight()) - 1
        start = as_array(frame.topLeft()).clip(low, high - _LEAST_FRAME)
        end = as_array(frame.bottomRight()).clip(start + _LEAST_FRAME, high)
        fill = QColor(theme.accent)
        fill.setAlpha(_FRAME_ALPHA)
        painter.setPen(QPen(theme.accent, 1.2))
        painter.setBrush(fill)
        painter.drawRect(QRectF(*start, *(end - start)))

    def _picture(self, size: QSizeF, theme: Theme) -> QPixmap:
        ratio = self._canvas.devicePixelRatioF()
        area = QRectF(QPointF(), size)
        inputs = (self._scene, size, ratio, theme)
        if inputs != self._graph_inputs:
            self._graph_inputs = inputs
            self._marked_inputs = ()
            self._graph = QPixmap((size * ratio).toSize())
            self._graph.setDevicePixelRatio(ratio)
            self._graph.fill(theme.surface)
            with QPainter(self._graph) as painter:
                self._paint_graph(painter, area, theme)
        document = self._canvas.document
        marks = (document.model.evidence, document.selection)
        if marks != self._marked_inputs:
            self._marked_inputs = marks
            self._marked = self._graph.copy()
            with QPainter(self._marked) as painter:
                # The selection is the larger, so that an observed node can show both.
                selected = self._positions(document.selection.nodes)
                self._paint_boxes(painter, area, selected, theme.accent, 6)
                observed = self._positions(document.model.evidence)
                self._paint_boxes(painter, area, observed, theme.warning, 4, share=0.7)
        return self._marked

    def _positions(self, names: Iterable[str]) -> Ints:
        index = self._scene.index
        return np.array([index[name] for name in names if name in index], np.int64)

    def _paint_graph(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        scene = self._scene
        painter.setPen(QPen(theme.outline, 1))
        painter.drawRect(area.adjusted(0.5, 0.5, -0.5, -0.5))
        if len(scene.drawing.links) <= _MOST_LINKS:
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(self.transform(area))
            painter.setPen(QPen(mix(theme.surface, theme.arc, 0.3), 0))
            painter.drawLines(as_lines(*scene.centres[scene.drawing.ends.T]))
            painter.restore()
        colour = mix(theme.surface, theme.arc, 0.6)
        self._paint_boxes(painter, area, np.arange(len(scene.centres)), colour, 1)

    def _paint_boxes(
        self,
        painter: QPainter,
        area: QRectF,
        boxes: Ints,
        colour: QColor,
        least: int,
        share: float = 1.0,
    ) -> None:
        """Paint boxes at a ``share`` of their size, but at ``least`` so many pixels across."""
        transform = self.transform(area)
        sizes = (2 * share * transform.m11() * self._scene.halves[boxes]).clip(min=least)
        centres = self._scene.centres[boxes] * transform.m11() + (transform.dx(), transform.dy())
        rectangles = np.hstack([centres - sizes / 2, sizes]).round()
        # In a large network, many nodes fall on the same pixel.
        _, distinct = np.unique(rectangles @ 1024.0 ** np.arange(4), return_index=True)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRects([QRectF(*numbers) for numbers in rectangles[distinct].tolist()])


class Steer(Gesture):
    """A press in the minimap centres the view there, and a drag takes the view along."""

    def __init__(self, canvas: Surface, start: QPointF, minimap: Minimap) -> None:
        super().__init__(canvas, start)
        self._area = minimap.area()
        self._to_scene, _ = minimap.transform(self._area).inverted()
        # The frame does not jump when it is taken hold of.
        view = canvas.visible_area()
        held = self._pointed_at()
        self._grip = view.center() - held if view.contains(held) else QPointF()
        self.dragged = True
        self.drag()

    def _pointed_at(self) -> QPointF:
        pixel = as_array(self.canvas.from_scene(self.point))
        inside = pixel.clip(as_array(self._area.topLeft()), as_array(self._area.bottomRight()))
        return self._to_scene.map(QPointF(*inside))

    def drag(self) -> None:
        """Centre the view on the place that is pointed at."""
        self.canvas.centre_on(self._pointed_at() + self._grip, self.canvas.zoom)
