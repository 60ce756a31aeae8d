"""The part of the canvas that gestures and keys act on: the document, its scene and the banner."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QPoint, QPointF, QRectF, Signal

from pgmstudio.controller import grouping, selection_edits
from pgmstudio.controller.document import Document, Selection
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.layout.projection import is_compact
from pgmstudio.engine.model.graph import CycleError
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.relatives import Relation
from pgmstudio.ui.canvas.camera import Camera
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM
from pgmstudio.ui.canvas.focus import Focus, FocusScene
from pgmstudio.ui.canvas.nodes import row_at
from pgmstudio.ui.canvas.overlays import LEGEND_LINE_HEIGHT
from pgmstudio.ui.canvas.pixels import PictureScene
from pgmstudio.ui.canvas.scene import Hit
from pgmstudio.ui.canvas.scene_factory import scene_of
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.waiting import wait_for
from pgmstudio.ui.widgets import Banner

#: A miss by this many pixels still counts as a hit, down to the zoom below.
_REACH_PIXELS = 7
_LEAST_REACH_ZOOM = 0.4
#: Below this zoom a node that is revealed is also zoomed in on.
_LEAST_REVEALING_ZOOM = 0.3


class Surface(Camera):
    """A view of a document's scene. ``Canvas`` adds the tools, the painting and the events."""

    #: With the global position. The selection already holds what was clicked.
    menu_requested = Signal(QPoint)
    arc_drawn = Signal(str, str)
    edge_drawn = Signal(str, str)
    temporal_arc_drawn = Signal(str, str)
    hidden_cause_drawn = Signal(str, str)
    #: A focus has begun, changed or ended.
    focus_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.scene = scene_of(document.model)
        self.status = Status.of(document)
        #: Whether moved nodes snap to the grid.
        self.snap = False
        #: The page puts it below the canvas, where it covers no node.
        self.banner = Banner(self)
        #: Where the open context menu was asked for, in the scene.
        self.menu_point: QPointF | None = None
        #: The node whose arcs the keyboard is stepping through.
        self.arc_anchor = ""
        #: The arcs of the cycle that the banner refuses, if it refuses one.
        self._cycle: set[tuple[str, str]] = set()
        self._refusing = False
        #: The centre and the zoom to go back to after a focus, or ``None`` to fit the view.
        self._unfocused_view: tuple[QPointF, float] | None = None
        document.selecting.connect(self._unfold_to)
        document.selected.connect(self._follow_selection)

    @property
    def focus(self) -> Focus | None:
        """What is in focus, if the canvas shows only part of the network."""
        return self.scene.focus if isinstance(self.scene, FocusScene) else None

    def focus_on(self, names: Sequence[str], relation: Relation) -> None:
        """Show only these nodes and their relatives, gathered. The model does not change."""
        focus = Focus(tuple(names), relation)
        model = self.document.model
        scene = wait_for(partial(FocusScene.gathered, model, focus, self.room()))
        if not scene.shows(self.document.model):
            return  # A job has changed the network meanwhile.
        if not self.focus:
            view = (self.visible_area().center(), self.zoom)
            self._unfocused_view = view if self._moved else None
        self.scene = scene
        self.document.select(Selection(focus.names))
        self.fit()
        self.focus_changed.emit()

    def leave_focus(self) -> None:
        """Show the whole network again, as it was in view before the focus."""
        if not self.focus:
            return
        self.scene = scene_of(self.document.model)
        self.focus_changed.emit()
        if self._unfocused_view:
            self.centre_on(*self._unfocused_view)
        else:
            self.fit()
        self.viewport().update()

    def _refocus(self, scene: FocusScene) -> None:
        """Make the focus follow an edit, or end it."""
        following = scene.following(self.document.model, self.document.selection.nodes, self.room())
        if following is None:
            self.leave_focus()
            return
        self.scene = following
        self.content_changed()
        self.focus_changed.emit()

    def _follow_selection(self) -> None:
        """End a focus if something outside it is selected, so that nothing is edited unseen."""
        if not self.focus:
            return
        selection = self.document.selection
        links = (*selection.arcs, *selection.hidden_causes, *selection.potentials)
        names = set(selection.nodes).union(*links) & self.document.model.nodes.keys()
        if selection.notes or not names <= self.scene.index.keys():
            self.leave_focus()

    def content_bounds(self) -> QRectF:
        """Return the area of the scene, with room above it for a causal graph's legend."""
        lines = len(self.scene.drawing.legend) if self.scene.model.causality else 0
        return self.scene.bounds.adjusted(0, -lines * LEGEND_LINE_HEIGHT, 0, 0)

    def hit(self, point: QPointF) -> Hit:
        """Return what is under a scene point, or within a few pixels of it."""
        return self.scene.hit(point, _REACH_PIXELS / max(self.zoom, _LEAST_REACH_ZOOM))

    def state_at(self, hit: Hit, point: QPointF) -> str | None:
        """Return the state whose row is under a point of the node that was hit, if rows show."""
        model = self.document.model
        if not hit.node or hit.rim:
            return None
        shows_rows = not isinstance(self.scene, PictureScene) and self.zoom >= DETAIL_ZOOM
        if not shows_rows or is_compact(model, hit.node):
            return None
        states = self.status.shown_states(model.variable(hit.node))
        row = row_at(self.scene.box(hit.node), point)
        return states[row] if 0 <= row < len(states) else None

    def toggle_state(self, name: str, state: str, exclude: bool = False) -> None:
        """Observe or exclude a state, or retract that finding if it is already entered."""
        title, model = selection_edits.toggled(self.document.model, name, state, exclude)
        self.document.apply(title, model)

    def toggle_folded(self, groups: Sequence[str]) -> None:
        """Unfold these groups if all are folded, and otherwise fold them."""
        are_folded = all(self.document.model.diagram.groups[name].folded for name in groups)
        with self.keeping_in_view():
            grouping.set_folded(self.document, groups, not are_folded)

    @contextmanager
    def keeping_in_view(self) -> Iterator[None]:
        """After an edit, show everything if all was in view before, and otherwise the selection."""
        showed_all = self.visible_area().contains(self.scene.bounds)
        yield
        if showed_all and not self.visible_area().contains(self.scene.bounds):
            self.fit()
        elif area := self.scene.extent(self.document.selection):
            self.bring_into_view(area)

    def _unfold_to(self, names: Sequence[str]) -> None:
        if self.focus and not self.scene.index.keys() >= set(names):
            self.leave_focus()
        if unseen := self.scene.folded_away.keys() & names:
            grouping.reveal(self.document, unseen)

    def preview(self, model: Network) -> None:
        """Show the nodes and notes where a drag has put them, which is not yet an edit."""
        self.scene = self.scene.moved(model)

    def reveal(self, name: str) -> None:
        """Bring a node into view, or say that it is hidden."""
        if name not in self.scene.index:
            self.leave_focus()
        if name in self.scene.folded_away:
            self.document.select(self.document.selection.united(Selection((name,))))
        if name not in self.scene.index:
            self.say(
                f"{name} is hidden. View › Hidden from the canvas (H) shows it.", fleeting=True
            )
            return
        box = self.scene.box(name)
        if self.zoom < _LEAST_REVEALING_ZOOM or not self.is_in_view(box):
            self.centre_on(box.center(), self.zoom if self.zoom >= DETAIL_ZOOM else 1.0)

    def is_in_view(self, box: QRectF) -> bool:
        """Return whether all of an area of the scene can be seen."""
        return self.visible_area().contains(box)

    def bring_into_view(self, box: QRectF) -> None:
        """Centre on an area of the scene, unless all of it can be seen."""
        if not self.is_in_view(box):
            self.centre_on(box.center(), self.zoom)

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        """Show a message at the bottom, or none if the text is empty."""
        self._refusing = False
        if role == "error":
            # A refusal may come during a drag. A view that has been panned is not fitted again.
            self.pan(QPointF())
        self.banner.say(text, role, fleeting)

    def show_refusal(self, error: StudioError) -> None:
        """Say why an edit is refused, and mark the cycle that it would make."""
        self.say(str(error), "error")
        self._cycle = set(pairwise(error.cycle)) if isinstance(error, CycleError) else set()
        self._refusing = True
        self.viewport().update()

    def clear_refusal(self) -> None:
        """Take a refusal away, but leave any other message."""
        if self._refusing:
            self.say("")
        self._cycle = set()

    def request_menu(self, point: QPointF) -> None:
        """Ask for the context menu at a scene point, selecting what is there if it is not yet."""
        clicked = self.hit(point).selection
        selection = self.document.selection
        if not clicked or selection.united(clicked) != selection:
            self.document.select(clicked)
        self.menu_point = point
        self.menu_requested.emit(self._on_screen(point))
        self.menu_point = None

    def _on_screen(self, point: QPointF) -> QPoint:
        return self.viewport().mapToGlobal(self.from_scene(point).toPoint())
