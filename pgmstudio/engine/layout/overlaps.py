"""Keeping the nodes of a network from overlapping, when it is opened and when it is edited."""

import math
from bisect import bisect_left
from collections.abc import Container
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.groups import arranged, box_name, grouped, members_of, shifted_boxes
from pgmstudio.engine.layout.node_size import text_width
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.layout.projection import box_size, is_only_graph, node_boxes
from pgmstudio.engine.layout.quality import extent
from pgmstudio.engine.layout.separation import close_pairs, free_place, middle, separated
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Note, Point
from pgmstudio.engine.model.edits.diagram import MAX_COORDINATE
from pgmstudio.engine.model.network import Network

#: The width at which a note's text wraps, the height of a line, and the room round the text.
_NOTE_WIDTH = 240
_NOTE_LINE = 17
_NOTE_MARGINS = 20
#: Boxes that overlap more than so many others, on average, are a heap and no arrangement.
_HEAP = 12
#: A drawing is enlarged as a whole while more than this share of its nodes, and a few, overlap.
_CROWDED_SHARE = 0.5
_FEW = 4
_ENLARGEMENTS = 1.1 ** np.arange(60)
#: Nodes that were imported, or have grown, are parted if they are closer than this.
_LEAST_ROOM = 12


def without_overlaps(model: Network, monitor: Monitor = UNWATCHED) -> Network:
    """Give every node a position, and move those that overlap just far enough to show them."""
    model = _without_stacks(model)
    names, centres, sizes = _boxes(model)
    crowded = _overlapping(centres, sizes, 0)
    if model.diagram.groups and crowded.any():
        return with_positions(_parted_in_groups(model, None, monitor), monitor)
    return with_positions(_parted(model, names, centres, sizes, crowded, monitor), monitor)


def adapted(model: Network, monitor: Monitor = UNWATCHED) -> Network:
    """Fit a drawing that was made for another tool's boxes to ours, with its notes clear of them.

    No node passes another, across or down, and those that were in line stay so.
    """
    model = _without_stacks(model)
    names, centres, sizes = _boxes(model)
    if model.diagram.groups:
        model = _parted_in_groups(model, None, monitor)
    elif _overlapping(centres, sizes, _LEAST_ROOM).any():
        model = _stretched(model, names, centres, sizes, monitor)
    return _with_clear_notes(with_positions(model, monitor))


def with_room(before: Network, model: Network) -> Network:
    """Return an edited network, in which no node that is new or has grown overlaps another.

    New nodes step aside together. The neighbours of a node that has grown make way for it, and
    so do those of a group that is made, unfolded or added to.
    """
    changed = _new_or_grown(before, model)
    regrouped = _regrouped(before, model)
    if not changed and not regrouped:
        return model
    names, centres, sizes = _boxes(model)
    # A node that stands where one has gone was only renamed.
    vacated = {before.diagram.look(name).position for name in before.nodes.keys() - model.nodes}
    added = {
        name
        for name in changed - before.nodes.keys()
        if model.diagram.look(name).position not in vacated
    }
    groups = model.diagram.groups
    added.update(map(box_name, groups.keys() - before.diagram.groups.keys()) if added else ())
    is_new = np.array([name in added for name in names], np.bool_)
    if (
        is_new.any()
        and not is_new.all()
        and (_is_heap(centres, sizes) or 1 in is_new[close_pairs(centres, sizes)].sum(axis=1))
    ):
        wanted = middle(centres[is_new], sizes[is_new])
        size = extent(centres[is_new], sizes[is_new])
        shift = free_place(wanted, size, centres[~is_new], sizes[~is_new]) - wanted
        moved = centres + np.outer(is_new, shift.round())
        model = _moved(model, names, centres, moved)
        centres = moved
    if groups:
        around = {box_name(outer) for name in changed for outer in groups.around(name)}
        return with_positions(_parted_in_groups(model, changed | regrouped | around))
    is_changed = np.array([name in changed for name in names], np.bool_)
    crowded = is_changed & np.where(
        is_new, _overlapping(centres, sizes, 0), _overlapping(centres, sizes, _LEAST_ROOM)
    )
    return (
        with_positions(_parted(model, names, centres, sizes, crowded)) if crowded.any() else model
    )


