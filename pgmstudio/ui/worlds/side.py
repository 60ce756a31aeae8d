"""One world: its findings in words, the controls that change them, and its network with bars."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QComboBox, QToolTip, QWidget

from pgmstudio.controller.document import Selection, Spotlight
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.layout.projection import is_compact
from pgmstudio.engine.model.evidence import Do, Finding, checked_finding, parse_range
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.answer_formatting import finding_texts
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM, DrawingPainter
from pgmstudio.ui.canvas.drawing_view import DrawingView
from pgmstudio.ui.canvas.export import MARGINS
from pgmstudio.ui.canvas.nodes import row_at
from pgmstudio.ui.canvas.painting import Emphasis, paint_scene
from pgmstudio.ui.canvas.scene import Scene
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.search import NameChoice
from pgmstudio.ui.widgets import ElidedLabel, button, column, label, row, tooltip

_FRAMING_ZOOM = 0.9


class WorldView(DrawingView):
    """A network with bars. Dragging pans it, and a click picks a node and perhaps a state."""

    #: With the variable, and the state or "".
    picked = Signal(str, str)
    #: The user has panned or zoomed.
    moved = Signal()

    scene: Scene

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.drawing)
        self.scene = scene
        self.status = Status({}, {})
        #: The nodes that are ringed.
        self.stressed: frozenset[str] = frozenset()
        self._pressed = QPointF()
        self._is_dragging = False
        self.fit()

    def show_status(self, status: Status, stressed: frozenset[str] = frozenset()) -> None:
        """Show other bars, and ring some nodes."""
        self.status = status
        self.stressed = stressed
        self.viewport().update()

    def follow(self, other: "WorldView") -> None:
        """Look at the same place as another view."""
        self.centre_on(other.visible_area().center(), other.zoom)

    def frame(self, names: Iterable[str]) -> None:
        """Zoom in on some nodes, if the bars are too small to read and that helps."""
        area = self.scene.extent(Selection(tuple(names))).marginsAdded(MARGINS)
        room = self.viewport().size()
        zoom = min(room.width() / area.width(), room.height() / area.height(), _FRAMING_ZOOM)
        if self.zoom < min(zoom, DETAIL_ZOOM):
            self.centre_on(area.center(), zoom)
            self.moved.emit()

    def paint_content(self, painter: DrawingPainter) -> None:
        emphasis = Emphasis(spotlight=Spotlight(ringed=self.stressed))
        paint_scene(painter, self.scene, self.status, emphasis)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position()
        self._is_dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        distance = (event.position() - self._pressed).manhattanLength()
        self._is_dragging |= distance >= QApplication.startDragDistance()
        if self._is_dragging:
            super().mouseMoveEvent(event)
            self.moved.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = self.to_scene(event.position())
        name = self.scene.hit(point, 0).node
        if self._is_dragging or not name or event.button() != Qt.MouseButton.LeftButton:
            return
        model = self.scene.model
        states = self.status.shown_states(model.variable(name))
        position = row_at(self.scene.box(name), point)
        shows_rows = self.zoom >= DETAIL_ZOOM and not is_compact(model, name)
        is_on_state = shows_rows and 0 <= position < len(states)
        self.picked.emit(name, states[position] if is_on_state else "")

    def wheelEvent(self, event: QWheelEvent) -> None:
        super().wheelEvent(event)
        self.moved.emit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.moved.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            name = self.scene.hit(self.to_scene(QPointF(event.pos())), 0).node
            tip = self.status.tip(self.scene.model.variable(name)) if name else ""
            QToolTip.showText(event.globalPos(), tooltip(tip), self)
            return True
        return super().viewportEvent(event)


class Side(QWidget):
    """The findings of the actual world, or the interventions of the imagined one."""

    changed = Signal()
    #: With the reason why what was typed cannot be entered.
    refused = Signal(str)

    def __init__(self, scene: Scene, findings: dict[str, Finding], is_imagined: bool) -> None:
        super().__init__()
        self.findings = findings
        self._model: Network = scene.model
        self._is_imagined = is_imagined
        self.view = WorldView(scene)
        self.summary = ElidedLabel()
        self.variable = NameChoice(labels_of(self._model))
        self.variable.setAccessibleName("Variable")
        self.value = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.value.setSizeAdjustPolicy(self.variable.sizeAdjustPolicy())
        self.value.setAccessibleName("State or number")
        self.enter = button("Suppose" if is_imagined else "Enter", self._enter)
        self.retract = button("Retract", lambda: self._set(self.variable.name, None))
        heading = row(
            label("What would have been" if is_imagined else "What happened", "heading"),
            self.summary,
            gap=10,
        )
        heading.setStretch(1, 1)
        controls = row(self.variable, label("="), self.value, self.enter, self.retract)
        controls.setStretch(0, 1)
        controls.setStretch(2, 1)
        layout = column(column(heading, controls, margin=8), self.view, gap=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.view.picked.connect(self._pick)
        self.variable.currentTextChanged.connect(self._show_variable)
        if line := self.value.lineEdit():
            line.returnPressed.connect(self._enter)
        self.variable.choose(next(iter(findings), self.variable.name))
        self._show_findings()

    def show_waiting(self) -> None:
        """Mark the bars as out of date."""
        status = replace(self.view.status, evidence=dict(self.findings), stale=True)
        self.view.show_status(status, self.view.stressed)

    def _show_findings(self) -> None:
        hint = "Click the state to suppose." if self._is_imagined else "Click the states that held."
        self.summary.setText(listing(finding_texts(self.findings), 20, last="") or hint)
        self._show_variable()

    def _show_variable(self) -> None:
        name = self.variable.name
        finding = self.findings.get(name)
        self.retract.setEnabled(finding is not None)
        self.value.clear()
        if name in self._model.nodes:
            self.value.addItems(self._model.variable(name).states)
        if isinstance(finding, str | Do):
            self.value.setCurrentText(finding.state if isinstance(finding, Do) else finding)

    def _pick(self, name: str, state: str) -> None:
        """Show a node in the controls, and enter or retract the state that was clicked."""
        self.variable.choose(name)
        if not state:
            self.value.setFocus()
            return
        finding = Do(state) if self._is_imagined else state
        self._set(name, None if self.findings.get(name) == finding else finding)

    def _enter(self) -> None:
        text = self.value.currentText()
        try:
            variable = self._model.variable(self.variable.name)
            finding: Finding = text
            if self._is_imagined:
                finding = Do(text)
            elif variable.continuous and (".." in text or text.lstrip().startswith(tuple("<>≤≥"))):
                finding = parse_range(variable, text)
            self._set(variable.name, checked_finding(variable, finding))
        except StudioError as error:
            self.refused.emit(str(error))

    def _set(self, name: str, finding: Finding | None) -> None:
        if finding is None:
            self.findings.pop(name, None)
        else:
            self.findings[name] = finding
        self._show_findings()
        self.changed.emit()
