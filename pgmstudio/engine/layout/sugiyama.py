"""The layered layout, with parents before children (Sugiyama, Tagawa and Toda, 1981).

Wide layers are folded into several rows, and a deep stack of rows into bands that run to and fro.
"""

import math
from collections.abc import Iterator

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.quality import badness, extent

#: Between the boxes of a layer, and between layers.
_GAPS = np.array([24.0, 46.0])
_BAND_GAP = 70
#: The library holds the interpreter's lock, which with more links would stall the window.
_THOROUGH_LINKS = 150
_MOST_STRETCH = 1.35
#: A graph of so few boxes runs downwards if it fits the view, and is stretched this much.
_FEW_BOXES = 6
_SMALL_STRETCH = (1.2, 1.0)
#: The widths of rows that are tried, over that of a view that the boxes would just fill.
_ROW_WIDTHS = (1.0, 1.3, 1.7)
_SWEEPS = 60
#: A large graph gets fewer sweeps, so that boxes are moved about so many times in all.
_MOVES = 200_000
#: How much worse a layout may be, and still be chosen because it runs downwards.
_DOWNWARDS_BONUS = 0.08


def layered_centres(sizes: Floats, links: Ints, view: Size, monitor: Monitor) -> Floats:
    """Place a connected graph in layers, downwards or rightwards, whichever suits the view.

    A cycle is laid out as if some of its links were reversed.
    """
    is_thorough = len(links) <= _THOROUGH_LINKS
    layers = (_thorough_layers if is_thorough else _quick_layers)(len(sizes), links)
    if len(sizes) <= _FEW_BOXES:
        # Nothing would be gained by trying more, and a drawing may have thousands of such parts.
        centres = _stack(layers, sizes + _GAPS, links, False, monitor) * _SMALL_STRETCH
        if (extent(centres, sizes) <= view).all():
            return centres
    weights = np.ones(len(links))
    candidates = []
    for axes, bonus in (([0, 1], _DOWNWARDS_BONUS), ([1, 0], 0.0)):
        padded = sizes[:, axes] + _GAPS
        room = view[axes[0]], view[axes[1]]
        for rows in _foldings(layers, padded, room):
            stacked = _stack(rows, padded, links, not is_thorough, monitor)
            for banded in _bandings(stacked, padded, room):
                centres = banded[:, axes]
                # Room that would stay empty on the screen is given to the links.
                shares = extent(centres, sizes) / view
                centres *= np.minimum(shares.max() / shares, _MOST_STRETCH)
                score = badness(centres, sizes, links, weights, weights > 0, view)
                candidates.append((score - bonus, centres))
                monitor.progress(None, "Laying out")
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _thorough_layers(count: int, links: Ints) -> list[Ints]:
    """Return the boxes of each layer, from the top, in an order with few crossings."""
    from fast_sugiyama import from_edges

    ((positions, *_),) = from_edges(
        list(map(tuple, links.tolist())), transpose=True, dummy_vertices=True
    )
    # The library's y axis points up, and it numbers its dummy vertices after the boxes.
    in_reading_order = sorted((-y, x, box) for box, (x, y) in positions if box < count)
    layers: dict[float, list[int]] = {}
    for depth, _, box in in_reading_order:
        layers.setdefault(depth, []).append(box)
    return [np.array(layer) for layer in layers.values()]


def flow_order(count: int, links: Ints) -> list[int]:
    """Return the boxes with parents first and each branch in one piece. Cycles are cut anywhere."""
    children = _targets(count, links)
    finished: list[int] = []
    seen = set()
    has_parent = set(links[:, 1].tolist())
    stack = [(-1, iter(sorted(range(count), key=has_parent.__contains__)))]
    while stack:
        child = next((child for child in stack[-1][1] if child not in seen), None)
        if child is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(child)
            stack.append((child, iter(children[child])))
    return finished[-2::-1]


def _targets(count: int, links: Ints) -> list[list[int]]:
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in links.tolist():
        targets[source].append(target)
    return targets


