"""Fonts, and fitting a line of text into a width. All are cached, as each frame asks again."""

import math
from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignCenter
WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignLeft

_VEIL_ALPHA = 215


@lru_cache(maxsize=256)
def font(pixels: int, bold: bool = False) -> QFont:
    """Return the application's font at this size, unhinted so that it scales with the zoom."""
    result = QFont()
    result.setPixelSize(pixels)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return result


@lru_cache(maxsize=16384)
def elided(text: str, width: int, pixels: int, bold: bool = False) -> str:
    """Return the text with the middle left out of each line that is wider than ``width``."""
    metrics = QFontMetricsF(font(pixels, bold))
    lines = text.split("\n")
    return "\n".join(
        metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, width) for line in lines
    )


def draw_text(
    painter: QPainter,
    area: QRectF,
    text: str,
    pixels: int,
    align: Qt.AlignmentFlag = CENTRE,
    bold: bool = False,
) -> None:
    """Draw text with the painter's pen, elided to the area's width."""
    painter.setFont(font(pixels, bold))
    painter.drawText(area, align, elided(text, int(area.width()), pixels, bold))


def draw_backed_text(
    painter: QPainter, area: QRectF, text: str, pixels: int, background: QColor | None
) -> None:
    """Draw text centred, over a veil of the background, if any, that fades the lines behind it."""
    text = elided(text, math.ceil(area.width()), pixels)
    painter.setFont(font(pixels))
    if background is not None:
        veil = QColor(background)
        veil.setAlpha(_VEIL_ALPHA)
        painter.fillRect(painter.boundingRect(area, CENTRE, text).adjusted(-2, 0, 2, 0), veil)
    painter.drawText(area, CENTRE, text)
