"""The default layout: the best of the layered or the force layout and a few on grids."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.annealing import GAPS, Grid
from pgmstudio.engine.layout.circle import round_hub
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.packing import lay_out_components
from pgmstudio.engine.layout.quality import VIEW, badness, fitted_zoom
from pgmstudio.engine.layout.sugiyama import flow_order, layered_centres

#: Annealing takes a second or two at these sizes.
_MOST_ON_GRID = 300
_MOST_LINKS_ON_GRID = 500
#: So few boxes stay in layers if these fit the view, because no order is easier to read.
_FEW_BOXES = 6
#: The cells for each box, in the grids that are tried. Empty cells let links pass.
_ROOMINESS = (1.3, 1.3, 1.05, 1.6, 1.15, 1.45)
_SWEEPS = 40
#: Fewer grids are tried for more boxes, so that there are about so many moves in all.
_MOVES = 3200
#: A grid must score better by this much, and a ring may score worse, as it looks more regular.
_GRID_HANDICAP = 0.1
#: Annealing takes all boxes as of one size. For so few, its result is refined with the real ones.
_MOST_POLISHED = 24
_NUDGES = np.array([(x, y) for x in (0, -45, 45, -90, 90) for y in (0, -40, 40, -80, 80)])[1:]
#: What a nudge must gain, times the number of boxes, to be worth spoiling a row or a column.
_LEAST_GAIN = 0.25


def default_layout(drawing: Drawing, monitor: Monitor = UNWATCHED, view: Size = VIEW) -> Drawing:
    """Lay out in layers if there are arrows, and otherwise by force or, if small, on a grid."""
    if drawing.directed.any():
        return layered_layout(drawing, monitor, view)
    by_force = force_layout(drawing, monitor, view)
    return _or_better(by_force, view, monitor) if len(drawing.boxes) <= _MOST_POLISHED else by_force


def layered_layout(drawing: Drawing, monitor: Monitor = UNWATCHED, view: Size = VIEW) -> Drawing:
    """Place parents before children, as far as lets the drawing fill a view of this size."""
    return _or_better(plain_layers(drawing, monitor, view), view, monitor)


def plain_layers(drawing: Drawing, monitor: Monitor, view: Size) -> Drawing:
    """Lay out in layers without trying anything else, which takes a fraction of the time."""
    layers = lay_out_components(_with_common_parents(drawing), layered_centres, view, monitor)
    return drawing.with_centres(layers.centres[: len(drawing.boxes)])


def _or_better(drawing: Drawing, view: Size, monitor: Monitor) -> Drawing:
    """Return the drawing as it is laid out, or on a grid or round its hub if that is better."""
    count = len(drawing.boxes)
    sizes = drawing.sizes
    if count > _MOST_ON_GRID or len(drawing.links) > _MOST_LINKS_ON_GRID:
        return drawing
    links, weights, directed = _weighted_links(drawing)
    if not len(links) or (count <= _FEW_BOXES and fitted_zoom(drawing.centres, sizes, view) >= 0.9):
        return drawing
    degrees = np.bincount(links.ravel())
    hub = int(degrees.argmax())
    is_star = _FEW_BOXES < count <= degrees[hub] + 1
    if is_star:
        # Arrows from one box to all others are as easy to read in any direction.
        directed = directed & (links != hub).all(axis=1)

    def score(centres: Floats) -> float:
        monitor.check()
        return badness(centres, sizes, links, weights, directed, view)

    trials = _on_grids(sizes, links, weights, directed, view, monitor)
    grid, cells = min(trials, key=lambda trial: score(trial[0].centres(trial[1])))
    if count <= _MOST_POLISHED:
        centres = _nudged(grid.centres(grid.polished(cells, score)), sizes, score)
    else:
        centres = grid.centres(cells)
    candidates = [(0.0, drawing.centres), (_GRID_HANDICAP, centres.round())]
    if is_star and count <= _MOST_POLISHED:
        order = [hub, *(box for box in flow_order(count, links)[::-1] if box != hub)]
        ring = round_hub(sizes[order], view)[np.argsort(order)]
        candidates.append((-_GRID_HANDICAP, ring.round()))
    return drawing.with_centres(min(candidates, key=lambda pair: pair[0] + score(pair[1]))[1])


def _nudged(centres: Floats, sizes: Floats, score: Callable[[Floats], float]) -> Floats:
    """Move boxes out of line, one at a time, where that takes them out of a link's way."""
    least = score(centres)
    for box in range(len(sizes)):
        reaches = (sizes + sizes[box]) / 2 + GAPS - 1
        for place in centres[box] + _NUDGES:
            if (np.abs(centres - place) < reaches).all(axis=1)[np.arange(len(sizes)) != box].any():
                continue
            trial = centres.copy()
            trial[box] = place
            if (trial_score := score(trial)) < least - _LEAST_GAIN / len(sizes):
                centres = trial
                least = trial_score
    return centres


def _with_common_parents(drawing: Drawing) -> Drawing:
    """Replace each two-headed link by a parent of both ends, which puts neither above the other."""
    boxes = list(drawing.boxes)
    links = [link for link in drawing.links if not link.two_headed]
    joined = {frozenset((link.source, link.target)) for link in links}
    for ends in drawing.ends[drawing.two_headed].tolist():
        if frozenset(ends) not in joined:
            links += [Link(len(boxes), end) for end in ends]
            boxes.append(Box("", (1, 1)))
    return replace(drawing, boxes=tuple(boxes), links=tuple(links))


def _weighted_links(drawing: Drawing) -> tuple[Ints, Floats, Flags]:
    """Return the ends, weight and directedness of each link. A thicker one counts for more."""
    kept = np.flatnonzero(
        [not link.temporal and link.source != link.target for link in drawing.links]
    )
    widths = np.array([drawing.links[i].stroke.width for i in kept]) ** 1.5
    return drawing.ends[kept], widths * len(kept) / widths.sum(), drawing.directed[kept]


def _on_grids(
    sizes: Floats, links: Ints, weights: Floats, directed: Flags, view: Size, monitor: Monitor
) -> Iterator[tuple[Grid, Ints]]:
    """Yield grids of a few shapes, each with a cell for every box. In one, arrows run across."""
    count = len(sizes)
    rng = np.random.default_rng(0)
    columns_in_view, rows_in_view = view / (sizes.mean(axis=0) + GAPS)
    order = np.array(flow_order(count, links))
    for trial, roominess in enumerate(_ROOMINESS[: max(1, _MOVES // (_SWEEPS * count))]):
        monitor.progress(None, "Laying out")
        rows = max(1, round(math.sqrt(roominess * count * rows_in_view / columns_in_view)))
        shape = max(math.ceil(count / rows), round(roominess * count / rows)), rows
        grid = Grid(sizes, links, weights, directed, shape, int(trial != 1), view)
        yield grid, grid.snake(order)
        yield grid, grid.anneal(_SWEEPS, rng, monitor)
