"""A scrolling, zooming window onto an endless plane."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QNativeGestureEvent, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QScrollBar

from pgmstudio.engine.layout.quality import VIEW

MIN_ZOOM = 0.005
MAX_ZOOM = 4.0
_MARGIN = 28
#: Small content is enlarged only this much, or in proportion in a view that is larger than usual.
_MOST_FITTED_ZOOM = 1.15
#: A view that the user has not moved is fitted again if an edit reaches this far out of it.
_OVERFLOW = 0.15
#: The factor for each eighth of a degree that a wheel turns.
_WHEEL_ZOOM = 1.0015
_SCROLL_STEP = 40
#: A scroll bar's values must fit in 32 bits.
_MOST_SCROLL = 2**30


class Camera(QAbstractScrollArea):
    """A view that pans and zooms over content, which a subclass measures and paints."""

    zoomed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.zoom = 1.0
        #: The scene point at the top left corner.
        self._origin = QPointF()
        #: The view is refitted on a resize until the user moves it.
        self._fitted = False
        #: False from a fit until the view is next panned or zoomed.
        self._moved = True
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def content_bounds(self) -> QRectF:
        """Return the area of the scene that holds the content."""
        raise NotImplementedError

    def transform(self) -> QTransform:
        """Return the map from the scene to the viewport's pixels."""
        return QTransform.fromScale(self.zoom, self.zoom).translate(
            -self._origin.x(), -self._origin.y()
        )

    def to_scene(self, point: QPointF) -> QPointF:
        """Return the scene point under a pixel of the viewport."""
        return self._origin + point / self.zoom

    def from_scene(self, point: QPointF) -> QPointF:
        """Return the pixel of the viewport that shows a scene point."""
        return (point - self._origin) * self.zoom

    def visible_area(self) -> QRectF:
        """Return the area of the scene that is in view."""
        return QRectF(self._origin, self.viewport().size().toSizeF() / self.zoom)

    def pan(self, pixels: QPointF) -> None:
        """Move the content by this many pixels."""
        self._set_view(self._origin - pixels / self.zoom, self.zoom)

    def zoom_by(self, factor: float, at: QPointF | None = None) -> None:
        """Zoom, keeping the scene point under the pixel ``at`` still, by default the middle."""
        at = QRectF(self.viewport().rect()).center() if at is None else at
        zoom = min(MAX_ZOOM, max(MIN_ZOOM, self.zoom * factor))
        self._set_view(self.to_scene(at) - at / zoom, zoom)

    def centre_on(self, point: QPointF, zoom: float) -> None:
        """Put a scene point in the middle of the view, at this zoom."""
        self._set_view(point - QRectF(self.viewport().rect()).center() / zoom, zoom)

    def bring_into_view(self, box: QRectF) -> None:
        """Centre on an area of the scene, unless all of it is in view."""
        if not self.visible_area().contains(box):
            self.centre_on(box.center(), self.zoom)

    def room(self) -> tuple[float, float]:
        """Return the width and height, in pixels, that fitted content may take."""
        view = self.viewport().size()
        width = view.width() - 2 * _MARGIN
        height = view.height() - 2 * _MARGIN
        return max(width, _MARGIN), max(height, _MARGIN)

    def fit(self) -> None:
        """Show all the content, and keep doing so on a resize until the user moves the view."""
        bounds = self.content_bounds()
        if bounds.isEmpty():
            return
        width, height = self.room()
        most = _MOST_FITTED_ZOOM * max(1, min(width / VIEW[0], height / VIEW[1]))
        zoom = min(most, width / bounds.width(), height / bounds.height())
        zoom = max(MIN_ZOOM, zoom)
        self.centre_on(bounds.center(), zoom)
        self._fitted = True
        self._moved = False

    def content_changed(self) -> None:
        """Stop refitting the view, unless the content has outgrown one that was never moved."""
        self._fitted = False
        self._sync_scroll_bars()
        view = self.visible_area()
        dx = _OVERFLOW * view.width()
        dy = _OVERFLOW * view.height()
        if not self._moved and not view.adjusted(-dx, -dy, dx, dy).contains(self.content_bounds()):
            self.fit()

    def _set_view(self, origin: QPointF, zoom: float) -> None:
        changed = zoom != self.zoom
        self._origin = origin
        self.zoom = zoom
        self._fitted = False
        self._moved = True
        self._sync_scroll_bars()
        self.viewport().update()
        if changed:
            self.zoomed.emit()

    def _sync_scroll_bars(self) -> None:
        view = self.visible_area()
        span = view.united(self.content_bounds())
        self._sync_bar(self.horizontalScrollBar(), view.x(), view.width(), span.x(), span.right())
        self._sync_bar(self.verticalScrollBar(), view.y(), view.height(), span.y(), span.bottom())

    def _sync_bar(
        self, bar: QScrollBar, start: float, length: float, low: float, high: float
    ) -> None:
        """Show on one axis that ``length`` is in view from ``start``, of ``low`` to ``high``."""

        def in_pixels(coordinate: float) -> int:
            return max(-_MOST_SCROLL, min(_MOST_SCROLL, round(coordinate * self.zoom)))

        first = in_pixels(low)
        last = in_pixels(high - length)
        bar.blockSignals(True)
        bar.setRange(first, last)
        bar.setPageStep(round(length * self.zoom))
        bar.setSingleStep(_SCROLL_STEP)
        bar.setValue(in_pixels(start))
        bar.setEnabled(last > first + 1)
        bar.blockSignals(False)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        scrolled = QPointF(self.horizontalScrollBar().value(), self.verticalScrollBar().value())
        self._origin = scrolled / self.zoom
        self._fitted = False
        self._moved = True
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._fitted:
            self.fit()
        else:
            self._sync_scroll_bars()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl."""
        held = event.modifiers()
        is_touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase or event.angleDelta().x()
        if held & Qt.KeyboardModifier.ShiftModifier:
            self.pan(QPointF(event.angleDelta().x() + event.angleDelta().y(), 0))
        elif is_touchpad and not held & Qt.KeyboardModifier.ControlModifier:
            self.pan(QPointF(event.pixelDelta() or event.angleDelta() / 2))
        else:
            self.zoom_by(_WHEEL_ZOOM ** event.angleDelta().y(), event.position())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().viewportEvent(event)
