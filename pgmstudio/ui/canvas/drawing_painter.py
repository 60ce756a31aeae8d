"""The one painter of links and boxes, for the canvas and for every other drawing."""

from collections.abc import Iterable, Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF, qGray

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import (
    ARROW,
    CIRCLE,
    CIRCLE_RADIUS,
    HEAD_LENGTH,
    are_straight,
    arrowheads,
    circles,
    head_length,
    marked_ends,
    plain_marks,
    shafts,
)
from pgmstudio.engine.layout.drawing import (
    LINK_WIDTH,
    SIGN_RADIUS,
    TAG_HEIGHT,
    TAG_PIXELS,
    Box,
    BoxStyle,
    Stroke,
    Tag,
    group_by_stroke,
)
from pgmstudio.ui.canvas.drawing_scene import DrawingScene, as_lines, as_paths
from pgmstudio.ui.canvas.names import draw_name
from pgmstudio.ui.canvas.text import draw_backed_text, draw_text
from pgmstudio.ui.theme import Theme, mix

#: Below this zoom ordinary text is too small to read, and titles are enlarged.
DETAIL_ZOOM = 0.56
#: Below this zoom corners are too small to see, and rounding them is most of the work.
CORNER_ZOOM = 0.3
#: Below this zoom only names can be read, and boxes and links are painted in bulk.
OVERVIEW_ZOOM = 0.22
#: An overview with more boxes in view has no time for their names.
_MOST_NAMED_BOXES = 1500
#: A name needs a box of this many pixels, or it would run into its neighbours' names.
_LEAST_NAMED_WIDTH = 8
_LEAST_NAMED_HEIGHT = 4
#: A name keeps this many pixels from the sides of a box that is wider than the second number.
_NAME_MARGIN = 2
_NARROW_BOX = 36

#: A line of one pixel or less takes Qt's fast path. With more links in view than the first
#: number, the thin ones take it; with more than the second, all do.
_CROWDED_LINKS = 150
_DENSE_LINKS = 1500
_CROWDED_SHADE = 0.6
_CROWDED_SIGNS = 60
#: From far out, a plain link stays one pixel wide, and a thicker one this share of its width.
_LEAST_THICK_SCALE = 0.6
#: From far out, an arrowhead stays this many pixels long.
_LEAST_HEAD_PIXELS = 6.5
#: From far out, the disc of a sign keeps a radius of this many pixels.
_LEAST_SIGN_PIXELS = 4.5
#: What lies this near the area may reach into it with an arrowhead, a ring or a tag.
_MARGIN = 20
#: A wider line has the dashes of one that is this wide.
_WIDEST_DASHED = 1.6
_PEN_STYLES = {
    "solid": Qt.PenStyle.SolidLine,
    "dashed": Qt.PenStyle.DashLine,
    "dotted": Qt.PenStyle.DotLine,
    "dash-dotted": Qt.PenStyle.DashDotLine,
}
_SMOOTH = QPainter.RenderHint.Antialiasing


