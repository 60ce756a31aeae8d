"""Fitting a name into a box that is small on the screen. All lengths are in screen pixels."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF, QPainter

from pgmstudio.ui.canvas.text import font

#: Smaller letters cannot be read, so a name is shortened instead.
LEAST_PIXELS = 7
#: Short names would dwarf long ones, so letters grow only to this size in the scene, which counts
#: as no less and no more than these sizes on the screen.
_MOST_SCENE_PIXELS = 25
_MOST_PIXELS = (9, 12)
#: The distance between lines, and from a line's middle to its base, over the size of the letters.
_LEADING = 1.08
_BASELINE = 0.35
_MEASURING_PIXELS = 40
#: No box has room for more characters.
_MOST_CHARACTERS = 200
#: An ellipsis is worth its room only after so many characters.
_LEAST_STEM = 4
#: A line may end after a space or a separator, or where a word, a capital or a number begins.
_BREAKS = re.compile(
    r"(?<=[\s_/-])(?=[^\s_/-])|(?<=[a-z]{2})(?=[A-Z])|(?<=[a-zA-Z]{3})(?=\d)|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})"
)
#: Names such as GOAL_107 and GOAL_108 differ only in this.
_LAST_NUMBER = re.compile(r"\d{1,6}$")


class FittedName(NamedTuple):
    """The lines of a name and the size of their letters."""

    lines: tuple[str, ...]
    pixels: int
    #: Whether nothing is left out, and no word is cut in two.
    is_whole: bool


def fit_name(name: str, width: int, height: int, zoom: float = 1.0) -> FittedName:
    """Return the name in the largest letters at which it fits, or shortened in the smallest."""
    low, high = _MOST_PIXELS
    return _fit(name, width, height, min(max(round(_MOST_SCENE_PIXELS * zoom), low), high))


@lru_cache(maxsize=16384)
def _fit(name: str, width: int, height: int, most: int) -> FittedName:
    words = _BREAKS.split(" ".join(name[:_MOST_CHARACTERS].split()))
    widest = max(text_length(word.rstrip()) for word in words)
    largest = min(most, int(width / max(widest, 0.1)), max(height, LEAST_PIXELS))
    for pixels in range(largest, LEAST_PIXELS - 1, -1):
        lines = _wrap(words, width / pixels)
        if len(lines) <= _count_lines(height, pixels):
            return FittedName(tuple(line.rstrip() for line in lines), pixels, True)
    room = width / LEAST_PIXELS
    last = _count_lines(height, LEAST_PIXELS) - 1
    parts = [part for word in words for part in (word if text_length(word) > room else [word])]
    lines = _wrap(parts, room)
    lines[last:] = [_shorten("".join(lines[last:]), room)] if lines[last:] else []
    return FittedName(tuple(line.rstrip() for line in lines), LEAST_PIXELS, False)


def draw_name(painter: QPainter, area: QRectF, name: str, zoom: float) -> None:
    """Draw a name with the painter's pen so that it fills an area of the scene."""
    lines, pixels, _ = fit_name(name, int(area.width() * zoom), int(area.height() * zoom), zoom)
    draw_lines(painter, area, lines, round(pixels / zoom))


def draw_lines(painter: QPainter, area: QRectF, lines: Sequence[str], size: int) -> None:
    """Draw lines of text around the middle of an area, in letters of this size in the scene."""
    painter.setFont(font(size))
    centre = area.center()
    # Text at a point is drawn several times faster than text that is aligned in a rectangle.
    for row, line in enumerate(lines):
        drop = _BASELINE + _LEADING * (row - (len(lines) - 1) / 2)
        painter.drawText(centre + QPointF(-size * text_length(line) / 2, size * drop), line)


@lru_cache(maxsize=16384)
def text_length(text: str) -> float:
    """Return the width of a text over the size of its letters."""
    return QFontMetricsF(font(_MEASURING_PIXELS)).horizontalAdvance(text) / _MEASURING_PIXELS


def _count_lines(height: int, pixels: int) -> int:
    return max(1, int(height / (_LEADING * pixels)))


def _wrap(words: list[str], room: float) -> list[str]:
    lines = [""]
    for word in words:
        if lines[-1] and text_length((lines[-1] + word).rstrip()) > room:
            lines.append("")
        lines[-1] += word
    return lines


def _shorten(text: str, room: float) -> str:
    """Return as much of the text's start as fits, and the number at its end if that fits too."""
    if text_length(text) <= room:
        return text
    number = _LAST_NUMBER.search(text)
    ending = number[0] if number and text_length(number[0]) <= room else ""
    stem = text.removesuffix(ending)
    shortened = ending
    for count in range(1, len(stem)):
        longer = stem[:count].rstrip() + ("…" if count >= _LEAST_STEM else "") + ending
        if text_length(longer) > room:
            break
        shortened = longer
    return shortened
