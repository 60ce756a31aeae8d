"""The canvas, or anything else that is painted, as a PNG, SVG or PDF file."""

import math
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from pgmstudio.controller.document import Spotlight
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.files import extension, write_atomically
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.causes import path_key
from pgmstudio.ui.canvas.drawing_painter import DrawingPainter
from pgmstudio.ui.canvas.overlays import (
    LEGEND_LINE_HEIGHT,
    legend_width,
    paint_caption,
    paint_legend,
)
from pgmstudio.ui.canvas.painting import Emphasis, paint_scene
from pgmstudio.ui.canvas.scene import Scene
from pgmstudio.ui.canvas.status import Status

KINDS = {".png": "PNG picture", ".svg": "SVG drawing", ".pdf": "PDF page"}
MARGINS = QMarginsF(20, 20, 20, 20)
#: A picture with a caption is at least this wide, and so has about this many characters a line.
CAPTION_WIDTH = 560
_CAPTION_CHARACTERS = 75
_CAPTION_LINE_HEIGHT = 18

_PNG_SCALE = 2
_MOST_PIXELS = 60e6
_LONGEST_SIDE = 30_000
_PIXELS_AN_INCH = 96
_POINTS_AN_INCH = 72
#: PDF readers refuse pages longer than 200 inches.
_LONGEST_PAGE = 14_000

_Draw = Callable[[QPainter], None]


def export_picture(scene: Scene, status: Status, ghosts: bool, path: Path, lit: Spotlight) -> None:
    """Write the whole model in full detail, on white whatever the theme.

    Of what is ``lit``, the causal and the biasing paths are kept.
    """
    paths = Spotlight(causal=lit.causal, biasing=lit.biasing)
    legend = [*scene.drawing.legend, *path_key(paths)]
    area = scene.bounds.marginsAdded(MARGINS)
    area.setWidth(max(area.width(), legend_width(legend)))
    area.setTop(area.top() - LEGEND_LINE_HEIGHT * len(legend))
    if status.caption:
        lines = sum(1 + len(line) // _CAPTION_CHARACTERS for line in status.caption.splitlines())
        area.setWidth(max(area.width(), CAPTION_WIDTH))
        area.setTop(area.top() - _CAPTION_LINE_HEIGHT * lines - 12)

    def draw(painter: QPainter) -> None:
        colours = theme.load("light")
        below = paint_caption(painter, QRectF(QPointF(), area.size()), status, colours)
        paint_legend(painter, below, legend, colours)
        painter.translate(-area.topLeft())
        shapes = DrawingPainter(painter, colours, area, zoom=1.0)
        paint_scene(shapes, scene, status, Emphasis(ghosts=ghosts, spotlight=paths))

    export_drawing(area.size(), draw, path)


def export_drawing(size: QSizeF, draw: _Draw, path: Path) -> None:
    """Write what ``draw`` paints on a white area of this size, in the format of the extension."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    write = {".svg": _write_svg, ".pdf": _write_pdf}.get(extension(path), _write_png)
    write(buffer, size, draw)
    write_atomically(path, [bytes(buffer.data().data())])


def _paint(device: QPaintDevice, size: QSizeF, scale: float, draw: _Draw) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.fillRect(QRectF(QPointF(), size), Qt.GlobalColor.white)
        draw(painter)


def _write_svg(buffer: QBuffer, size: QSizeF, draw: _Draw) -> None:
    generator = QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setResolution(_PIXELS_AN_INCH)
    generator.setSize(size.toSize())
    generator.setViewBox(QRectF(QPointF(), size))
    _paint(generator, size, 1, draw)


def _write_pdf(buffer: QBuffer, size: QSizeF, draw: _Draw) -> None:
    longest = max(size.width(), size.height())
    scale = min(_POINTS_AN_INCH / _PIXELS_AN_INCH, _LONGEST_PAGE / longest)
    writer = QPdfWriter(buffer)
    writer.setResolution(_POINTS_AN_INCH)
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(size * scale, QPageSize.Unit.Point, "", exact))
    writer.setPageMargins(QMarginsF())
    _paint(writer, size, scale, draw)


def _write_png(buffer: QBuffer, size: QSizeF, draw: _Draw) -> None:
    scale = min(
        _PNG_SCALE,
        math.sqrt(_MOST_PIXELS / size.width() / size.height()),
        _LONGEST_SIDE / max(size.width(), size.height()),
    )
    image = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
    if image.isNull():
        raise StudioError("The drawing is too large for a PNG picture. Export SVG or PDF.")
    image.fill(Qt.GlobalColor.white)
    _paint(image, size, scale, draw)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
