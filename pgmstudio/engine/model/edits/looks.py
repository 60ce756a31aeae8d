"""Changing the drawing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.wording import quoted
from pgmstudio.engine.model.diagram import Note, Point
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.variable import several

MAX_COORDINATE = 1e8
COLOUR_PATTERN = "^(#[0-9a-fA-F]{6})?$"


def checked_point(point: Point) -> Point:
    if not all(abs(coordinate) <= MAX_COORDINATE for coordinate in point):
        raise StudioError(f"A position must lie within {MAX_COORDINATE:,.0f} of the origin.")
    return float(point[0]), float(point[1])


def _changed(model: BayesianNetwork, attribute: str, values: Mapping[str, Any]) -> BayesianNetwork:
    for name in values:
        model.node(name)
    return replace(model, diagram=model.diagram.changed(attribute, values))


def move(model: BayesianNetwork, positions: Mapping[str, Point]) -> BayesianNetwork:
    return _changed(model, "position", {n: checked_point(p) for n, p in positions.items()})


def set_colour(model: BayesianNetwork, names: Iterable[str], colour: str) -> BayesianNetwork:
    """``colour`` is ``#rrggbb``, or empty for the theme's own."""
    if not re.fullmatch(COLOUR_PATTERN, colour):
        raise StudioError(f"A colour is written #rrggbb, not {quoted(colour)}.")
    return _changed(model, "colour", dict.fromkeys(several(names), colour))


def set_compact(model: BayesianNetwork, names: Iterable[str], compact: bool) -> BayesianNetwork:
    return _changed(model, "compact", dict.fromkeys(several(names), compact))


def set_notes(model: BayesianNetwork, notes: Iterable[Note]) -> BayesianNetwork:
    checked = tuple(Note(note.text, checked_point(note.position)) for note in notes)
    return replace(model, diagram=replace(model.diagram, notes=checked))
