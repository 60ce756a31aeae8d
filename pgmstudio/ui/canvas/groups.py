"""Painting groups: the frames of open ones, and the piles of cards that stand for folded ones."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPen

from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.layout.drawing import Box, BoxStyle, Stroke
from pgmstudio.engine.layout.groups import FRAME_PADDING, PILE_DEPTH, group_of
from pgmstudio.engine.layout.node_size import PADDING, TITLE_HEIGHT
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM, OVERVIEW_ZOOM, DrawingPainter
from pgmstudio.ui.canvas.scene import Hit, Scene
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.canvas.text import LEFT, draw_text
from pgmstudio.ui.theme import mix

_TITLE_PIXELS = 12
#: From far out, a frame's title keeps letters of this many pixels, and a sign this diameter.
_LEAST_TITLE_PIXELS = 9
_LEAST_SIGN_PIXELS = 11
_SIGN_SIZE = 18
_MOST_LISTED = 8


def paint_frames(shapes: DrawingPainter, scene: Scene, selected: Collection[str]) -> None:
    """Paint the frames of the open groups, the outer ones first."""
    for box, area in scene.frames:
        style = _selected(shapes, box.style) if box.name in selected else box.style
        shapes.paint_box(area, style)
    # A title that grows from far out rises above its frame, where the members leave it room.
    pixels = max(_TITLE_PIXELS, round(_LEAST_TITLE_PIXELS / shapes.zoom))
    for box, area in scene.frames:
        is_nested = bool(scene.model.diagram.groups[box.name].parent)
        if shapes.zoom >= OVERVIEW_ZOOM or not is_nested:
            height = max(TITLE_HEIGHT, 1.4 * pixels)
            top = area.top() + TITLE_HEIGHT + 2 - height
            title = QRectF(area.left(), top, area.width(), height)
            shapes.painter.setPen(shapes.theme.text)
            inside = title.adjusted(FRAME_PADDING, 0, -PADDING, 0)
            draw_text(shapes.painter, inside, box.label, pixels, LEFT, bold=True)


def paint_folded(
    shapes: DrawingPainter, scene: Scene, status: Status, selected: Collection[str]
) -> None:
    """Paint the boxes of the folded groups, with signs for the findings and problems in them."""
    if len(scene.nodes) == len(scene.names):
        return
    away = scene.model.diagram.groups.folded_away
    observed = [away[name] for name in status.evidence if name in away]
    faulty = {away[name] for name in _faulty(status) if name in away}
    for i in shapes.visible_boxes(scene):
        box = scene.drawing.boxes[i]
        if group := group_of(box.name):
            area = scene.boxes[i]
            count = len(scene.model.diagram.groups.variables(group))
            _paint_pile(shapes, area, box, count, group in selected)
            signs = [("!", shapes.theme.error)] if group in faulty else []
            if findings := observed.count(group):
                signs.append((str(findings), shapes.theme.observed))
            _paint_signs(shapes, area, signs)


def _faulty(status: Status) -> set[str]:
    names = set(status.conflict)
    for problem in status.problems.values():
        names.update(problem.potential or [problem.variable])
    return names


def _selected(shapes: DrawingPainter, style: BoxStyle) -> BoxStyle:
    return style._replace(outline=Stroke("accent", max(2.2, 1.8 / shapes.zoom)))


def _paint_pile(shapes: DrawingPainter, area: QRectF, box: Box, count: int, selected: bool) -> None:
    painter = shapes.painter
    style = _selected(shapes, box.style) if selected else box.style
    card = area.adjusted(0, 0, -PILE_DEPTH, -PILE_DEPTH)
    if shapes.zoom < OVERVIEW_ZOOM:
        card = area
    else:
        for depth in (PILE_DEPTH, PILE_DEPTH / 2):
            shapes.paint_box(card.translated(depth, depth), box.style)
    shapes.paint_box(card, style)
    painter.setPen(shapes.theme.text)
    if shapes.zoom < DETAIL_ZOOM:
        shapes.paint_name(card, box.label)
        return
    line = QRectF(card.left() + PADDING, card.top() + 7, card.width() - 2 * PADDING, 20)
    draw_text(painter, line, box.label, _TITLE_PIXELS, bold=True)
    painter.setPen(mix(shapes.theme.muted, shapes.theme.text, 0.4))
    draw_text(painter, line.translated(0, 18), counted(count, "node"), 11)


def _paint_signs(shapes: DrawingPainter, area: QRectF, signs: list[tuple[str, QColor]]) -> None:
    """Paint discs with a letter or a number on the top border, from the right."""
    painter = shapes.painter
    size = max(_SIGN_SIZE, _LEAST_SIGN_PIXELS / shapes.zoom)
    for place, (text, colour) in enumerate(signs):
        spot = QRectF(0, 0, size * max(1, 0.3 + 0.45 * len(text)), size)
        spot.moveCenter(area.topRight() - QPointF(PILE_DEPTH + (0.3 + 1.3 * place) * size, 0))
        painter.setPen(QPen(Qt.PenStyle.NoPen))
        painter.setBrush(colour)
        painter.drawRoundedRect(spot, size / 2, size / 2)
        painter.setPen(shapes.theme.on_observed)
        draw_text(painter, spot, text, round(0.65 * size), bold=True)


def group_tip(scene: Scene, status: Status, hit: Hit) -> str:
    """Return the tooltip of a group, or of a link that leads to a folded one."""
    model = scene.model
    if hit.merged is not None:
        return listing(scene.merged_links(hit.merged), _MOST_LISTED)
    group = model.diagram.groups[hit.group]
    names = model.diagram.groups.variables(hit.group)
    faulty = _faulty(status)
    parts = {
        counted(len(names), "node"): names,
        "Findings": [name for name in names if name in status.evidence],
        "Problems": [name for name in names if name in faulty],
    }
    lines = [hit.group, group.description]
    for heading, part in parts.items():
        if titles := [model.variable(name).title or name for name in part]:
            lines.append(f"{heading}: {listing(titles, _MOST_LISTED)}")
    lines.append(f"Double-click to {'unfold' if group.folded else 'fold'} it.")
    return "\n".join(filter(None, lines))