def _parted(
    model: Network,
    names: list[str],
    centres: Floats,
    sizes: Floats,
    crowded: Flags,
    monitor: Monitor = UNWATCHED,
) -> Network:
    """Make room round the crowded nodes. If there is only one, it stays where it is."""
    if not crowded.any():
        return model
    if crowded.sum() > max(_FEW, _CROWDED_SHARE * len(names)) or _is_heap(centres, sizes):
        return _stretched(model, names, centres, sizes, monitor)
    anchor = int(crowded.argmax()) if crowded.sum() == 1 else None
    return _moved(model, names, centres, separated(centres, sizes, crowded, monitor, anchor=anchor))


def _parted_in_groups(
    model: Network, changed: Container[str] | None, monitor: Monitor = UNWATCHED
) -> Network:
    """Make room round the changed boxes, or else round all, within each group and between them."""
    heaps: list[str] = []
    notes = list(model.diagram.notes)
    outermost = {*model.diagram.groups.own_variables("", model.nodes)}
    outermost.update(map(box_name, model.diagram.groups.children[""]))

    def part(names: list[str], centres: Floats, sizes: Floats) -> Floats:
        is_changed = np.array([changed is None or name in changed for name in names], np.bool_)
        crowded = is_changed & _overlapping(centres, sizes, _LEAST_ROOM)
        if not crowded.any():
            return centres
        if changed is not None and not _is_heap(centres, sizes):
            largest = int((crowded * sizes.prod(axis=1)).argmax())
            moved = separated(centres, sizes, crowded, monitor, anchor=largest)
        elif (enlarged := _enlarged(centres, sizes, monitor)) is not None:
            moved = enlarged
        else:
            heaps.extend(names)
            return centres
        if names[0] in outermost:
            notes[:] = [_following(note, centres, moved) for note in notes]
        return moved

    parted = arranged(model, part)
    if parted is not model and notes:
        parted = _with_clear_notes(edits.set_notes(parted, notes))
    return _unplaced(parted, members_of(model, heaps)) if heaps else parted


def _regrouped(before: Network, model: Network) -> set[str]:
    """Return the boxes that an edit has put in another group, folded or unfolded."""
    old = before.diagram.groups
    new = model.diagram.groups
    if new is old or not new:
        return set()
    kept = model.nodes.keys() & before.nodes.keys()
    nodes = {
        name
        for name in kept
        if old.owners.get(name) != new.owners.get(name)
        or old.folded_away.get(name) != new.folded_away.get(name)
    }
    moved = [name for name in new if name in old and new[name].parent != old[name].parent]
    groups = {outer for name in nodes for outer in new.around(name)}
    groups.update(outer for name in moved for outer in new.path(name))
    return nodes.union(map(box_name, groups))


def _stretched(
    model: Network, names: list[str], centres: Floats, sizes: Floats, monitor: Monitor
) -> Network:
    """Make room round all nodes and keep their order. A hopeless heap loses its places."""
    moved = _enlarged(centres, sizes, monitor)
    if moved is None:
        return _unplaced(model, names)
    notes = [_following(note, centres, moved) for note in model.diagram.notes]
    return _moved(edits.set_notes(model, notes), names, centres, moved)


def _enlarged(centres: Floats, sizes: Floats, monitor: Monitor) -> Floats | None:
    """Return centres in the same order with room round all, or ``None`` for a hopeless heap."""
    origin = middle(centres, sizes).round()
    scales = _ENLARGEMENTS[_ENLARGEMENTS * np.abs(centres).max() < MAX_COORDINATE / 4]

    def enlarged(scale: float) -> Floats:
        return np.round(origin + scale * (centres - origin))

    def is_roomy(scale: float) -> bool:
        monitor.check()
        places = enlarged(scale)
        if len(np.unique(places, axis=0)) < len(centres):
            return False
        return bool(_overlapping(places, sizes, 0).sum() <= max(_FEW, _CROWDED_SHARE * len(places)))

    least = bisect_left(scales, True, key=is_roomy)
    if least == len(scales):
        return None
    everywhere = np.ones(len(centres), np.bool_)
    return separated(enlarged(scales[least]), sizes, everywhere, monitor, keep_order=True)


def _new_or_grown(before: Network, model: Network) -> set[str]:
    """Return the nodes that an edit has added, shown or enlarged."""
    old = before.diagram
    new = model.diagram
    if model.nodes is before.nodes and new is old and model.causality is before.causality:
        return set()
    resizes_all = model.causality.roles != before.causality.roles or is_only_graph(
        model
    ) != is_only_graph(before)
    changed = (model.nodes.keys() - before.nodes.keys()) | (old.hidden - new.hidden)
    for name, node in model.nodes.items():
        if name not in changed and (
            resizes_all
            or (node is not before.nodes[name] and node.variable != before.nodes[name].variable)
            or new.look(name).compact != old.look(name).compact
        ):
            width, height = box_size(model, name)
            old_width, old_height = box_size(before, name)
            if width > old_width or height > old_height:
                changed.add(name)
    return changed


