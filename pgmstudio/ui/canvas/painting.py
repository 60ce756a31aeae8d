"""Painting the scene of a network, with what the pointer, the selection and inference add."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPen

from pgmstudio.controller.document import Selection, Spotlight
from pgmstudio.engine.layout.drawing import LINK_WIDTH, BoxStyle, Link, Stroke
from pgmstudio.engine.layout.projection import CORNER, ROLE_COLOURS, is_compact
from pgmstudio.engine.model.evidence import Do
from pgmstudio.ui.canvas.causes import paint_distant_roles, paint_paths
from pgmstudio.ui.canvas.distant_nodes import DistantNodePainter
from pgmstudio.ui.canvas.drawing_painter import (
    CORNER_ZOOM,
    DETAIL_ZOOM,
    OVERVIEW_ZOOM,
    DrawingPainter,
)
from pgmstudio.ui.canvas.factors import SQUARE_STYLE, FactorScene
from pgmstudio.ui.canvas.groups import paint_folded, paint_frames
from pgmstudio.ui.canvas.nodes import NodePainter
from pgmstudio.ui.canvas.pixels import PictureScene, paint_picture
from pgmstudio.ui.canvas.scene import NOTE_PADDING, Hit, Scene
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.canvas.text import WRAPPED, font
from pgmstudio.ui.theme import mix

_FAULTY = Stroke("error", 2.4 * LINK_WIDTH)
_SPOTLIT = Stroke("warning", 2.6 * LINK_WIDTH)
_CHOSEN = Stroke("accent", 2 * LINK_WIDTH)
#: An arc into a node that is set from outside.
_CUT = Stroke("outline", dash="dotted")
#: In an overview, more squares than this would only hide the nodes.
_MOST_OVERVIEW_SQUARES = 2000
#: With more nodes in view, the overview begins sooner and has time only for their names.
_CROWDED_NODES = 300


@dataclass(frozen=True)
class Emphasis:
    """What the pointer and the selection add to the picture."""

    selection: Selection = field(default_factory=Selection)
    hover: Hit = field(default_factory=Hit)
    hovered_row: int = -1
    #: The arcs of a cycle that was refused.
    cycle: Collection[tuple[str, str]] = ()
    #: Outline each prior behind its posterior.
    ghosts: bool = False
    spotlight: Spotlight = field(default_factory=Spotlight)


def paint_scene(painter: DrawingPainter, scene: Scene, status: Status, emphasis: Emphasis) -> None:
    """Paint the frames, the notes, the links and the nodes, in that order."""
    paint_frames(painter, scene, emphasis.selection.groups)
    _paint_notes(painter, scene, emphasis)
    if isinstance(scene, PictureScene):
        selected = scene.shown(emphasis.selection)
        paint_picture(painter.painter, scene, status, selected, painter.theme)
        return
    if isinstance(scene, FactorScene):
        _paint_factors(painter, scene, status, emphasis)
    else:
        paint_paths(painter, scene, emphasis.spotlight)
        painter.paint_links(scene, _emphasised_links(painter, scene, status, emphasis))
    visible = painter.visible_boxes(scene)
    is_crowded = len(visible) > _CROWDED_NODES
    overview_zoom = CORNER_ZOOM if is_crowded else OVERVIEW_ZOOM
    if painter.zoom < overview_zoom:
        styles = _overview_styles(scene, status, emphasis)
        painter.paint_boxes(scene, visible, styles, overview_zoom)
        if not is_crowded:
            nodes = DistantNodePainter(painter, status, ghosts=False)
            for i in visible:
                box = scene.drawing.boxes[i]
                if node := scene.model.nodes.get(box.name):
                    nodes.paint_strip_over(scene.boxes[i], box, node.variable)
    else:
        _paint_nodes(painter, scene, status, emphasis)
    paint_folded(painter, scene, status, emphasis.selection.groups)
    paint_distant_roles(painter, scene)


def _paint_notes(drawing_painter: DrawingPainter, scene: Scene, emphasis: Emphasis) -> None:
    painter = drawing_painter.painter
    theme = drawing_painter.theme
    border = QPen(mix(theme.warning_tint, theme.warning, 0.3))
    painter.setFont(font(12))
    painter.setBrush(theme.warning_tint)
    for i, (note, area) in enumerate(zip(scene.model.diagram.notes, scene.notes, strict=True)):
        painter.setPen(QPen(theme.accent, 2) if i in emphasis.selection.notes else border)
        painter.drawRoundedRect(area, 3, 3)
        painter.setPen(theme.text)
        inside = area.adjusted(NOTE_PADDING, NOTE_PADDING, -NOTE_PADDING, 0)
        painter.drawText(inside, WRAPPED, note.text)


def _emphasised_links(
    painter: DrawingPainter, scene: Scene, status: Status, emphasis: Emphasis
) -> dict[int, Stroke]:
    """Return the strokes of the links in view that are not drawn as the model has them."""
    selection = emphasis.selection
    spotlight = emphasis.spotlight
    chosen = {*selection.arcs}
    if emphasis.hover.arc:
        chosen.add(emphasis.hover.arc)
    chosen_arches = {*selection.hidden_causes, *emphasis.hover.selection.hidden_causes}
    for variables in selection.potentials:
        chosen.update(permutations(variables, 2))
    faulty = {*emphasis.cycle, *((b, a) for a, b in emphasis.cycle)}
    for problem in status.problems.values():
        faulty.update(permutations(problem.potential, 2))
    intervened = {name for name, finding in status.evidence.items() if isinstance(finding, Do)}
    lone_node = selection.nodes[0] if len(selection.nodes) == 1 else None

    def stroke_of(arc: tuple[str, str], link: Link) -> Stroke | None:
        if link.two_headed:
            if arc in chosen_arches:
                return _CHOSEN._replace(dash=link.stroke.dash)
            is_lit = frozenset(arc) in spotlight.links
            return _SPOTLIT._replace(dash=link.stroke.dash) if is_lit else None
        if arc in faulty and arc not in chosen:
            return _FAULTY
        if frozenset(arc) in spotlight.links:
            return _SPOTLIT
        if arc in chosen:
            width = max(_CHOSEN.width, link.stroke.width + 1)
            return _CHOSEN._replace(width=width, dash=link.stroke.dash)
        # An undecided arc keeps its dashes, since it may not lead into the node at all.
        is_decided = link.directed and link.stroke.dash != "dashed" and not link.marks
        if is_decided and arc[1] in intervened:
            return _CUT
        if arc in spotlight.strengths:
            # Rounding lets links share a stroke, and those that do are painted together.
            return Stroke(width=LINK_WIDTH * (0.4 + 3.4 * round(spotlight.strengths[arc], 2)))
        return link.stroke._replace(colour="accent", shade=1.0) if lone_node in arc else None

    # Most links end at a node that nothing above mentions, and need not be looked at.
    pairs = [*chosen, *chosen_arches, *faulty, *spotlight.links, *spotlight.strengths]
    mentioned = intervened.union(selection.nodes[:1], *pairs)
    mentioned_boxes = [scene.index[name] for name in mentioned if name in scene.index]
    is_mentioned = np.isin(scene.drawing.ends, mentioned_boxes).any(axis=1)
    strokes = {}
    for i in np.flatnonzero(is_mentioned & painter.visible_links(scene)).tolist():
        link = scene.drawing.links[i]
        if stroke := stroke_of(scene.arc(link), link):
            strokes[i] = stroke._replace(dash=link.stroke.dash) if link.temporal else stroke
    return strokes


def _paint_factors(
    painter: DrawingPainter, scene: FactorScene, status: Status, emphasis: Emphasis
) -> None:
    colours: dict[frozenset[str], str] = {}
    for problem in status.problems.values():
        colours[frozenset(problem.potential or [problem.variable])] = "error"
    chosen = [*emphasis.selection.potentials, frozenset(emphasis.hover.factor)]
    chosen += [frozenset([name]) for name in emphasis.selection.nodes]
    colours.update(dict.fromkeys(chosen, "accent"))

    first_square = len(scene.names)
    styles = {}
    for factor, variables in enumerate(scene.factors):
        if colour := colours.get(frozenset(variables)):
            styles[first_square + factor] = SQUARE_STYLE._replace(fill=colour)
    graph = scene.factor_graph
    square_of_spoke = graph.drawing.ends[:, 0]
    spokes = np.flatnonzero(np.isin(square_of_spoke, list(styles))).tolist()
    painter.paint_links(graph, {i: Stroke(styles[square_of_spoke[i]].fill) for i in spokes})
    squares = [i for i in painter.visible_boxes(graph) if i >= first_square]
    if painter.zoom < OVERVIEW_ZOOM and len(squares) >= _MOST_OVERVIEW_SQUARES:
        squares = list(styles)
    painter.paint_boxes(graph, squares, styles)


def _overview_styles(scene: Scene, status: Status, emphasis: Emphasis) -> dict[int, BoxStyle]:
    """Return the styles of the nodes that stand out from far away, where only colour shows."""
    fills = {name: look.colour for name, look in scene.model.diagram.looks.items() if look.colour}
    fills |= {name: ROLE_COLOURS[role][0] for name, role in scene.model.causality.roles.items()}
    fills |= dict.fromkeys(status.evidence, "observed")
    fills |= dict.fromkeys([*status.problems, *status.conflict], "error")
    fills |= dict.fromkeys(emphasis.selection.nodes, "accent")
    styles = {fill: BoxStyle(fill=fill) for fill in set(fills.values())}
    index = scene.index
    return {index[name]: styles[fill] for name, fill in fills.items() if name in index}


def _paint_nodes(painter: DrawingPainter, scene: Scene, status: Status, emphasis: Emphasis) -> None:
    theme = painter.theme
    kind = NodePainter if painter.zoom >= DETAIL_ZOOM else DistantNodePainter
    nodes = kind(painter, status, emphasis.ghosts)
    selected = set(emphasis.selection.nodes)
    spotlight = emphasis.spotlight
    hover = emphasis.hover
    least_ring_width = 3 / painter.zoom
    for i in painter.visible_boxes(scene):
        if i >= len(scene.nodes):
            break
        box = scene.drawing.boxes[i]
        area = scene.boxes[i]
        name = box.name
        if name == hover.node and hover.rim:
            _paint_ring(painter, area, QPen(mix(theme.canvas, theme.accent, 0.35), 8))
        if name in selected:
            _paint_ring(painter, area, QPen(theme.accent, max(4, least_ring_width)))
        elif name in spotlight.ringed or name in spotlight.colliders:
            _paint_ring(painter, area, QPen(theme.warning, max(5, least_ring_width)))
        if name in spotlight.colliders:
            nodes.paint_tag(area, "collider", theme.warning, below=True)
        hovered_row = emphasis.hovered_row if name == hover.node else -1
        compact = is_compact(scene.model, name)
        nodes.paint(area, box, scene.model.nodes[name], compact, hovered_row)


def _paint_ring(drawing_painter: DrawingPainter, area: QRectF, pen: QPen) -> None:
    painter = drawing_painter.painter
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(area, CORNER, CORNER)
