"""Laying out each connected component of a drawing by itself, and packing them in rows."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.model.graph import connected_components

_COMPONENT_GAP = 40
#: The widths of rows that are tried, over that which would be best if no room were wasted.
_ROW_WIDTHS = (0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0)

#: From a connected graph's sizes (boxes, 2), its links (links, 2) and the view, to its centres.
ComponentLayout = Callable[[Floats, Ints, Size, Monitor], Floats]


def lay_out_components(
    drawing: Drawing, lay_out: ComponentLayout, view: Size, monitor: Monitor
) -> Drawing:
    """Lay out each connected component, and pack them in rows with the largest first.

    ``lay_out`` sees no self-loops or temporal links, and only one link between any two boxes.
    """
    centres = np.zeros_like(drawing.sizes)
    components = sorted(_components(drawing), key=lambda component: -len(component[0]))
    extents = np.zeros((len(components), 2))
    for i, (members, links) in enumerate(components):
        monitor.check()
        sizes = drawing.sizes[members]
        placed = lay_out(sizes, links, view, monitor) if len(links) else np.zeros((1, 2))
        placed -= (placed - sizes / 2).min(axis=0)
        centres[members] = placed
        extents[i] = (placed + sizes / 2).max(axis=0) + _COMPONENT_GAP
    for (members, _), corner in zip(components, _pack(extents, view), strict=True):
        centres[members] += corner
    return drawing.with_centres(centres.round())


def _components(drawing: Drawing) -> Iterator[tuple[list[int], Ints]]:
    """Yield the boxes of each component, and its links by positions among those boxes."""
    parents: list[list[int]] = [[] for _ in drawing.boxes]
    children: list[list[int]] = [[] for _ in drawing.boxes]
    neighbours: list[list[int]] = [[] for _ in drawing.boxes]
    joined = set()
    for link in drawing.links:
        pair = frozenset((link.source, link.target))
        if link.temporal or len(pair) == 1 or pair in joined:
            continue
        joined.add(pair)
        if link.directed:
            parents[link.target].append(link.source)
            children[link.source].append(link.target)
        else:
            neighbours[link.source].append(link.target)
            neighbours[link.target].append(link.source)
    adjacent = {i: parents[i] + children[i] + neighbours[i] for i in range(len(drawing.boxes))}
    for members in connected_components(adjacent):
        local = {box: i for i, box in enumerate(members)}
        links = [(local[parent], local[box]) for box in members for parent in parents[box]]
        for box in members:
            links += [(local[box], local[other]) for other in neighbours[box] if box < other]
        yield members, np.array(links, np.int64)


def _pack(extents: Floats, view: Size) -> Floats:
    """Return the top left corners of rectangles of these sizes, both of shape (rectangles, 2)."""
    width = math.sqrt(extents.prod(axis=1).sum() * view[0] / view[1])
    widest = extents[:, 0].max(initial=0)
    packings = [_pack_in_rows(extents, max(widest, share * width)) for share in _ROW_WIDTHS]
    return min(packings, key=lambda corners: ((corners + extents) / view).max(initial=0))


def _pack_in_rows(extents: Floats, row_width: float) -> Floats:
    """Fill rows from the left. Beside a tall rectangle, short ones are stacked."""
    corners = np.zeros_like(extents)
    top = bottom = left = right = y = 0.0
    for i, (width, height) in enumerate(extents.tolist()):
        if y + height > bottom or left + width > row_width:
            if right + width > row_width:
                top = bottom
                right = 0.0
            left = right
            y = top
        corners[i] = left, y
        y += height
        right = max(right, left + width)
        bottom = max(bottom, y)
    return corners
