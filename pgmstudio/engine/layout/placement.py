"""Giving positions to the nodes of a network, by laying out its drawing."""

import math
from collections.abc import Callable

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.groups import arranged, box_name, members_of
from pgmstudio.engine.layout.layered import default_layout, layered_layout, plain_layers
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.quality import VIEW, extent
from pgmstudio.engine.layout.separation import GAP, free_place, middle
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.network import Network

#: More boxes than this, if they lack a position, are laid out as a block beside the others.
_MOST_PLACED_SINGLY = 20
#: With more groups than this, there is no time to search for the best layout of each.
_MOST_SEARCHED_GROUPS = 10
#: The area that the inside of a group should take, over that of its boxes.
_FRAME_ROOM = 2.4

_Layout = Callable[[Drawing, Monitor, Size], Drawing]


def layered_positions(
    model: Network, monitor: Monitor = UNWATCHED, view: Size = VIEW
) -> dict[str, Point]:
    """Return the layered layout's position for each node that is not hidden."""
    return _positions(model, layered_layout, monitor, view)


def force_positions(
    model: Network, monitor: Monitor = UNWATCHED, view: Size = VIEW
) -> dict[str, Point]:
    """Return the force layout's position for each node that is not hidden."""
    return _positions(model, force_layout, monitor, view)


def with_positions(model: Network, monitor: Monitor = UNWATCHED) -> Network:
    """Place the nodes that have no position, and leave the others where they are."""
    diagram = model.diagram
    unplaced = [
        name
        for name in model.nodes
        if diagram.look(name).position is None and name not in diagram.hidden
    ]
    if not unplaced:
        return model
    if len(unplaced) == len(model.nodes) - len(diagram.hidden):
        return edits.move(model, _positions(model, default_layout, monitor, VIEW))
    positions = complete_layout(_tied_to_groups(model, unplaced), monitor).positions
    return edits.move(model, {name: positions[name] for name in unplaced})


def _positions(model: Network, lay_out: _Layout, monitor: Monitor, view: Size) -> dict[str, Point]:
    """Lay out the inside of each group, and then the group as one box among those around it."""
    drawing = project(model)
    groups = model.diagram.groups
    if not groups:
        return lay_out(drawing, monitor, view).positions
    outermost = {*groups.own_variables("", model.nodes), *map(box_name, groups.children[""])}

    def arrange(names: list[str], centres: Floats, sizes: Floats) -> Floats:
        numbers = np.full(len(drawing.boxes), -1)
        for number, name in enumerate(names):
            members = [member for member in members_of(model, [name]) if member in drawing.index]
            numbers[[drawing.index[member] for member in members]] = number
        boxes = tuple(
            Box(name, tuple(size)) for name, size in zip(names, sizes.tolist(), strict=True)
        )
        part = Drawing(boxes, _links_between(drawing, numbers))
        if names[0] in outermost:
            return lay_out(part, monitor, view).centres
        # A frame is given a view that it just fills, or it would be stretched to fill the screen.
        share = math.sqrt(_FRAME_ROOM * sizes.prod(axis=1).sum() / math.prod(view))
        lay_out_group = lay_out if len(groups) <= _MOST_SEARCHED_GROUPS else plain_layers
        return lay_out_group(part, monitor, (share * view[0], share * view[1])).centres

    start = edits.move(model, dict.fromkeys(drawing.names, (0.0, 0.0)))
    return project(arranged(start, arrange)).positions


def _tied_to_groups(model: Network, unplaced: list[str]) -> Drawing:
    """Return the drawing, with each unplaced member of a group linked only to a placed one."""
    drawing = project(model)
    owners = model.diagram.groups.owners
    placed = {owners[name]: name for name in drawing.positions if name in owners}
    ties = {
        drawing.index[name]: drawing.index[placed[owners[name]]]
        for name in unplaced
        if owners.get(name) in placed
    }
    links = [link for link in drawing.links if link.source not in ties and link.target not in ties]
    return Drawing(drawing.boxes, (*links, *(Link(mate, box) for box, mate in ties.items())))


def complete_layout(drawing: Drawing, monitor: Monitor = UNWATCHED) -> Drawing:
    """Place the boxes that have no centre, in free places near their neighbours."""
    is_placed = np.array([box.centre is not None for box in drawing.boxes], np.bool_)
    if is_placed.all():
        return drawing
    if not is_placed.any():
        return default_layout(drawing, monitor)
    centres = drawing.centres.copy()
    sizes = drawing.sizes
    missing = np.flatnonzero(~is_placed)
    if len(missing) > min(_MOST_PLACED_SINGLY, is_placed.sum()):
        links = _links_between(drawing, np.where(is_placed, -1, np.cumsum(~is_placed) - 1))
        block = default_layout(
            Drawing(tuple(drawing.boxes[i] for i in missing), links), monitor
        ).centres
        wanted = _below(centres[is_placed], sizes[is_placed], extent(block, sizes[missing]))
        centres[missing] = block + np.round(wanted - middle(block, sizes[missing]))
        return drawing.with_centres(centres)
    near, far = np.concatenate([drawing.ends, drawing.ends[:, ::-1]]).T
    while not is_placed.all():
        anchors = np.bincount(near, is_placed[far], len(centres))
        box = int(np.where(is_placed, -1, anchors).argmax())
        wanted = _near_neighbours(drawing, centres, is_placed, box).round()
        centres[box] = free_place(wanted, sizes[box], centres[is_placed], sizes[is_placed])
        is_placed[box] = True
    return drawing.with_centres(centres)


def _links_between(drawing: Drawing, numbers: Ints) -> tuple[Link, ...]:
    """Return the links once the boxes have these numbers. A box with -1 is left out."""
    sources, targets = numbers[drawing.ends.T]
    kept = np.flatnonzero((sources >= 0) & (targets >= 0) & (sources != targets))
    return tuple(
        drawing.links[i]._replace(source=int(sources[i]), target=int(targets[i])) for i in kept
    )


def _below(centres: Floats, sizes: Floats, size: Floats) -> Floats:
    """Return the centre of a box of this size that lies under all the others."""
    drop = (extent(centres, sizes)[1] + size[1]) / 2 + 2 * GAP
    return np.asarray(np.add(middle(centres, sizes), (0, drop)))


def _near_neighbours(drawing: Drawing, centres: Floats, is_placed: Flags, box: int) -> Floats:
    """Return the mean of the places just below a box's parents and just above its children."""
    sizes = drawing.sizes
    sources, targets = drawing.ends.T
    parents = sources[(targets == box) & is_placed[sources]]
    children = targets[(sources == box) & is_placed[targets]]
    if not len(parents) + len(children):
        return _below(centres[is_placed], sizes[is_placed], sizes[box])
    steps = ((sizes + sizes[box]) / 2 + 2 * GAP) * (0, 1)
    places = np.concatenate([(centres + steps)[parents], (centres - steps)[children]])
    return np.asarray(places.mean(axis=0))
