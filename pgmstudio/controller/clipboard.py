"""Nodes and notes as bytes that can be pasted into any document, in any running copy."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from pgmstudio.controller.document import Selection
from pgmstudio.controller.selection_edits import GRID, shifted
from pgmstudio.engine.formats.native.file import read_json, write_json
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.network import Network, as_network

MIME_TYPE = "application/x-pgmstudio-fragment"
_DAGITTY_START = re.compile(
    r"\s*(strict\s+)?(dag|pdag|mag|pag|digraph)\b[^{]{0,200}\{", re.IGNORECASE
)


def copied(model: Network, selection: Selection) -> bytes:
    """Return a line with the selected names, then a model that holds them and their parents."""
    selected = set(selection.nodes)
    names = [name for name in model.nodes if name in selected]
    notes = (model.diagram.notes[index] for index in selection.notes)
    fragment = edits.set_notes(edits.extract(model, names), notes)
    return json.dumps(names).encode() + b"\n" + write_json(fragment)


def from_dagitty(text: str) -> tuple[bytes, Sequence[str]] | None:
    """Return DAGitty's text as if copied here, with notes on it, or ``None`` for other text."""
    from pgmstudio.engine.formats import dagitty

    if not _DAGITTY_START.match(text):
        return None
    opened = dagitty.read(text)
    graph = with_positions(as_network(opened.model, "Pasting"))
    return copied(graph, Selection(tuple(graph.nodes))), opened.notes


def pasted(model: Network, content: bytes, at: Point | None = None) -> tuple[Network, Selection]:
    """Insert copied nodes and notes, and return the model with the copies as its selection.

    The copies go to ``at`` or where the originals were, stepping aside if that is taken. They
    keep their causal roles if the model has none.
    """
    names, _, body = content.partition(b"\n")
    fragment = as_network(read_json(body).model, "Pasting")
    old_names = json.loads(names)
    grown, new_names = edits.insert(model, fragment, old_names)
    if not model.causality.roles:
        roles = fragment.causality.renamed(dict(zip(old_names, new_names, strict=True))).roles
        grown = replace(grown, causality=replace(grown.causality, roles=roles))
    notes = model.diagram.notes + fragment.diagram.notes
    grown = replace(grown, diagram=replace(grown.diagram, notes=notes))
    selection = Selection(tuple(new_names), (), tuple(range(len(model.diagram.notes), len(notes))))
    places = _places(fragment)
    taken = set(_places(model))
    dx = dy = 0.0
    if at and places:
        dx = round(at[0] - fmean(x for x, _ in places))
        dy = round(at[1] - fmean(y for _, y in places))
    while any((x + dx, y + dy) in taken for x, y in places):
        dx += 2 * GRID
        dy += 2 * GRID
    return shifted(grown, selection, dx, dy), selection


def _places(model: Network) -> list[Point]:
    nodes = [look.position for look in model.diagram.looks.values() if look.position]
    return nodes + [note.position for note in model.diagram.notes]
