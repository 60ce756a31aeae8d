"""Giving positions to the nodes of a network, by laying out its drawing."""

from itertools import compress

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.layered import default_layout, layered_layout
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.quality import VIEW, extent
from pgmstudio.engine.layout.separation import GAP, free_place, middle
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.network import Network

#: More boxes than this, if they lack a position, are laid out as a block beside the others.
_MOST_PLACED_SINGLY = 20


def layered_positions(
    model: Network, monitor: Monitor = UNWATCHED, view: Size = VIEW
) -> dict[str, Point]:
    """Return the layered layout's position for each node that is not hidden."""
    return layered_layout(project(model), monitor, view).positions


def force_positions(
    model: Network, monitor: Monitor = UNWATCHED, view: Size = VIEW
) -> dict[str, Point]:
    """Return the force layout's position for each node that is not hidden."""
    return force_layout(project(model), monitor, view).positions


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
    positions = complete_layout(project(model), monitor).positions
    return edits.move(model, {name: positions[name] for name in unplaced})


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
        block = complete_layout(_part(drawing, ~is_placed), monitor).centres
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


def _part(drawing: Drawing, is_kept: Flags) -> Drawing:
    """Return the drawing of some of the boxes, with the links among them."""
    numbers = (np.cumsum(is_kept) - 1).tolist()
    links = [
        link._replace(source=numbers[link.source], target=numbers[link.target])
        for link in compress(drawing.links, np.asarray(is_kept[drawing.ends].all(axis=1)))
    ]
    return Drawing(tuple(compress(drawing.boxes, is_kept)), tuple(links))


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
