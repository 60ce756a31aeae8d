"""Edits that act on what is selected or clicked on the canvas."""

from collections.abc import Iterable
from dataclasses import replace

from pgmstudio.controller.document import Selection
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import CausalRole
from pgmstudio.engine.model.diagram import Note, Point
from pgmstudio.engine.model.evidence import Do, Finding, Not, describe
from pgmstudio.engine.model.network import Network

GRID = 20


def snapped(point: Iterable[float], to_grid: bool = True) -> Point:
    """Round a point to the grid, or else to whole pixels."""
    step = GRID if to_grid else 1
    x, y = point
    return float(round(x / step) * step), float(round(y / step) * step)


def shifted(model: Network, selection: Selection, dx: float, dy: float) -> Network:
    """Move the selected nodes, groups and notes."""
    selection = selection.with_members(model)
    places = {name: model.diagram.look(name).position or (0, 0) for name in selection.nodes}
    notes = [
        replace(note, position=(note.position[0] + dx, note.position[1] + dy))
        if index in selection.notes
        else note
        for index, note in enumerate(model.diagram.notes)
    ]
    moved = edits.move(model, {name: (x + dx, y + dy) for name, (x, y) in places.items()})
    return edits.set_notes(moved, notes)


def deleted(model: Network, selection: Selection) -> Network:
    """Remove all that is selected, but for the nodes that are selected only as a group."""
    for key in selection.potentials:
        model = edits.remove_potential(model, key)
    for a, b in selection.hidden_causes:
        model = edits.remove_hidden_cause(model, a, b)
    for a, b in selection.arcs:
        if (a, b) in model.temporal_arcs:
            model = edits.remove_temporal_arc(model, model.temporal_arcs[a, b], b)
        elif a in model.nodes[b].parents:
            model = edits.remove_arc(model, a, b)
        elif a in model.neighbours[b]:
            model = edits.remove_edge(model, a, b)
    if selection.nodes:
        model = edits.remove_variables(model, selection.nodes)
    notes = (note for i, note in enumerate(model.diagram.notes) if i not in selection.notes)
    return edits.set_notes(model, notes)


def with_role_only_for(model: Network, names: Iterable[str], role: CausalRole) -> Network:
    """Give a causal role to these variables, and take it from all others."""
    cleared = edits.set_causal_role(model, model.causality.named(role), "")
    return edits.set_causal_role(cleared, names, role)


def with_note(model: Network, index: int | None, text: str, position: Point) -> Network:
    """Add or rewrite a note. One without text is removed."""
    notes = list(model.diagram.notes)
    if index is None:
        notes.append(Note(text, position))
    else:
        notes[index] = replace(notes[index], text=text)
    return edits.set_notes(model, (note for note in notes if note.text))


def toggled(model: Network, name: str, state: str, exclude: bool) -> tuple[str, Network]:
    """Observe or rule out a state, or take that back. Returns the undo title too.

    A variable under an intervention stays under one, at the new state.
    """
    before = model.evidence.get(name)
    chosen = Do(state) if isinstance(before, Do) else state
    finding: Finding | None = None if before == chosen else chosen
    if exclude:
        states = set(before.states if isinstance(before, Not) else ()) ^ {state}
        finding = Not(*states) if states else None
    model = edits.set_finding(model, name, finding)
    return f"Enter {describe(name, model.evidence[name])}" if finding else f"Retract {name}", model