class DrawingPainter:
    """Paints what lies in ``area``, with a painter that already maps scene coordinates.

    Lines and arrowheads keep a legible size however small the zoom.
    """

    def __init__(self, painter: QPainter, theme: Theme, area: QRectF, zoom: float) -> None:
        self.painter = painter
        self.theme = theme
        self.zoom = zoom
        self._area = area.adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
        painter.setRenderHint(_SMOOTH)

    def colour(self, name: str) -> QColor:
        """Return a drawing's colour in this theme."""
        return QColor(name) if name.startswith("#") else getattr(self.theme, name)

    def fill_colour(self, style: BoxStyle) -> QColor:
        """Return the colour inside a box that has a fill."""
        colour = self.colour(style.fill)
        return colour if style.shade == 1 else mix(self.theme.surface, colour, style.shade)

    def pen(self, stroke: Stroke, scale: float = 1.0) -> QPen:
        """Return the pen of a stroke, with its width scaled. A scale of 0 gives a hairline."""
        colour = mix(self.theme.canvas, self.colour(stroke.colour), stroke.shade)
        pen = QPen(colour, stroke.width * scale, _PEN_STYLES[stroke.dash], Qt.PenCapStyle.FlatCap)
        if stroke.dash == "dashed" and stroke.width > _WIDEST_DASHED:
            # Qt's dashes grow with the width, until a short, strong arc is one dash.
            pen.setDashPattern([part * _WIDEST_DASHED / stroke.width for part in pen.dashPattern()])
        return pen

    def visible_boxes(self, scene: DrawingScene) -> list[int]:
        """Return the positions of the boxes that are worth painting."""
        return np.flatnonzero(scene.boxes_touching(self._area)).tolist()

    def visible_links(self, scene: DrawingScene) -> Flags:
        """Return, for each link, whether it is worth painting."""
        return scene.links_touching(self._area)

    def paint(self, scene: DrawingScene) -> None:
        """Paint the links, and the boxes over them."""
        self.paint_links(scene)
        self.paint_boxes(scene, self.visible_boxes(scene))

    def paint_links(self, scene: DrawingScene, strokes: Mapping[int, Stroke] | None = None) -> None:
        """Paint the links and their labels. Those in ``strokes`` take that stroke, on top."""
        strokes = strokes or {}
        visible = self.visible_links(scene)
        count = int(visible.sum())
        ordinary = visible.copy()
        ordinary[list(strokes)] = False
        for stroke, links in scene.drawing.links_by_stroke.items():
            is_dense = count > _DENSE_LINKS and self.zoom < 1
            self._paint_alike(scene, links[ordinary[links]], stroke, count, is_dense)
        for stroke, links in group_by_stroke(strokes.items()).items():
            self._paint_alike(scene, links[visible[links]], stroke, count, is_dense=False)
        if self.zoom >= OVERVIEW_ZOOM:
            self._paint_link_labels(scene, strokes)
            # In a crowd, signs would hide the graph, so only the links that stand out have them.
            is_crowded = count > _CROWDED_SIGNS and self.zoom < DETAIL_ZOOM
            if not is_crowded:
                self._paint_signs(scene, np.flatnonzero(ordinary), "arc")
            for stroke, links in group_by_stroke(strokes.items()).items():
                self._paint_signs(scene, links, stroke.colour)

    def _paint_signs(self, scene: DrawingScene, links: Ints, colour: str) -> None:
        """Paint a plus or a minus in a disc on each of these links that has a sign."""
        scale = max(1.0, _LEAST_SIGN_PIXELS / SIGN_RADIUS / self.zoom)
        radius = SIGN_RADIUS * scale
        centres, bars = scene.drawing.sign_shapes(links, radius)
        rim = Stroke(colour, 1.0)
        self.painter.setPen(self.pen(rim, scale))
        self.painter.setBrush(self.theme.surface)
        for x, y in centres.tolist():
            self.painter.drawEllipse(QPointF(x, y), radius, radius)
        self.painter.setPen(self.pen(Stroke(rim.label_colour, 1.6), scale))
        self.painter.drawLines(as_lines(bars[:, 0], bars[:, 1]))

    def _paint_alike(
        self, scene: DrawingScene, links: Ints, stroke: Stroke, in_view: int, is_dense: bool
    ) -> None:
        """Paint links that share a stroke, more cheaply the more are in view."""
        if not len(links):
            return
        curves = scene.drawing.curves[links]
        marks = scene.drawing.marks[links]
        if stroke.width == LINK_WIDTH and in_view > _CROWDED_LINKS:
            faint = stroke._replace(shade=_CROWDED_SHADE) if stroke.colour == "arc" else stroke
            self.paint_whole_links(scene, links, self.pen(faint, 0), smooth=True)
            if self.zoom >= OVERVIEW_ZOOM:
                self._paint_open_heads(curves, marks, stroke)
        elif is_dense:
            # With this many lines, smooth edges and dashes cost more than they give.
            pen = self.pen(stroke._replace(dash="solid"), 0)
            self.paint_whole_links(scene, links, pen, smooth=False)
            self.painter.setRenderHint(_SMOOTH, False)
            self._paint_open_heads(curves, marks, stroke)
            self.painter.setRenderHint(_SMOOTH)
        else:
            self.paint_marked_curves(curves, marks, stroke)

    def paint_curves(self, curves: Floats, directed: Flags, stroke: Stroke) -> None:
        """Paint curves of shape (links, points, 2), with an arrowhead on each that is directed."""
        self.paint_marked_curves(curves, plain_marks(directed), stroke)

    def paint_marked_curves(self, curves: Floats, marks: Ints, stroke: Stroke) -> None:
        """Paint curves with the marks at their ends, which are as in ``Drawing.marks``."""
        least_scale = 1 / LINK_WIDTH if stroke.width <= LINK_WIDTH else _LEAST_THICK_SCALE
        pen = self.pen(stroke, max(1.0, least_scale / self.zoom))
        length = max(head_length(pen.widthF()), self._least_head_length())
        self.paint_lines(shafts(curves, marks, length), are_straight(curves), pen)
        self._paint_circles(marked_ends(curves, marks, CIRCLE), length, pen)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(pen.color())
        for corners in arrowheads(marked_ends(curves, marks, ARROW), length).tolist():
            self.painter.drawConvexPolygon(QPolygonF([QPointF(x, y) for x, y in corners]))

    def paint_lines(self, curves: Floats, is_straight: Flags, pen: QPen) -> None:
        """Paint curves with nothing at their ends."""
        # Qt draws straight lines several times faster than paths.
        self.painter.setPen(pen)
        self.painter.drawLines(as_lines(curves[is_straight, 0], curves[is_straight, -1]))
        for path in as_paths(curves[~is_straight]):
            self.painter.strokePath(path, pen)

    def _paint_circles(self, curves: Floats, length: float, pen: QPen) -> None:
        self.painter.setPen(QPen(pen.color(), pen.widthF()))
        self.painter.setBrush(self.theme.canvas)
        radius = CIRCLE_RADIUS * length
        for x, y in circles(curves, length).tolist():
            self.painter.drawEllipse(QPointF(x, y), radius, radius)

    def _least_head_length(self) -> float:
        return max(HEAD_LENGTH, _LEAST_HEAD_PIXELS / max(self.zoom, OVERVIEW_ZOOM))

    def paint_whole_links(self, scene: DrawingScene, links: Ints, pen: QPen, smooth: bool) -> None:
        """Paint links right up to their ends and without marks, which is the quickest way."""
        is_straight = scene.is_straight[links]
        self.painter.setRenderHint(_SMOOTH, smooth)
        self.painter.setPen(pen)
        self.painter.drawLines([scene.lines[link] for link in links[is_straight].tolist()])
        for link in links[~is_straight].tolist():
            self.painter.strokePath(scene.paths[link], pen)
        self.painter.setRenderHint(_SMOOTH)

    def _paint_open_heads(self, curves: Floats, marks: Ints, stroke: Stroke) -> None:
        """Paint each arrowhead as two lines, so that all can be drawn in one call."""
        length = self._least_head_length()
        pen = self.pen(stroke._replace(dash="solid"), 0)
        self._paint_circles(marked_ends(curves, marks, CIRCLE), length, pen)
        tips, lefts, rights = arrowheads(marked_ends(curves, marks, ARROW), length).swapaxes(0, 1)
        self.painter.setPen(pen)
        self.painter.drawLines(as_lines(tips, lefts) + as_lines(tips, rights))

    def _paint_link_labels(self, scene: DrawingScene, strokes: Mapping[int, Stroke]) -> None:
        for i, numbers in scene.drawing.link_labels.items():
            area = QRectF(*numbers.tolist())
            if area.intersects(self._area):
                link = scene.drawing.links[i]
                self.painter.setPen(self.colour(strokes.get(i, link.stroke).label_colour))
                draw_backed_text(self.painter, area, link.label, 12, self.theme.canvas)

    def paint_boxes(
        self,
        scene: DrawingScene,
        boxes: Iterable[int],
        styles: Mapping[int, BoxStyle] | None = None,
        overview_zoom: float = OVERVIEW_ZOOM,
    ) -> None:
        """Paint these boxes and the labels inside them. Those in ``styles`` take that style."""
        styles = styles or {}
        in_bulk: dict[BoxStyle, list[int]] = {}
        for i in boxes:
            box = scene.drawing.boxes[i]
            style = styles.get(i, box.style)
            if self.zoom < overview_zoom and style.shape != "circle":
                in_bulk.setdefault(style, []).append(i)
            else:
                area = self.paint_strip(scene.boxes[i], box.tag)
                self.paint_box(area, style)
                self._paint_box_label(area, box, style)
        self.painter.setRenderHint(_SMOOTH, False)
        for style, alike in in_bulk.items():
            self._use_style(style, outline_scale=0)
            self.painter.drawRects([scene.boxes[i] for i in alike])
        self.painter.setRenderHint(_SMOOTH)
        if sum(map(len, in_bulk.values())) <= _MOST_NAMED_BOXES:
            for style, alike in in_bulk.items():
                self.painter.setPen(self._ink(style))
                for i in alike:
                    if scene.drawing.boxes[i].style.enlarges_text:
                        self.paint_name(scene.boxes[i], scene.drawing.boxes[i].label)

    def _ink(self, style: BoxStyle) -> QColor:
        """Return the colour of text that stands out best in a box of this style."""
        fill = self.fill_colour(style) if style.fill else self.theme.canvas
        inks = self.theme.text, self.theme.canvas
        return max(inks, key=lambda ink: abs(qGray(ink.rgb()) - qGray(fill.rgb())))

    def name_area(self, area: QRectF) -> QRectF:
        """Return the part of a box that a name may fill from far out."""
        margin = _NAME_MARGIN / self.zoom if area.width() * self.zoom > _NARROW_BOX else 0
        return area.adjusted(margin, 0, -margin, 0)

    def paint_name(self, area: QRectF, name: str) -> None:
        """Fill a box with its name, in the painter's pen and in letters that can be read."""
        size = area.size() * self.zoom
        if size.width() >= _LEAST_NAMED_WIDTH and size.height() >= _LEAST_NAMED_HEIGHT:
            draw_name(self.painter, self.name_area(area), name, self.zoom)

    def paint_strip(self, area: QRectF, tag: Tag | None) -> QRectF:
        """Paint a box's tag, if it has one, and return the area that is left for the box."""
        if tag is None:
            return area
        self.paint_box(area, tag.style)
        self.painter.setPen(self.colour(tag.ink))
        strip = area.adjusted(0, area.height() - TAG_HEIGHT, 0, 0)
        draw_text(self.painter, strip, tag.text, TAG_PIXELS, bold=True)
        return area.adjusted(0, 0, 0, -TAG_HEIGHT)

    def paint_box(self, area: QRectF, style: BoxStyle) -> None:
        """Fill and outline one box, without a label."""
        self._use_style(style, outline_scale=1)
        self.draw_shape(area, style)

    def _use_style(self, style: BoxStyle, outline_scale: float) -> None:
        outline = style.outline
        self.painter.setPen(self.pen(outline, outline_scale) if outline else Qt.PenStyle.NoPen)
        self.painter.setBrush(self.fill_colour(style) if style.fill else Qt.BrushStyle.NoBrush)

    def draw_shape(self, area: QRectF, style: BoxStyle) -> None:
        """Draw the shape of a box with the painter's own pen and brush."""
        corner = style.corner
        if style.shape == "circle":
            self.painter.drawEllipse(area)
        elif not corner or self.zoom < CORNER_ZOOM:
            self.painter.drawRect(area)
        elif style.shape == "octagon":
            tall = area.adjusted(corner, 0, -corner, 0)
            wide = area.adjusted(0, corner, 0, -corner)
            right = [tall.topRight(), wide.topRight(), wide.bottomRight(), tall.bottomRight()]
            left = [tall.bottomLeft(), wide.bottomLeft(), wide.topLeft(), tall.topLeft()]
            self.painter.drawConvexPolygon(QPolygonF([*right, *left]))
        else:
            self.painter.drawRoundedRect(area, corner, corner)

    def _paint_box_label(self, area: QRectF, box: Box, style: BoxStyle) -> None:
        if not box.label or box.label_offset:
            return
        inside = area.adjusted(3, 0, -3, 0)
        self.painter.setPen(self.theme.text)
        if style.enlarges_text and self.zoom < DETAIL_ZOOM:
            self.paint_name(area, box.label)
        else:
            draw_text(self.painter, inside, box.label, style.text_size, bold=style.bold)
