"""The layered layout, with parents before children (Sugiyama, Tagawa and Toda, 1981)."""

import math
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
from pgmstudio.engine.layout.packing import ASPECT, lay_out_components

LAYER_GAP = 46
_BOX_GAP = 20
#: Past this many links, the slower steps of crossing reduction are left out.
_THOROUGH_LINKS = 700
#: A layout this tall fits any screen, so nothing is gained by making it smaller.
_SMALL_EXTENT = 420
#: Layers run rightwards only if that takes less than this share of the screen.
_WORTH_TURNING = 0.9
_MOST_STRETCH = 1.35
#: A narrower layer is never folded.
_LEAST_FOLDED_WIDTH = 1300.0
#: A little over 2, so that the mean of two places is also drawn towards the middle.
_CENTRING = 2.04


def layered_layout(drawing: Drawing, monitor: Monitor = UNWATCHED) -> Drawing:
    """Place the boxes in layers, downwards or rightwards, whichever fills a screen better.

    A cycle is laid out as if some of its links were reversed.
    """
    if not drawing.two_headed.any():
        return lay_out_components(drawing, _lay_out_component, monitor)
    laid_out = lay_out_components(_with_common_parents(drawing), _lay_out_component, monitor)
    return drawing.with_centres(laid_out.centres[: len(drawing.boxes)])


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


def _lay_out_component(sizes: Floats, links: Ints, monitor: Monitor) -> Floats:
    def extent(centres: Floats) -> Floats:
        """Measure in screen heights, so that the larger of the two decides the zoom."""
        size: Floats = (centres + sizes / 2).max(axis=0) - (centres - sizes / 2).min(axis=0)
        return size / (ASPECT, 1)

    layers = _ordered_layers(len(sizes), links)
    downwards = _coordinates(layers, sizes, links, ASPECT, monitor)
    rightwards = _coordinates(layers, sizes[:, ::-1], links, 1 / ASPECT, monitor)[:, ::-1]
    room_downwards = max(*extent(downwards), _SMALL_EXTENT)
    room_rightwards = max(*extent(rightwards), _SMALL_EXTENT)
    centres = rightwards if room_rightwards < _WORTH_TURNING * room_downwards else downwards
    # Room that would stay empty on the screen is given to the links.
    centres *= np.minimum(extent(centres).max() / extent(centres), _MOST_STRETCH)
    return centres


def _ordered_layers(count: int, links: Ints) -> list[Ints]:
    """Return the boxes of each layer, from the top, in an order with few crossings."""
    from fast_sugiyama import from_edges

    thorough = len(links) <= _THOROUGH_LINKS
    ((positions, *_),) = from_edges(
        list(map(tuple, links.tolist())),
        transpose=thorough,
        dummy_vertices=len(links) <= 3 * _THOROUGH_LINKS,
        ranking_type="minimize" if thorough else "down",
    )
    # The library's y axis points up, and it numbers its dummy vertices after the boxes.
    in_reading_order = sorted((-y, x, box) for box, (x, y) in positions if box < count)
    layers: dict[float, list[int]] = {}
    for depth, _, box in in_reading_order:
        layers.setdefault(depth, []).append(box)
    return [np.array(layer) for layer in layers.values()]


def _fold_wide_layers(layers: list[Ints], padded: Floats, aspect: float) -> list[Ints]:
    """Return the layers as rows. One too wide for the screen's shape takes several."""
    widest = max(_LEAST_FOLDED_WIDTH, 1.6 * math.sqrt(padded.prod(axis=1).sum() * aspect))
    rows = []
    for layer in layers:
        folds = min(len(layer), math.ceil(padded[layer, 0].sum() / widest))
        rows += [layer[fold::folds] for fold in range(folds)]
    return rows


def _coordinates(
    layers: list[Ints], sizes: Floats, links: Ints, aspect: float, monitor: Monitor
) -> Floats:
    """Stack the layers downwards, then slide each box towards the mean of its neighbours."""
    padded = sizes + np.array([_BOX_GAP, LAYER_GAP])
    rows = _fold_wide_layers(layers, padded, aspect)
    centres = np.zeros_like(sizes)
    top = 0.0
    packed_rows = []
    for row in rows:
        widths = padded[row, 0]
        height = padded[row, 1].max()
        packed = np.cumsum(widths) - widths / 2
        packed_rows.append(packed)
        centres[row, 0] = packed - widths.sum() / 2
        centres[row, 1] = top + height / 2
        top += height
    ends = links.ravel()
    other_ends = links[:, ::-1].ravel()
    degrees = np.bincount(ends)
    sweeps = min(60, 2 + 3000 // len(rows))
    for _ in range(sweeps):
        monitor.check()
        neighbour_sums = np.bincount(ends, centres[other_ends, 0])
        wanted = (neighbour_sums + centres[:, 0] * degrees) / (_CENTRING * degrees)
        for row, packed in zip(rows, packed_rows, strict=True):
            # Keeping order and gaps means that the shifts from tight packing may not decrease.
            shifts = wanted[row] - packed
            rising = np.maximum.accumulate(shifts)
            falling = np.minimum.accumulate(shifts[::-1])[::-1]
            centres[row, 0] = packed + (rising + falling) / 2
    return centres
