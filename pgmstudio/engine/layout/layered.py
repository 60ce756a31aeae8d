"""The default layout: the best of the layered one and, for a small graph, a few on grids."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.annealing import GAPS, Grid
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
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
_ROOMINESS = (1.3, 1.3, 1.05, 1.6)
_SWEEPS = 40
#: Fewer grids are tried for more boxes, so that there are about so many moves in all.
_MOVES = 3200
#: How much worse layers may be, and still be chosen.
_LAYERS_BONUS = 0.1


def layered_layout(drawing: Drawing, monitor: Monitor = UNWATCHED, view: Size = VIEW) -> Drawing:
    """Place parents before children, as far as lets the drawing fill a view of this size."""
    count = len(drawing.boxes)
    sizes = drawing.sizes
    with_parents = _with_common_parents(drawing)
    layers = lay_out_components(with_parents, layered_centres, view, monitor).centres[:count]
    links, weights, directed = _weighted_links(drawing)
    if not 0 < len(links) <= _MOST_LINKS_ON_GRID or count > _MOST_ON_GRID:
        return drawing.with_centres(layers)
    if count <= _FEW_BOXES and fitted_zoom(layers, sizes, view) >= 0.9:
        return drawing.with_centres(layers)

    def score(centres: Floats) -> float:
        bonus = _LAYERS_BONUS if centres is layers else 0.0
        return badness(centres, sizes, links, weights, directed, view) - bonus

    best = min(layers, *_on_grids(sizes, links, weights, directed, view, monitor), key=score)
    return drawing.with_centres(best.round())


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
    widths = np.array([drawing.links[i].stroke.width for i in kept])
    return drawing.ends[kept], widths * len(kept) / widths.sum(), drawing.directed[kept]


def _on_grids(
    sizes: Floats, links: Ints, weights: Floats, directed: Flags, view: Size, monitor: Monitor
) -> Iterator[Floats]:
    """Yield layouts on grids of a few shapes, with the arrows running down and across in turn."""
    count = len(sizes)
    rng = np.random.default_rng(0)
    columns_in_view, rows_in_view = view / (sizes.mean(axis=0) + GAPS)
    order = np.array(flow_order(count, links))
    for trial, roominess in enumerate(_ROOMINESS[: max(1, _MOVES // (_SWEEPS * count))]):
        monitor.progress(None, "Laying out")
        rows = max(1, round(math.sqrt(roominess * count * rows_in_view / columns_in_view)))
        shape = max(math.ceil(count / rows), round(roominess * count / rows)), rows
        grid = Grid(sizes, links, weights, directed, shape, int(trial != 1), view)
        yield grid.centres(grid.snake(order))
        yield grid.centres(grid.anneal(_SWEEPS, rng, monitor))
