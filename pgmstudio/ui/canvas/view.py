"""The canvas widget: turns the pointer into gestures and paints the document."""

from enum import Enum

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QScrollBar, QToolTip

from pgmstudio.controller import selection_edits
from pgmstudio.controller.document import Document, Selection
from pgmstudio.engine.layout.node_size import TITLE_HEIGHT
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.marks import explain_link
from pgmstudio.engine.model.network import Network
from pgmstudio.ui import theme
from pgmstudio.ui.canvas import gestures
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM, DrawingPainter
from pgmstudio.ui.canvas.focus import FocusScene
from pgmstudio.ui.canvas.focus_gesture import Rearrange
from pgmstudio.ui.canvas.groups import group_tip
from pgmstudio.ui.canvas.keyboard import handle_key
from pgmstudio.ui.canvas.minimap import Minimap, Steer
from pgmstudio.ui.canvas.nodes import row_at
from pgmstudio.ui.canvas.overlays import paint_caption, paint_grid, paint_invitation, paint_legend
from pgmstudio.ui.canvas.painting import Emphasis, paint_scene
from pgmstudio.ui.canvas.scene import Hit
from pgmstudio.ui.canvas.scene_factory import scene_of
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.canvas.surface import Surface
from pgmstudio.ui.canvas.typing_box import TypingBox
from pgmstudio.ui.widgets import tooltip

#: A press becomes a drag once the pointer has moved this far.
_DRAG_PIXELS = 4
#: After an edit, painting waits at most this long for the paths that are lit to follow it.
_PATHS_PATIENCE_MS = 40
#: The sizes in pixels of the boxes in which a name and a note are typed.
_LEAST_NAME_WIDTH = 140
_MOST_NAME_WIDTH = 300
_NAME_HEIGHT = 26
_NOTE_EXTENT = QPoint(260, 110)
_ROLE_TIPS = {
    "treatment": "The treatment: the variable whose effect is asked for.",
    "outcome": "The outcome: the variable on which the effect is measured.",
    "adjusted": "Adjusted for: only cases that agree on it are compared.",
    "unobserved": "Unobserved: it is not measured, so it cannot be adjusted for.",
}
_Button = Qt.MouseButton
_Modifier = Qt.KeyboardModifier


class Tool(Enum):
    """What a press on the canvas makes."""

    SELECT = "select"
    NODE = "node"
    ARC = "arc"
    EDGE = "edge"
    TEMPORAL = "temporal"
    HIDDEN_CAUSE = "hidden_cause"
    NOTE = "note"


