"""Where everything on the canvas lies, and what is under a point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF

from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
from pgmstudio.engine.layout.groups import (
    GroupedDrawing,
    box_name,
    group_centres,
    group_of,
    grouped,
)
from pgmstudio.engine.layout.node_size import TITLE_HEIGHT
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
    """What lies under a point: a node, a link, a note, a factor, a group, or nothing."""

    node: str | None = None
    #: The point is on the node's border, where a drag draws an arc.
    rim: bool = False
    arc: tuple[str, str] | None = None
    note: int | None = None
    #: The variables of a square in the factor-graph view.
    factor: tuple[str, ...] = ()
    #: The ends of a two-headed arc.
    hidden_cause: tuple[str, str] | None = None
    #: A folded group, or an open one by its title or its border.
    group: str = ""
    #: The position of a link that leads to that folded group, if the point is on it.
    merged: int | None = None

    @property
    def selection(self) -> Selection:
        """What a click here selects."""
        if self.group:
            return Selection(groups=(self.group,))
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
        """``drawing`` has a box for each node that is not hidden. By default it is the graph.

        There, the members of a folded group have none, and the boxes of such groups come last.
        """
        super().__init__(drawing or grouped(model, project(model)))
        self.model = model
        #: The names of the boxes that are nodes.
        self.nodes = self.names
        #: The nodes that have no box because a group's stands for them, each with that group.
        self.folded_away: Mapping[str, str] = {}
        if isinstance(self.drawing, GroupedDrawing):
            self.nodes = [name for name in self.names if not group_of(name)]
            self.folded_away = model.diagram.groups.folded_away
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
        centres = group_centres(model.diagram) if self.folded_away else {}
        for box in self.drawing.boxes:
            position = centres.get(group_of(box.name)) or model.diagram.look(box.name).position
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
        source, target = self.drawing.ends[link]
        if group := group_of(self.names[target]) or group_of(self.names[source]):
            return Hit(group=group, merged=int(link))
        return Hit(hidden_cause=arc) if self.drawing.two_headed[link] else Hit(arc=arc)

    def merged_links(self, link: int) -> list[str]:
        """Return, in words, the model's links between the boxes at the ends of a link."""
        ends = {self.names[end] for end in self.drawing.ends[link]}
        whole = project(self.model)
        texts = []
        for other in whole.links:
            first, second = whole.boxes[other.source], whole.boxes[other.target]
            if {self.box_of(first.name), self.box_of(second.name)} == ends:
                symbol = "↔" if other.two_headed else "→" if other.directed else "–"
                texts.append(f"{first.label} {symbol} {second.label}")
        return texts

    def box_of(self, node: str) -> str:
        """Return the name of a node's own box, or of the folded group's that stands for it."""
        return box_name(self.folded_away[node]) if node in self.folded_away else node

    @cached_property
    def frames(self) -> list[tuple[Box, QRectF]]:
        """The frame of each open group with its rectangle, the outer ones first."""
        boxes = self.drawing.frame_boxes if isinstance(self.drawing, GroupedDrawing) else []
        return list(zip(boxes, DrawingScene(Drawing(tuple(boxes))).boxes, strict=True))

    @cached_property
    def group_areas(self) -> dict[str, QRectF]:
        """The rectangle of each group that shows, open or folded, the outer ones first."""
        areas = {box.name: area for box, area in self.frames}
        return areas | {group_of(name): self.box(name) for name in self.names[len(self.nodes) :]}

    def group_at(self, point: QPointF) -> str:
        """Return the innermost group whose frame or box holds a point, or ""."""
        areas = reversed(self.group_areas.items())
        return next((name for name, area in areas if area.contains(point)), "")

    def selection_of(self, boxes: Sequence[str]) -> Selection:
        """Return the selection of the nodes and folded groups that have these boxes."""
        nodes = tuple(name for name in boxes if not group_of(name))
        return Selection(nodes, groups=tuple(filter(None, map(group_of, boxes))))

    def as_shown(self, selection: Selection) -> Selection:
        """Return the selection with each folded group in the place of its selected members."""
        if not self.folded_away:
            return selection
        boxes = self.selection_of(list(dict.fromkeys(map(self.box_of, selection.nodes))))
        return replace(selection, nodes=()).united(boxes)

    @cached_property
    def bounds(self) -> QRectF:
        """The area that holds the graph and the notes."""
        return reduce(QRectF.united, self.notes, super().bounds)

    def shown(self, selection: Selection) -> list[str]:
        """Return the selected nodes that are not hidden."""
        return [name for name in selection.nodes if name in self.index]

    def extent(self, selection: Selection) -> QRectF:
        """Return the area that holds the selected nodes, groups and notes."""
        areas = [self.box(name) for name in self.shown(selection)]
        areas += [self.group_areas[name] for name in selection.groups if name in self.group_areas]
        areas += [self.notes[note] for note in selection.notes]
        return reduce(QRectF.united, areas, QRectF())

    def inside(self, area: QRectF) -> Selection:
        """Return the nodes, folded groups and notes that an area touches."""
        boxes = [self.names[i] for i in np.flatnonzero(self.boxes_touching(area))]
        notes = tuple(i for i, note in enumerate(self.notes) if area.intersects(note))
        return replace(self.selection_of(boxes), notes=notes)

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
            return self._box_hit(topmost, rim=depth < min(reach / 3, _RIM_DEPTH))
        if len(outside_by) and outside_by.min() <= reach:
            return self._box_hit(int(outside_by.argmin()), rim=True)
        for note in reversed(range(len(self.notes))):
            if self.notes[note].contains(point):
                return Hit(note=note)
        links, distances = self.links_near(point, reach)
        return (
            self.link_hit(links[distances.argmin()])
            if len(links)
            else self._frame_hit(point, reach)
        )

    def _box_hit(self, box: int, rim: bool) -> Hit:
        name = self.names[box]
        return Hit(group=group_of(name)) if group_of(name) else Hit(name, rim)

    def _frame_hit(self, point: QPointF, reach: float) -> Hit:
        """Return the frame whose title or border is under a point. Its inside counts as canvas."""
        for box, area in reversed(self.frames):
            body = area.adjusted(reach, TITLE_HEIGHT, -reach, -reach)
            is_near = area.adjusted(-reach / 2, -reach / 2, reach / 2, reach / 2).contains(point)
            if is_near and not body.contains(point):
                return Hit(group=box.name)
        return Hit()
