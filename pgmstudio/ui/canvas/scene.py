"""Where everything on the canvas lies, and what is under a point."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF

from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.layout.drawing import Drawing, Link
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.transitions import previous_step_name
from pgmstudio.ui.canvas.drawing_scene import DrawingScene, as_array
from pgmstudio.ui.canvas.text import WRAPPED, font

NOTE_PADDING = 9
_MOST_NOTE_WIDTH = 240
_LEAST_NOTE_WIDTH = 60
_LEAST_NOTE_HEIGHT = 14
#: How far inside a node's border its rim reaches at most.
_RIM_DEPTH = 3
#: The room that a new node needs, and the grid on which it is looked for.
_NEW_NODE_ROOM = QRectF(-100, -58, 200, 116)
_FREE_SPOT_STEP = (95, 60)
_FREE_SPOT_STEPS = 12


@lru_cache(maxsize=256)
def _note_size(text: str) -> tuple[float, float]:
    room = QRectF(0, 0, _MOST_NOTE_WIDTH, 1e5)
    area = QFontMetricsF(font(12)).boundingRect(room, WRAPPED, text)
    width = max(area.width(), _LEAST_NOTE_WIDTH) + 2 * NOTE_PADDING + 2
    return width, max(area.height(), _LEAST_NOTE_HEIGHT) + 2 * NOTE_PADDING


def grid_offsets(steps: int, step_size: tuple[float, float]) -> Floats:
    """Return the points of a grid around the origin, the nearest first, shape (points, 2)."""
    offsets = np.mgrid[-steps : steps + 1, -steps : steps + 1].reshape(2, -1).T * step_size
    return np.asarray(offsets[np.argsort(np.hypot(*offsets.T), kind="stable")], np.float64)


@dataclass(frozen=True)
class Hit:
    """What lies under a point: a node, a link, a note, a factor, or nothing."""

    node: str | None = None
    #: The point is on the node's border, where a drag draws an arc.
    rim: bool = False
    arc: tuple[str, str] | None = None
    note: int | None = None
    #: The variables of a square in the factor-graph view.
    factor: tuple[str, ...] = ()
    #: The ends of a two-headed arc.
    hidden_cause: tuple[str, str] | None = None

    @property
    def selection(self) -> Selection:
        """What a click here selects."""
        if self.factor:
            return Selection.of_table(self.factor)
        if self.hidden_cause:
            return Selection(hidden_causes=(self.hidden_cause,))
        return Selection(
            () if self.node is None else (self.node,),
            () if self.arc is None else (self.arc,),
            () if self.note is None else (self.note,),
        )


class Scene(DrawingScene):
    """The geometry of one network and its notes. It is immutable, like the network."""

    #: Whether nodes stand where the diagram puts them, and so can be dragged.
    movable = True

    def __init__(self, model: Network, drawing: Drawing | None = None) -> None:
        """``drawing`` has a box for each node that is not hidden. By default it is the graph."""
        super().__init__(drawing or project(model))
        self.model = model
        self.notes = [
            QRectF(*note.position, *_note_size(note.text)) for note in model.diagram.notes
        ]

    def shows(self, model: Network) -> bool:
        """Return whether the scene is still true of this version of its model."""
        return (
            model.shares_tables(self.model)
            and model.diagram is self.model.diagram
            and model.causality == self.model.causality
        )

    def moved(self, model: Network) -> "Scene":
        """Return the scene of a version of the model in which only positions differ."""
        return Scene(model, self._moved_drawing(model))

    def _moved_drawing(self, model: Network) -> Drawing:
        boxes = []
        for box in self.drawing.boxes:
            position = model.diagram.look(box.name).position
            boxes.append(box if position == box.centre else box._replace(centre=position))
        return self.drawing.dragged_to(tuple(boxes))

    def arc(self, link: Link) -> tuple[str, str]:
        """Return the two names by which a link is selected, as in ``Network.edges``."""
        parent = self.names[link.source]
        return previous_step_name(parent) if link.temporal else parent, self.names[link.target]

    @cached_property
    def arcs(self) -> list[tuple[str, str]]:
        """The names of every link."""
        return [self.arc(link) for link in self.drawing.links]

    def link_hit(self, link: int) -> Hit:
        """Return what a point on the link at this position hits."""
        arc = self.arcs[link]
        return Hit(hidden_cause=arc) if self.drawing.two_headed[link] else Hit(arc=arc)

    @cached_property
    def bounds(self) -> QRectF:
        """The area that holds the graph and the notes."""
        return reduce(QRectF.united, self.notes, super().bounds)

    def shown(self, selection: Selection) -> list[str]:
        """Return the selected nodes that are not hidden."""
        return [name for name in selection.nodes if name in self.index]

    def extent(self, selection: Selection) -> QRectF:
        """Return the area that holds the selected nodes and notes."""
        areas = [self.box(name) for name in self.shown(selection)]
        areas += [self.notes[note] for note in selection.notes]
        return reduce(QRectF.united, areas, QRectF())

    def inside(self, area: QRectF) -> Selection:
        """Return the nodes and notes that an area touches."""
        return Selection(
            nodes=tuple(self.names[i] for i in np.flatnonzero(self.boxes_touching(area))),
            notes=tuple(i for i, note in enumerate(self.notes) if area.intersects(note)),
        )

    def free_spot(self, near: QPointF) -> QPointF:
        """Return the nearest place on a coarse grid where a new node would touch nothing."""
        for dx, dy in grid_offsets(_FREE_SPOT_STEPS, _FREE_SPOT_STEP).tolist():
            spot = near + QPointF(dx, dy)
            if not self.inside(_NEW_NODE_ROOM.translated(spot)):
                return spot
        return QPointF(self.bounds.right() + 120, near.y())

    def hit(self, point: QPointF, reach: float) -> Hit:
        """Return what is under a point. A miss by up to ``reach`` scene units still counts."""
        outside_by = (np.abs(as_array(point) - self.centres) - self.halves).max(axis=1)
        under = np.flatnonzero(outside_by <= 0)
        if len(under):
            topmost = under[-1]
            depth = -outside_by[topmost]
            return Hit(self.names[topmost], rim=depth < min(reach / 3, _RIM_DEPTH))
        if len(outside_by) and outside_by.min() <= reach:
            return Hit(self.names[outside_by.argmin()], rim=True)
        for note in reversed(range(len(self.notes))):
            if self.notes[note].contains(point):
                return Hit(note=note)
        links, distances = self.links_near(point, reach)
        return self.link_hit(links[distances.argmin()]) if len(links) else Hit()
