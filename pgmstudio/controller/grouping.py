"""Grouping, folding and revealing what is selected, each as one undo step of a document."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pgmstudio.controller.document import Document, Selection
from pgmstudio.controller.selection_edits import shifted
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.projection import node_boxes
from pgmstudio.engine.layout.separation import GAP
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.network import Network

#: So many unfoldings can be closed up again.
_MOST_REMEMBERED = 30


def with_whole_groups(model: Network, selection: Selection) -> Selection:
    """Return the selection with the groups of which it holds every variable."""
    groups = model.diagram.groups
    chosen = set(selection.with_members(model).nodes)
    whole = [name for name in groups if chosen.issuperset(groups.variables(name))]
    # A group round a selected one is not meant, though it may hold nothing else.
    around = {outer for name in selection.groups for outer in groups.path(name)[:-1]}
    return selection.united(Selection(groups=tuple(name for name in whole if name not in around)))


def groups_at_hand(model: Network, selection: Selection) -> tuple[str, ...]:
    """Return the selected groups, or if there are none, those that the selected nodes are in."""
    owners = model.diagram.groups.owners
    around = dict.fromkeys(owners[name] for name in selection.nodes if name in owners)
    return selection.groups or tuple(around)


def gathered(model: Network, selection: Selection, name: str) -> Network:
    """Put the selection in a new group. A group whose nodes are all selected goes in whole."""
    selection = with_whole_groups(model, selection)
    return edits.add_group(model, name, selection.nodes, selection.groups)


def move_into(document: Document, group: str, model: Network | None = None) -> None:
    """Put the selection into a group. ``model`` is the document's, if a drag has moved nodes."""
    selection = document.selection
    if model is None:
        model = _brought_below(document.model, selection, group)
    moved = with_whole_groups(model, selection).groups
    staying = model.diagram.groups.path(group)
    groups = [name for name in moved if name in selection.groups or name not in staying]
    model = edits.move_to_group(model, group, selection.nodes, groups)
    if box := model.diagram.groups.folded_into(group):
        selection = Selection(groups=(box,))
    document.apply(f"Add to {group}", model, selection)


def _brought_below(model: Network, selection: Selection, group: str) -> Network:
    """Move the selection to just below a group's nodes, unless some of it is among them."""
    members = model.diagram.groups.variables(group)
    chosen = selection.with_members(model).nodes
    boxes = {box.name: box for box in node_boxes(model) if box.centre}
    staying, coming = (
        Drawing(tuple(boxes[name] for name in names if name in boxes))
        for names in (members, chosen)
    )
    if not staying.boxes or not coming.boxes or not set(members).isdisjoint(chosen):
        return model
    left, top, width, height = staying.bounds
    old_left, old_top, old_width, _ = coming.bounds
    dx = left + width / 2 - old_left - old_width / 2
    return shifted(model, selection, round(dx), round(top + height + 2 * GAP - old_top))


def taken_out(model: Network, selection: Selection) -> Network:
    """Move each selected node and group into the group around the one that it is in."""
    groups = model.diagram.groups
    paths = {name: groups.around(name) for name in selection.nodes}
    paths_of_groups = {name: groups.path(name)[:-1] for name in selection.groups}
    left = {path[-1] for path in (*paths.values(), *paths_of_groups.values()) if path}
    # The inner ones go first, so that the groups that they go to are still there.
    for group in reversed(groups.inside()):
        if group in left and not any(outer in selection.groups for outer in groups.path(group)):
            nodes = [name for name, path in paths.items() if path[-1:] == [group]]
            inner = [name for name, path in paths_of_groups.items() if path[-1:] == [group]]
            model = edits.move_to_group(model, groups[group].parent, nodes, inner)
    return model


def ungroup(document: Document, names: Sequence[str]) -> None:
    """Dissolve groups, and select what they held."""
    before = document.model.diagram.groups
    model = edits.ungroup(document.model, names)
    nodes = tuple(member for name in names for member in before[name].members)
    inner = tuple(child for name in names for child in before.children[name])
    document.apply(f"Ungroup {listing(names, 3)}", model, Selection(nodes, groups=inner))


def set_folded(document: Document, names: Sequence[str], folded: bool) -> None:
    """Fold or unfold groups, and select those of them that then show.

    Folding closes up the room that unfolding made, unless something has been moved since.
    """
    before = document.model.diagram
    model = edits.set_folded(document.model, names, folded)
    groups = model.diagram.groups
    key = frozenset(names)
    if folded and (remembered := document.unfoldings.pop(key, None)):
        closed, opened = remembered
        if before == opened:
            model = replace(model, diagram=closed)
    shown = tuple(name for name in names if not groups.folded_into(groups[name].parent))
    title = f"{'Fold' if folded else 'Unfold'} {listing(names, 3)}"
    document.apply(title, model, Selection(groups=shown))
    if not folded:
        if len(document.unfoldings) >= _MOST_REMEMBERED:
            del document.unfoldings[next(iter(document.unfoldings))]
        document.unfoldings[key] = before, document.model.diagram


def reveal(document: Document, variables: Iterable[str]) -> None:
    """Unfold the groups that hide these variables."""
    groups = document.model.diagram.groups
    around = {outer for name in variables for outer in groups.around(name)}
    if folded := [name for name in groups.inside() if name in around and groups[name].folded]:
        set_folded(document, folded, False)
