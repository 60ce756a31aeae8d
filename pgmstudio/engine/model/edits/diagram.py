"""Changing the drawing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, get_args

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.core.formatting import quoted
from pgmstudio.engine.model.diagram import Note, Point, View
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import as_names

MAX_COORDINATE = 1e8
COLOUR_PATTERN = "^(#[0-9a-fA-F]{6})?$"
#: A diagram with more variables than this is hard to read.
_MAX_READABLE = 32
_SHOWN_IF_CROWDED = 21


def checked_point(point: Point) -> Point:
    """Return a position as two floats, or raise if it is off the canvas."""
    if not all(abs(coordinate) <= MAX_COORDINATE for coordinate in point):
        raise StudioError(f"A position must lie within {MAX_COORDINATE:,.0f} of the origin.")
    return float(point[0]), float(point[1])


def checked_colour(colour: str) -> str:
    """Return a colour, or raise unless it is ``#rrggbb`` or empty."""
    if not re.fullmatch(COLOUR_PATTERN, colour):
        raise StudioError(f"A colour is written #rrggbb, not {quoted(colour)}.")
    return colour


def _set_looks(model: Network, attribute: str, values: Mapping[str, Any]) -> Network:
    for name in values:
        model.node(name)  # This raises for an unknown name.
    return replace(model, diagram=model.diagram.changed(attribute, values))


def move(model: Network, positions: Mapping[str, Point]) -> Network:
    """Put the centres of nodes at ``{name: (x, y)}`` on the canvas, where y runs downwards."""
    checked = {name: checked_point(point) for name, point in positions.items()}
    return _set_looks(model, "position", checked)


def set_colour(model: Network, names: Iterable[str], colour: str) -> Network:
    """Colour these nodes. ``colour`` is ``#rrggbb``, or empty for the theme's colour."""
    return _set_looks(model, "colour", dict.fromkeys(as_names(names), checked_colour(colour)))


def set_compact(model: Network, names: Iterable[str], compact: bool) -> Network:
    """Draw these nodes small, or else in full with a bar for each state."""
    return _set_looks(model, "compact", dict.fromkeys(as_names(names), compact))


def set_hidden(model: Network, names: Iterable[str], hidden: bool) -> Network:
    """Leave these nodes off the canvas, or show them again. They still count in inference."""
    chosen = {model.variable(name).name for name in as_names(names)}
    before = model.diagram.hidden
    after = before | chosen if hidden else before - chosen
    return replace(model, diagram=replace(model.diagram, hidden=after))


def hide_if_crowded(model: Network) -> Network:
    """If there are too many variables to read, hide all but the first few."""
    if len(model.nodes) <= _MAX_READABLE:
        return model
    return set_hidden(model, list(model.nodes)[_SHOWN_IF_CROWDED:], hidden=True)


def set_notes(model: Network, notes: Iterable[Note]) -> Network:
    """Replace the notes on the canvas. Each has a ``text`` and a ``position``."""
    checked = tuple(Note(note.text, checked_point(note.position)) for note in notes)
    return replace(model, diagram=replace(model.diagram, notes=checked))


def set_view(model: Network, view: View) -> Network:
    """Show the network as a ``graph``, as ``factors``, or, if it has pixels, as a ``picture``."""
    if view not in get_args(View):
        raise unknown_name("There is no view", view, get_args(View))
    if view == "picture" and not model.diagram.pixels:
        raise StudioError("Only a model made as a grid can be shown as a picture.")
    return replace(model, diagram=replace(model.diagram, view=view))


def set_pixels(model: Network, rows: Iterable[Iterable[str]]) -> Network:
    """Say which variable stands at each pixel of a picture, row by row; "" leaves one empty."""
    pixels = tuple(
        tuple(model.variable(name).name if name else name for name in row) for row in rows
    )
    names = [name for name in chain.from_iterable(pixels) if name]
    widths = {len(row) for row in pixels}
    if len(widths) > 1 or len(set(names)) < len(names):
        raise StudioError("A picture's rows must be equally long, and hold no variable twice.")
    return replace(model, diagram=model.diagram.with_pixels(pixels))
