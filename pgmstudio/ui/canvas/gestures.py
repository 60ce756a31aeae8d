"""One class for each thing that a press, a drag and a release can mean."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPen

from pgmstudio.controller import grouping
from pgmstudio.controller.document import Selection
from pgmstudio.controller.selection_edits import shifted, snapped
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.layout.curves import ARROW, straight
from pgmstudio.engine.layout.drawing import BoxStyle, Stroke
from pgmstudio.engine.layout.obstacles import border_point
from pgmstudio.engine.layout.routing import arches
from pgmstudio.engine.model import edits
from pgmstudio.ui.canvas.drawing_painter import DrawingPainter
from pgmstudio.ui.canvas.drawing_scene import as_array
from pgmstudio.ui.canvas.scene import Hit
from pgmstudio.ui.canvas.surface import Surface

_BAND_ALPHA = 28
_TARGET_STYLE = BoxStyle(corner=12, fill="", outline=Stroke("accent", 2.5, "dashed"))


class Gesture:
    """What happens between a press at ``start`` and its release. Points are in the scene."""

    def __init__(self, canvas: Surface, start: QPointF) -> None:
        self.canvas = canvas
        self.document = canvas.document
        self.start = start
        #: Where the pointer is.
        self.point = start
        #: Whether the pointer has moved more than a few pixels.
        self.dragged = False

    def drag(self) -> None:
        """Follow the pointer, once it counts as dragged."""

    def drop(self) -> None:
        """Finish at the release of a drag."""

    def click(self) -> None:
        """Finish at a release without a drag."""

    def paint(self, shapes: DrawingPainter) -> None:
        """Paint the drag in progress over the scene."""


class Pan(Gesture):
    """Dragging moves the view, and a click may open the context menu."""

    def __init__(self, canvas: Surface, start: QPointF, opens_menu: bool) -> None:
        super().__init__(canvas, start)
        self._opens_menu = opens_menu

    def drag(self) -> None:
        """Keep the point that was pressed under the pointer."""
        self.canvas.pan((self.point - self.start) * self.canvas.zoom)

    def click(self) -> None:
        """Open the context menu, if this is its button."""
        if self._opens_menu:
            self.canvas.request_menu(self.start)


class RubberBand(Gesture):
    """Dragging over empty canvas selects what the rectangle touches."""

    def __init__(self, canvas: Surface, start: QPointF, extend: bool) -> None:
        super().__init__(canvas, start)
        self._kept = canvas.document.selection if extend else Selection()
        self.document.select(self._kept)

    def _area(self) -> QRectF:
        return QRectF(self.start, self.point).normalized()

    def drag(self) -> None:
        """Select what is in the rectangle, with what was kept from before."""
        self.document.select(self._kept.united(self.canvas.scene.inside(self._area())))

    def paint(self, shapes: DrawingPainter) -> None:
        """Paint the rectangle, through which the scene shows."""
        fill = QColor(shapes.theme.accent)
        fill.setAlpha(_BAND_ALPHA)
        shapes.painter.setPen(QPen(shapes.theme.accent, 0))
        shapes.painter.setBrush(fill)
        shapes.painter.drawRect(self._area())


class Move(Gesture):
    """Dragging moves the selection. A click selects, or observes the state under it.

    What is dropped on a group joins it.
    """

    def __init__(
        self, canvas: Surface, start: QPointF, hit: Hit, extend: bool, exclude: bool
    ) -> None:
        super().__init__(canvas, start)
        self._hit = hit
        self._extend = extend
        self._exclude = exclude
        self._state = canvas.state_at(hit, start)
        self._before = self._moved = self.document.model
        self._scene = canvas.scene
        #: The group that a drop would add the selection to.
        self._target = ""
        selection = self.document.selection
        self._was_selected = selection.united(hit.selection) == selection
        if not self._was_selected:
            self.document.select(selection.united(hit.selection) if extend else hit.selection)

    def drag(self) -> None:
        """Preview the move, snapping the node that is held to the grid."""
        if not self.canvas.scene.movable:
            return
        step = np.round(as_array(self.point - self.start))
        if self.canvas.snap and self._hit.node:
            origin = np.array(self._before.diagram.look(self._hit.node).position)
            step = np.array(snapped(origin + step)) - origin
        self._moved = shifted(self._before, self.document.selection, step[0], step[1])
        self.canvas.preview(self._moved)
        self._target = self._group_to_join()

    def _group_to_join(self) -> str:
        """Return the group under the pointer, unless it holds what is dragged or is dragged too."""
        target = self._scene.group_at(self.point)
        if not target:
            return ""
        dragged = self.document.selection.with_members(self._before).nodes
        members = self._before.diagram.groups.variables(target)
        return target if dragged and set(members).isdisjoint(dragged) else ""

    def paint(self, shapes: DrawingPainter) -> None:
        """Outline the group that a drop would add to."""
        if self._target:
            area = self._scene.group_areas[self._target].adjusted(-3, -3, 3, 3)
            shapes.paint_box(area, _TARGET_STYLE)

    def drop(self) -> None:
        """Make the whole move one undo step."""
        if not self._target:
            self.document.apply("Move", self._moved)
            return
        try:
            grouping.move_into(self.document, self._target, self._moved)
        except StudioError as error:
            self.canvas.show_refusal(error)

    def click(self) -> None:
        """Select only what was clicked, or toggle it when extending the selection."""
        if self._extend:
            if self._was_selected:
                self.document.select(self.document.selection.without(self._hit.selection))
            return
        self.document.select(self._hit.selection)
        if self._hit.node and self._state is not None:
            self.canvas.toggle_state(self._hit.node, self._state, self._exclude)


class DrawLink(Gesture):
    """Dragging from one node to another draws an arc or an edge."""

    def __init__(self, canvas: Surface, start: QPointF, parent: str, directed: bool) -> None:
        super().__init__(canvas, start)
        self._parent = parent
        self._directed = directed
        self._child: str | None = None
        self._refused = False

    def drag(self) -> None:
        """Say at once if the node under the pointer cannot be linked."""
        child = self.canvas.hit(self.point).node
        if child == self._parent:
            child = None
        if child == self._child:
            return
        self._child = child
        self._refused = False
        self.canvas.clear_refusal()
        try:
            if child:
                self._check(child)
        except StudioError as error:
            self._refused = True
            self.canvas.show_refusal(error)

    def _check(self, child: str) -> None:
        check = edits.check_arc if self._directed else edits.check_edge
        check(self.document.model, self._parent, child)

    def drop(self) -> None:
        """Announce the link, which the page then adds."""
        if self._child and not self._refused:
            signal = self.canvas.arc_drawn if self._directed else self.canvas.edge_drawn
            signal.emit(self._parent, self._child)

    def click(self) -> None:
        """Select the node."""
        self.document.select(Selection((self._parent,)))

    def paint(self, shapes: DrawingPainter) -> None:
        """Paint a dashed link to the pointer, or to the node under it."""
        scene = self.canvas.scene
        tail = scene.index[self._parent]
        end = as_array(self.point)
        if self._child:
            head = scene.index[self._child]
            end = border_point(scene.centres[head], scene.halves[head], scene.centres[tail])
        start = border_point(scene.centres[tail], scene.halves[tail], end)
        shapes.paint_curves(
            straight(start[None], end[None]), np.array([self._directed]), self._stroke
        )

    @property
    def _stroke(self) -> Stroke:
        return Stroke("error" if self._refused else "accent", 2.0, "dashed")


class DrawHiddenCause(DrawLink):
    """Dragging draws a two-headed arc."""

    def __init__(self, canvas: Surface, start: QPointF, first: str) -> None:
        super().__init__(canvas, start, first, directed=False)

    def _check(self, child: str) -> None:
        edits.check_hidden_cause(self.document.model, self._parent, child)

    def drop(self) -> None:
        """Announce the arc, which the page then adds."""
        if self._child and not self._refused:
            self.canvas.hidden_cause_drawn.emit(self._parent, self._child)

    def paint(self, shapes: DrawingPainter) -> None:
        """Paint an arch to the pointer, or to the node under it."""
        scene = self.canvas.scene
        # The pointer counts as one more box, of no size.
        centres = np.vstack([scene.centres, as_array(self.point)])
        halves = np.vstack([scene.halves, (0, 0)])
        far_end = scene.index[self._child] if self._child else len(scene.names)
        curves = arches(centres, halves, np.array([[scene.index[self._parent], far_end]]))
        shapes.paint_marked_curves(curves, np.array([[ARROW, ARROW]]), self._stroke)


class DrawTemporalArc(DrawLink):
    """Dragging draws an arc from one step to the next."""

    def __init__(self, canvas: Surface, start: QPointF, parent: str) -> None:
        super().__init__(canvas, start, parent, directed=True)

    def _check(self, child: str) -> None:
        edits.check_temporal_arc(self.document.model, self._parent, child)

    def drop(self) -> None:
        """Announce the arc, which may end at the node where it began."""
        child = self.canvas.hit(self.point).node
        if child and not self._refused:
            self.canvas.temporal_arc_drawn.emit(self._parent, child)

    def click(self) -> None:
        """Make the node depend on its own past."""
        self.canvas.temporal_arc_drawn.emit(self._parent, self._parent)
