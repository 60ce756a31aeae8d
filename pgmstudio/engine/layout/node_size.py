"""The size of a node's box.

Sizes come from the text alone and not from the font, so a saved layout fits on every machine.
"""

from collections.abc import Iterable
from functools import lru_cache
from unicodedata import east_asian_width

from pgmstudio.engine.model.variable import Variable

#: A width and a height.
Size = tuple[float, float]

TITLE_HEIGHT = 24
ROW_HEIGHT = 17
PADDING = 8
COMPACT_HEIGHT = 34
#: A node with more states shows the most probable ones and a count of the rest.
MOST_ROWS = 12
VALUE_WIDTH = 46
_DIGIT_WIDTH = 7
_BAR_WIDTH = 50
_BADGE_WIDTH = 18
_LEAST_COMPACT_WIDTH = 76
_LEAST_DENSITY_WIDTH = 140
_DENSITY_ROWS = 3
#: No box is wide enough for more characters, or tall enough for more states, to matter.
_MOST_CHARACTERS = 60
_MOST_STATES = 200
#: The widths of a state's smaller font and of a title's bold one, over that of the plain font.
STATE_FONT_SCALE = 0.93
TITLE_FONT_SCALE = 1.1


def _character_width(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "MWmw@%":
        return 12.5
    if character.isupper():
        return 8.3
    return 10.0 if character in "<>=+#&~≤≥" else 7.0


def text_width(text: str) -> float:
    """Return a generous estimate of a text's width in a 12-pixel sans-serif font."""
    return sum(map(_character_width, text[:_MOST_CHARACTERS]))


def shorten(text: str, width: float) -> str:
    """Return the text, cut short with an ellipsis if :func:`text_width` exceeds ``width``."""
    if len(text) <= _MOST_CHARACTERS and text_width(text) <= width:
        return text
    kept = text[: _MOST_CHARACTERS - 1]
    while kept and text_width(kept + "…") > width:
        kept = kept[:-1]
    return kept + "…"


@lru_cache(maxsize=8192)
def label_width(states: tuple[str, ...]) -> float:
    """Return the width of the column that holds the names of these states."""
    widths = [STATE_FONT_SCALE * text_width(state) + 4 for state in states[:_MOST_STATES]]
    return min(130.0, max([24.0, *widths]))


def value_width(texts: Iterable[str]) -> float:
    """Return the room for a node's percentages. The bars give way to long ones, like 99.997%."""
    return max(VALUE_WIDTH, _DIGIT_WIDTH * max(map(len, texts), default=0) + 4)


@lru_cache(maxsize=8192)
def _title_width(title: str) -> float:
    return min(280.0, TITLE_FONT_SCALE * text_width(title) + 2 * PADDING + _BADGE_WIDTH)


def compact_size(title: str) -> Size:
    """Return the size of a box that shows only a title."""
    return max(_LEAST_COMPACT_WIDTH, round(_title_width(title))), COMPACT_HEIGHT


def node_size(variable: Variable, compact: bool) -> Size:
    """Return the size of a variable's box, with room for its bars or its density."""
    title = variable.title or variable.name
    if compact:
        return compact_size(title)
    if variable.continuous:
        body_width: float = _LEAST_DENSITY_WIDTH
        rows = _DENSITY_ROWS
    else:
        body_width = label_width(variable.shown_states) + _BAR_WIDTH + VALUE_WIDTH + 2 * PADDING
        rows = min(len(variable.states), MOST_ROWS)
        if variable.bounds or variable.complete_values:
            # Interval states have a mean, which takes a row of its own.
            rows += 1
    return round(max(body_width, _title_width(title))), TITLE_HEIGHT + rows * ROW_HEIGHT + PADDING