def _boxes(model: Network) -> tuple[list[str], Floats, Floats]:
    """Return the names, centres and sizes of the nodes and folded groups that have a place."""
    diagram = model.diagram
    if diagram.groups:
        placed = tuple(box for box in node_boxes(model) if box.centre)
        drawing = grouped(model, Drawing(placed))
        return drawing.names, drawing.centres, drawing.sizes
    names = [
        name for name in model.nodes if diagram.look(name).position and name not in diagram.hidden
    ]
    centres = np.array([diagram.looks[name].position for name in names], np.float64)
    sizes = np.array([box_size(model, name) for name in names], np.float64)
    return names, centres.reshape(-1, 2), sizes.reshape(-1, 2)


def _moved(model: Network, names: list[str], centres: Floats, moved: Floats) -> Network:
    changed = np.flatnonzero((moved != centres).any(axis=1))
    if not len(changed):
        return model
    if model.diagram.groups:
        return shifted_boxes(model, {names[i]: moved[i] - centres[i] for i in changed})
    places = moved.clip(-MAX_COORDINATE, MAX_COORDINATE).tolist()
    return edits.move(model, {names[i]: tuple(places[i]) for i in changed})


def _overlapping(centres: Floats, sizes: Floats, gap: float) -> Flags:
    """Return whether each box is closer than ``gap`` to another. In a heap, all count as so."""
    if len(centres) > _HEAP and _is_heap(centres, sizes):
        return np.ones(len(centres), np.bool_)
    return np.isin(np.arange(len(centres)), close_pairs(centres, sizes, gap))


def _is_heap(centres: Floats, sizes: Floats) -> bool:
    """Return whether so many boxes overlap that listing the pairs could take quadratic time."""
    counts = np.unique(centres // np.median(sizes, axis=0), axis=0, return_counts=True)[1]
    return bool(counts @ counts > _HEAP * len(centres))


def _unplaced(model: Network, names: list[str]) -> Network:
    return replace(model, diagram=model.diagram.changed("position", dict.fromkeys(names)))


def _without_stacks(model: Network) -> Network:
    """Forget the positions that several nodes share, as some tools write 0, 0 for "unknown"."""
    diagram = model.diagram
    # What a folded group holds may lie anywhere under the rest.
    stacks: dict[tuple[Point, str], list[str]] = {}
    for name, look in diagram.looks.items():
        if look.position and name not in diagram.hidden:
            owner = diagram.groups.owners[name] if name in diagram.groups.folded_away else ""
            stacks.setdefault((look.position, owner), []).append(name)
    stacked = [name for stack in stacks.values() for name in stack[len(stack) <= 2 :]]
    return _unplaced(model, stacked) if stacked else model


def _following(note: Note, centres: Floats, moved: Floats) -> Note:
    """Return a note that has moved as the node nearest to it has."""
    nearest = np.linalg.norm(centres - note.position, axis=1).argmin()
    x, y = (note.position + moved[nearest] - centres[nearest]).tolist()
    return replace(note, position=(x, y))


def _note_size(text: str) -> Floats:
    """Return a generous estimate of a note's size, which on the canvas depends on the font."""
    widths = [sum(text_width(word + " ") for word in line.split(" ")) for line in text.split("\n")]
    width = min(max(*widths, 60), _NOTE_WIDTH)
    lines = sum(math.ceil(1.1 * length / _NOTE_WIDTH) for length in widths)
    return np.array([width + _NOTE_MARGINS, lines * _NOTE_LINE + _NOTE_MARGINS])


def _with_clear_notes(model: Network) -> Network:
    """Move each note that covers a node, or an earlier note, to the nearest free place."""
    if not model.diagram.notes:
        return model
    _, centres, sizes = _boxes(model)
    notes = []
    for note in model.diagram.notes:
        size = _note_size(note.text)
        centre = note.position + size / 2
        if (np.abs(centres - centre) < (sizes + size) / 2).all(axis=1).any():
            centre = free_place(centre, size, centres, sizes)
            x, y = (centre - size / 2).round().tolist()
            note = replace(note, position=(x, y))
        notes.append(note)
        centres = np.vstack([centres, centre])
        sizes = np.vstack([sizes, size])
    return edits.set_notes(model, notes)
