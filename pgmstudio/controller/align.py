"""Aligning and distributing nodes. An ``axis`` is 0 for across and 1 for down."""

from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.layout.projection import box_size
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.network import Network


def _centres_and_sizes(model: Network, names: Sequence[str]) -> tuple[Floats, Floats]:
    # A selected node may be hidden, so these cannot be read from the drawing.
    centres = [model.diagram.look(name).position or (0, 0) for name in names]
    sizes = [box_size(model, name) for name in names]
    return np.array(centres, np.float64), np.array(sizes, np.float64)


def _move(model: Network, names: Sequence[str], centres: Floats) -> Network:
    places = zip(names, centres.round(1).tolist(), strict=True)
    return edits.move(model, {name: (x, y) for name, (x, y) in places})


def aligned(model: Network, names: Sequence[str], axis: int, side: int) -> Network:
    """Put the nodes in line.

    ``side`` is -1 for their left or top edges, 0 for centres, and 1 for right or bottom edges.
    """
    centres, sizes = _centres_and_sizes(model, names)
    edges = centres[:, axis] + side * sizes[:, axis] / 2
    line = {-1: edges.min(), 0: round(edges.mean()), 1: edges.max()}[side]
    centres[:, axis] += line - edges
    return _move(model, names, centres)


def distributed(model: Network, names: Sequence[str], axis: int) -> Network:
    """Make the gaps between the nodes equal. The outer two stay where they are."""
    centres, sizes = _centres_and_sizes(model, names)
    order = np.argsort(centres[:, axis], kind="stable")
    lengths = sizes[order, axis]
    packed = np.cumsum(lengths) - lengths / 2
    first, last = centres[order[[0, -1]], axis]
    centres[order, axis] = packed + np.linspace(first - packed[0], last - packed[-1], len(order))
    return _move(model, names, centres)