def _quick_layers(count: int, links: Ints) -> list[Ints]:
    """Return the boxes of each layer in linear time, in the order of a depth-first search."""
    order = flow_order(count, links)
    places = np.argsort(order)
    links = np.where((places[links[:, 0]] < places[links[:, 1]])[:, None], links, links[:, ::-1])
    children = _targets(count, links)
    parents = _targets(count, links[:, ::-1])
    depths = [0] * count
    for box in order:
        depths[box] = max((depths[parent] + 1 for parent in parents[box]), default=0)
    # Going down shortens more links than it lengthens, for a box with more children than parents.
    for box in reversed(order):
        if len(children[box]) > len(parents[box]):
            depths[box] = min(depths[child] for child in children[box]) - 1
    layers: dict[int, list[int]] = {}
    for box in order:
        layers.setdefault(depths[box], []).append(box)
    return [np.array(layers[depth]) for depth in sorted(layers)]


def _foldings(layers: list[Ints], padded: Floats, view: Size) -> Iterator[list[Ints]]:
    """Yield the layers as rows, in a few ways. A layer that is too wide takes several rows."""
    filling_width = math.sqrt(padded.prod(axis=1).sum() * view[0] / view[1])
    counts = [len(layer) for layer in layers]
    widths = np.array([padded[layer, 0].sum() for layer in layers])
    limits = [share * filling_width for share in _ROW_WIDTHS] + [
        min(widths.max(), 3 * filling_width)
    ]
    choices = [np.minimum(counts, np.ceil(widths / limit)).astype(int) for limit in limits]
    for folds in dict.fromkeys(map(tuple, choices)):
        pairs = zip(layers, folds, strict=True)
        yield [layer[fold::count] for layer, count in pairs for fold in range(count)]


def _stack(
    rows: list[Ints], padded: Floats, links: Ints, reorder: bool, monitor: Monitor
) -> Floats:
    """Stack the rows downwards, then slide each box towards the mean of its neighbours."""
    order = np.concatenate(rows)
    counts = np.array([len(row) for row in rows])
    firsts = np.cumsum(counts) - counts
    numbers = np.repeat(np.arange(len(rows)), counts)
    heights = np.maximum.reduceat(padded[order, 1], firsts)
    row_widths = np.add.reduceat(padded[order, 0], firsts)
    middles = (np.cumsum(row_widths) - row_widths / 2)[numbers]
    # No row may stick out beyond the widest.
    play = (row_widths.max() - row_widths[numbers]) / 2
    # With each row far beyond the one before, one running maximum serves them all.
    steps = numbers * 2 * row_widths.max()
    centres = np.zeros_like(padded)
    centres[order, 1] = (np.cumsum(heights) - heights / 2)[numbers]
    xs = centres[:, 0]
    xs[order] = np.cumsum(padded[order, 0]) - padded[order, 0] / 2 - middles
    near, far = np.concatenate([links, links[:, ::-1]]).T
    degrees = np.bincount(near)
    for _ in range(min(_SWEEPS, 2 * len(order), 5 + _MOVES // len(order))):
        monitor.check()
        wanted = 0.3 * xs + 0.7 * np.bincount(near, xs[far]) / degrees
        if reorder:
            order = order[np.lexsort((wanted[order], numbers))]
        packed = np.cumsum(padded[order, 0]) - padded[order, 0] / 2 - middles
        # Keeping order and gaps means that the shifts from tight packing may not decrease.
        shifts = (wanted[order] - packed).clip(-play, play) + steps
        rising = np.maximum.accumulate(shifts)
        falling = np.minimum.accumulate(shifts[::-1])[::-1]
        xs[order] = packed + (rising + falling) / 2 - steps
    return centres


def _bandings(centres: Floats, padded: Floats, view: Size) -> Iterator[Floats]:
    """Yield a stack of rows as it is and, if it is too deep, cut into bands that go down and up."""
    yield centres
    width, height = extent(centres, padded)
    count = round(math.sqrt(view[0] / view[1] * height / (width + _BAND_GAP)))
    if count > 1 and height > _MOST_STRETCH * view[1]:
        levels, rows = np.unique(centres[:, 1], return_inverse=True)
        depth = math.ceil(len(levels) / count)
        bands, rows = np.divmod(rows, depth)
        is_rising = bands % 2 == 1
        rows = np.where(is_rising, depth - 1 - rows, rows)
        heights = np.zeros(depth)
        np.maximum.at(heights, rows, padded[:, 1])
        xs = np.where(is_rising, -centres[:, 0], centres[:, 0])
        pitch = 2 * (np.abs(xs) + padded[:, 0] / 2).max() + _BAND_GAP
        yield np.column_stack([xs + bands * pitch, (np.cumsum(heights) - heights / 2)[rows]])