class Canvas(Surface):
    """The widget in which a network is drawn, edited and queried."""

    tool_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.tool = Tool.SELECT
        #: Whether each prior is outlined behind its posterior.
        self.ghosts = False
        self.typing = TypingBox(self, self)
        self.minimap = Minimap(self)
        self._gesture: gestures.Gesture | None = None
        self._hover = Hit()
        self._hovered_row = -1
        self._space_held = False
        self._awaiting_paths = QTimer(self, singleShot=True, interval=_PATHS_PATIENCE_MS)
        self._awaiting_paths.timeout.connect(self._status_changed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Canvas")
        self.viewport().setMouseTracking(True)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        document.changed.connect(self._model_changed)
        document.selected.connect(self.viewport().update)
        document.live.changed.connect(self._beliefs_changed)
        document.lit.connect(self._status_changed)
        document.refused.connect(self.show_refusal)
        self.typing.refused.connect(self.show_refusal)
        self.zoomed.connect(self.typing.finish)
        self.focus_changed.connect(self._forget_pointer)
        self.fit()

    def set_tool(self, tool: Tool) -> None:
        """Choose what the next press makes."""
        self.tool = tool
        self._update_cursor()
        self.tool_changed.emit()

    @property
    def draws_arcs(self) -> bool:
        """Whether a drag draws an arc. Without a tool for either, it draws the model's own link."""
        if self.tool in (Tool.ARC, Tool.EDGE):
            return self.tool is Tool.ARC
        return not self.document.model.is_undirected

    def add_node(self, point: QPointF, kind: str = "chance") -> None:
        """Add a node at a scene point, asking for its name first so that both are one undo step."""
        position = selection_edits.snapped((point.x(), point.y()), self.snap)

        def commit(name: str) -> None:
            model = edits.add_variable(self.document.model, name, position=position)
            model = edits.set_node_kind(model, name, kind)
            self.document.apply(f"Add {name}", model, Selection((name,)))

        stem = "Node" if kind == "chance" else kind.capitalize()
        name = edits.free_name(self.document.model.nodes, stem)
        self.typing.begin(self._typing_area(QPointF(*position), _LEAST_NAME_WIDTH), name, commit)
        self.set_tool(Tool.SELECT)

    def rename(self, name: str) -> None:
        """Let the user type a new name over a node's title."""

        def commit(new_name: str) -> None:
            model = edits.rename_variable(self.document.model, name, new_name)
            self.document.apply(f"Rename {name}", model, Selection((new_name,)))

        box = self.scene.box(name) if name in self.scene.index else self.visible_area()
        title = QPointF(box.center().x(), box.top() + TITLE_HEIGHT / 2)
        width = max(_LEAST_NAME_WIDTH, min(_MOST_NAME_WIDTH, box.width()) * self.zoom)
        self.typing.begin(self._typing_area(title, width), name, commit)

    def write_note(self, index: int | None, point: QPointF) -> None:
        """Edit a note, or start one at ``point``."""
        position = (round(point.x()), round(point.y()))
        text = "" if index is None else self.document.model.diagram.notes[index].text

        def commit(text: str) -> None:
            model = selection_edits.with_note(self.document.model, index, text, position)
            self.document.apply("Write note", model)

        corner = self.from_scene(point).toPoint()
        self.typing.begin(QRect(corner, corner + _NOTE_EXTENT), text, commit, multiline=True)
        self.set_tool(Tool.SELECT)

    def _typing_area(self, centre: QPointF, width: float) -> QRect:
        area = QRect(0, 0, round(width), _NAME_HEIGHT)
        area.moveCenter(self.from_scene(centre).toPoint())
        area.moveLeft(max(0, min(area.left(), self.viewport().width() - area.width())))
        return area

    def is_in_view(self, box: QRectF) -> bool:
        """Return whether all of an area of the scene is in view, and clear of the minimap."""
        is_covered = self.minimap.area().intersects(self.transform().mapRect(box))
        return super().is_in_view(box) and not is_covered

    def _sync_bar(
        self, bar: QScrollBar, start: float, length: float, low: float, high: float
    ) -> None:
        self.minimap.follow()
        covered = self.minimap.area()
        if bar is self.verticalScrollBar() and not covered.isEmpty():
            # The lowest nodes can be scrolled out from under the minimap.
            clearance = (self.viewport().height() - covered.top()) / self.zoom
            high = max(high, self.content_bounds().bottom() + clearance)
        super()._sync_bar(bar, start, length, low, high)

    def _forget_pointer(self) -> None:
        self._gesture = None
        self._hover = Hit()

    def _model_changed(self) -> None:
        self._forget_pointer()
        self.clear_refusal()
        if not self.scene.shows(self.document.model):
            before = self.scene
            if isinstance(before, FocusScene):
                self._refocus(before)
            else:
                self.scene = scene_of(self.document.model)
                if type(before) is type(self.scene):
                    self.content_changed()
                else:
                    self.fit()
            if self._will_light_paths(before.model):
                # One painting serves both the edit and the answer.
                self.status = Status.of(self.document)
                self._awaiting_paths.start()
                return
        elif self.document.live.imminent:
            # Painting now would compete with inference for the cores, only to be redone.
            self.status = Status.of(self.document)
            return
        self._status_changed()

    def _will_light_paths(self, before: Network) -> bool:
        """Return whether paths are lit, which the edit that followed ``before`` may change."""
        model = self.document.model
        spotlight = self.document.spotlight
        is_same = model.shares_tables(before) and model.causality == before.causality
        return bool(spotlight.causal or spotlight.biasing) and not is_same

    def _beliefs_changed(self) -> None:
        # A graph without tables has no beliefs to show.
        if not self.document.request.is_only_graph:
            self._status_changed()

    def _status_changed(self) -> None:
        self._awaiting_paths.stop()
        self.status = Status.of(self.document)
        self.viewport().update()

    def _update_cursor(self) -> None:
        shape = Qt.CursorShape.ArrowCursor
        if self._space_held or isinstance(self._gesture, gestures.Pan):
            shape = Qt.CursorShape.OpenHandCursor
        elif self.tool is not Tool.SELECT or self._hover.rim:
            shape = Qt.CursorShape.CrossCursor
        elif self._hovered_row >= 0:
            shape = Qt.CursorShape.PointingHandCursor
        self.viewport().setCursor(shape)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current()
        view = QRectF(self.viewport().rect())
        emphasis = Emphasis(
            self.document.selection,
            self._hover,
            self._hovered_row,
            self._cycle,
            self.ghosts,
            self.document.spotlight,
        )
        with QPainter(self.viewport()) as painter:
            painter.fillRect(view, colours.canvas)
            painter.setTransform(self.transform())
            if self.snap:
                paint_grid(painter, self.visible_area(), self.zoom, colours)
            shapes = DrawingPainter(painter, colours, self.visible_area(), self.zoom)
            paint_scene(shapes, self.scene, self.status, emphasis)
            if self._gesture and self._gesture.dragged:
                self._gesture.paint(shapes)
            painter.resetTransform()
            if self.document.model.nodes:
                below = paint_caption(painter, view, self.status, colours)
                # An analysis that sets the widths has a legend of its own.
                if not emphasis.spotlight.strengths:
                    paint_legend(painter, below, self.scene.drawing.legend, colours)
            elif not self.scene.notes and self.typing.isHidden():
                paint_invitation(painter, view, colours, self.draws_arcs)
            if self._gesture is None:
                self.minimap.follow()
            self.minimap.paint(painter, colours)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.typing.finish()
        self.setFocus()
        self.clear_refusal()
        point = self.to_scene(event.position())
        held = event.modifiers()
        hit = self.hit(point)
        extend = bool(held & (_Modifier.ShiftModifier | _Modifier.ControlModifier))
        if self._gesture:
            return
        if event.button() != _Button.LeftButton or self._space_held:
            self._gesture = gestures.Pan(self, point, event.button() == _Button.RightButton)
        elif self.minimap.area().contains(event.position()):
            self._gesture = Steer(self, point, self.minimap)
        elif hit.node and self.tool is Tool.TEMPORAL:
            self._gesture = gestures.DrawTemporalArc(self, point, hit.node)
        elif hit.node and (
            self.tool is Tool.HIDDEN_CAUSE or (hit.rim and held & _Modifier.ShiftModifier)
        ):
            self._gesture = gestures.DrawHiddenCause(self, point, hit.node)
        elif hit.node and (hit.rim or self.tool in (Tool.ARC, Tool.EDGE)):
            self._gesture = gestures.DrawLink(self, point, hit.node, self.draws_arcs)
        elif hit.selection:
            exclude = bool(held & _Modifier.AltModifier)
            move = Rearrange if self.focus else gestures.Move
            self._gesture = move(self, point, hit, extend, exclude)
        elif self.tool is Tool.NODE:
            self.add_node(point)
        elif self.tool is Tool.NOTE:
            self.write_note(None, point)
        else:
            self._gesture = gestures.RubberBand(self, point, extend)
        self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.to_scene(event.position())
        if gesture := self._gesture:
            gesture.point = point
            if (point - gesture.start).manhattanLength() * self.zoom > _DRAG_PIXELS:
                gesture.dragged = True
            if gesture.dragged:
                gesture.drag()
            self.viewport().update()
            return
        hit = self._hit_at(event.position())
        row = -1
        if hit.node and self.tool is Tool.SELECT and self.state_at(hit, point) is not None:
            row = row_at(self.scene.box(hit.node), point)
        if (hit, row) != (self._hover, self._hovered_row):
            self._hover = hit
            self._hovered_row = row
            self._update_cursor()
            self.viewport().update()

    def _hit_at(self, pixel: QPointF) -> Hit:
        return Hit() if self.minimap.area().contains(pixel) else self.hit(self.to_scene(pixel))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture = self._gesture
        self.cancel_gesture()
        if gesture is None:
            return
        if gesture.dragged:
            gesture.drop()
        else:
            gesture.click()

    def cancel_gesture(self) -> bool:
        """Drop the gesture under way and its preview, and return whether there was one."""
        was_under_way = self._gesture is not None
        self._gesture = None
        if not self.scene.shows(self.document.model):
            self.scene = scene_of(self.document.model)
        self._update_cursor()
        self.viewport().update()
        return was_under_way

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.to_scene(event.position())
        hit = self.hit(point)
        is_plain_press = event.button() != _Button.LeftButton or self.minimap.area().contains(
            event.position()
        )
        if is_plain_press or self.state_at(hit, point) is not None:
            self.mousePressEvent(event)
        elif hit.node and self.zoom < DETAIL_ZOOM:
            self.centre_on(self.scene.box(hit.node).center(), 1.0)
        elif hit.node:
            self.rename(hit.node)
        elif hit.group:
            self.toggle_folded([hit.group])
        elif hit.note is not None:
            self.write_note(hit.note, self.scene.notes[hit.note].topLeft())
        elif not hit.selection:
            self.add_node(point)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # The right button also pans, so its menu opens on release; this is the keyboard's.
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            nodes = self.scene.shown(self.document.selection)
            point = self.scene.box(nodes[0]).center() if nodes else self.visible_area().center()
            self.menu_requested.emit(self._on_screen(point))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
            self._update_cursor()
        elif event.key() == Qt.Key.Key_Escape:
            self.clear_refusal()
            if self.cancel_gesture():
                return
            if not self.focus:
                self.document.select(Selection())
            elif self.tool is Tool.SELECT:
                self.leave_focus()
            self.set_tool(Tool.SELECT)
        elif not handle_key(self, event):
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False
            self._update_cursor()

    def tip(self, hit: Hit) -> str:
        """Return the tooltip of a node, or of a link that is no plain arc."""
        model = self.document.model
        if hit.node:
            role = _ROLE_TIPS.get(model.causality.roles.get(hit.node, ""), "")
            return f"{self.status.tip(model.variable(hit.node))}\n{role}".strip()
        if hit.group:
            return group_tip(self.scene, self.status, hit)
        pair = hit.arc or hit.hidden_cause
        ends = model.causality.marks.get(pair) if pair else None
        if pair and ends and (ends.from_mark == "arrow") == bool(hit.hidden_cause):
            share = ends.confidence
            resampled = (
                "" if share is None else f" The link was found in {share:.0%} of the resamples."
            )
            return explain_link(*pair, ends) + resampled
        if hit.hidden_cause:
            return "{} and {} share a cause that is not in the graph.".format(*hit.hidden_cause)
        if hit.arc and hit.arc in model.arcs and model.node(hit.arc[1]).kind == "decision":
            return "An information arc: {} is known when {} is decided.".format(*hit.arc)
        if hit.arc and hit.arc in model.diagram.arcs:
            return model.diagram.arcs[hit.arc].describe(*hit.arc, model.node(hit.arc[1]).parents)
        return ""

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            tip = self.tip(self._hit_at(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), tooltip(tip), self)
            return True
        if event.type() == QEvent.Type.Leave:
            self._hover = Hit()
            self._hovered_row = -1
            self._space_held = False
            self.viewport().update()
        return super().viewportEvent(event)
