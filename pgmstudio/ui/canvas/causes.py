"""What a causal question adds to the canvas: its lit paths, their key, and roles from far out."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetricsF

from pgmstudio.controller.document import PathLink, Spotlight
from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.layout.curves import HEAD_LENGTH, shafts
from pgmstudio.engine.layout.drawing import TAG_HEIGHT, TAG_PIXELS, Stroke
from pgmstudio.ui.canvas.drawing_painter import DETAIL_ZOOM, DrawingPainter
from pgmstudio.ui.canvas.scene import Scene
from pgmstudio.ui.canvas.text import draw_text, font

#: Blue and orange stay apart under every kind of colour blindness, and one band is broken too.
CAUSAL = "#1a9fd4"
BIASING = "#f07800"
_BAND_WIDTH = 9
_LEAST_BAND_PIXELS = 3
#: The lengths of a broken band's pieces and gaps, in widths of the band.
_PIECES = [1.1, 0.55]
#: Painting costs by the piece, so with more bands in view they have longer ones and plain edges.
_CROWDED_BANDS = 50
_CROWDED_PIECES = [3.2, 1.0]


def path_key(spotlight: Spotlight) -> list[tuple[str, str]]:
    """Return the legend's lines for the paths that are lit, as (text, colour)."""
    keys = [
        ("Solid band: causal path", CAUSAL, spotlight.causal),
        ("Broken band: open biasing path", BIASING, spotlight.biasing),
    ]
    return [(text, colour) for text, colour, links in keys if links]


def paint_paths(painter: DrawingPainter, scene: Scene, spotlight: Spotlight) -> None:
    """Paint a band under each lit link, so that the link keeps its own marks and dashes."""
    scale = max(1.0, _LEAST_BAND_PIXELS / _BAND_WIDTH / painter.zoom)
    for colour, links in ((CAUSAL, spotlight.causal), (BIASING, spotlight.biasing)):
        if not links:
            continue
        pen = painter.pen(Stroke(colour, _BAND_WIDTH, shade=0.62), scale)
        lit = _are_among(scene, links) & painter.visible_links(scene)
        is_crowded = lit.sum() > _CROWDED_BANDS and painter.zoom < 1
        if colour == BIASING:
            pen.setDashPattern(_CROWDED_PIECES if is_crowded else _PIECES)
        if is_crowded:
            painter.paint_whole_links(scene, np.flatnonzero(lit), pen, smooth=False)
        else:
            lines = shafts(scene.drawing.curves[lit], scene.drawing.marks[lit], HEAD_LENGTH)
            painter.paint_lines(lines, scene.is_straight[lit], pen)


def _are_among(scene: Scene, links: Collection[PathLink]) -> Flags:
    if scene.folded_away:
        links = [(scene.box_of(a), scene.box_of(b), two_headed) for a, b, two_headed in links]
    sought = {*links, *((b, a, two_headed) for a, b, two_headed in links)}
    drawn = zip(scene.arcs, scene.drawing.two_headed.tolist(), strict=True)
    return np.array([(a, b, two_headed) in sought for (a, b), two_headed in drawn], np.bool_)


def paint_distant_roles(painter: DrawingPainter, scene: Scene) -> None:
    """Name the treatment and the outcome in legible letters, when their strips are too small."""
    if painter.zoom >= DETAIL_ZOOM:
        return
    pixels = round(TAG_PIXELS / painter.zoom)
    for name, role in scene.model.causality.roles.items():
        tag = scene.drawing.boxes[scene.index[name]].tag if name in scene.index else None
        if tag and role in ("treatment", "outcome"):
            box = scene.box(name)
            width = QFontMetricsF(font(pixels, True)).horizontalAdvance(tag.text) + pixels
            top = box.bottom() - TAG_HEIGHT
            area = QRectF(box.center().x() - width / 2, top, width, 1.4 * pixels)
            painter.paint_box(area, tag.style)
            painter.painter.setPen(painter.colour(tag.ink))
            draw_text(painter.painter, area, tag.text, pixels, bold=True)
