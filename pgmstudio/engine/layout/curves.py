"""The geometry of links, each of which is a cubic Bézier curve or a chain of them.

An array of curves has shape (links, 4, 2): the start, two control points and the end of each.
In a chain, each further piece adds two control points and its end. Chains that share an array
are made equally long with pieces of no length, which are never the first or the last.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints

#: What stands at an end of a link.
TAIL, ARROW, CIRCLE = range(3)
#: The length of the smallest arrowhead.
HEAD_LENGTH = 10.0
#: Half the width of an arrowhead, over its length.
_HEAD_SPREAD = 0.4
#: The share of an arrowhead's length that its line leaves to it, so that the tip stays sharp.
_HEAD_COVER = 0.8
#: The radius of a circle at an end, over the length of an arrowhead.
CIRCLE_RADIUS = 0.45
#: The number of straight lines by which a distance to a curve is measured.
_CHORDS = 12
#: De Casteljau's weights, which make a chain of its two halves from a curve.
_HALVES = (
    np.array(
        [
            (8, 0, 0, 0),
            (4, 4, 0, 0),
            (2, 4, 2, 0),
            (1, 3, 3, 1),
            (0, 2, 4, 2),
            (0, 0, 4, 4),
            (0, 0, 0, 8),
        ]
    )
    / 8
)
_TINY = 1e-9


def unit(vectors: Floats) -> Floats:
    """Return vectors of shape (..., 2) scaled to length 1. A zero vector stays zero."""
    lengths = np.hypot(vectors[..., 0], vectors[..., 1])
    return np.asarray(vectors / np.maximum(lengths, _TINY)[..., None])


def to_the_left(directions: Floats) -> Floats:
    """Return directions of shape (..., 2) turned a quarter anticlockwise, with y downwards."""
    return directions[..., ::-1] * (1, -1)


def quadratic(starts: Floats, controls: Floats, ends: Floats) -> Floats:
    """Return the curves that have one control point each. All three have shape (links, 2)."""
    return np.stack([starts, (starts + 2 * controls) / 3, (ends + 2 * controls) / 3, ends], axis=1)


def straight(starts: Floats, ends: Floats) -> Floats:
    """Return straight lines as curves. Both arguments have shape (links, 2)."""
    return quadratic(starts, (starts + ends) / 2, ends)


def with_chains(curves: Floats, chains: Mapping[int, Floats]) -> Floats:
    """Return the curves, with those at some positions replaced by chains of shape (points, 2)."""
    size = max([curves.shape[1], *map(len, chains.values())])
    result = lengthened(curves, size)
    for link, chain in chains.items():
        result[link] = lengthened(chain[None], size)
    return result


def lengthened(curves: Floats, size: int) -> Floats:
    """Return a copy of the curves that has ``size`` points for each, and the same shapes."""
    if curves.shape[1] == 4 < size:
        curves = _HALVES @ curves
    repeats = np.ones(curves.shape[1], np.int64)
    repeats[3] += size - curves.shape[1]
    return curves.repeat(repeats, axis=1)


def pieces(curves: Floats) -> Floats:
    """Return the cubic curves of which each chain is made, shape (links, pieces, 4, 2)."""
    return curves[:, np.arange(0, curves.shape[1] - 1, 3)[:, None] + np.arange(4)]


def outlines(curves: Floats) -> list[tuple[list[float], list[list[float]]]]:
    """Return each curve's start, and the six further coordinates of each piece that has length."""
    parts = pieces(curves)
    has_length = (parts[:, :, 1:] != parts[:, :, :1]).any(axis=(2, 3))
    steps = parts[has_length][:, 1:].reshape(-1, 6).tolist()
    spans = pairwise([0, *has_length.sum(axis=1).cumsum().tolist()])
    return [(start, steps[i:j]) for start, (i, j) in zip(curves[:, 0].tolist(), spans, strict=True)]


def are_straight(curves: Floats) -> Flags:
    """Return, for each curve, whether it is a straight line."""
    normals = to_the_left(unit(curves[:, -1] - curves[:, 0]))
    sideways = (curves - curves[:, :1]) @ normals[:, :, None]
    return np.asarray((np.abs(sideways) < 1e-4).all(axis=(1, 2)))


def points_along(curves: Floats, t: Floats) -> Floats:
    """Return each curve's points at the parameters ``t`` in [0, 1], shape (links, len(t), 2).

    The pieces of a chain share the range by their lengths.
    """
    if curves.shape[-2] == 4:
        return _bernstein(t) @ curves
    parts = pieces(curves)
    lengths = np.linalg.norm(np.diff(parts, axis=2), axis=3).sum(axis=2) + _TINY
    stops = lengths.cumsum(axis=1)
    travelled = t * stops[:, -1:]
    chosen = np.arange(len(curves))[:, None], (travelled[..., None] > stops[:, None]).sum(axis=2)
    within = 1 - (stops[chosen] - travelled) / lengths[chosen]
    return np.asarray((_bernstein(within)[..., None] * parts[chosen]).sum(axis=2))


def _bernstein(t: Floats) -> Floats:
    return np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=-1)


def distances(curves: Floats, point: Floats) -> Floats:
    """Return the distance from a point to each curve."""
    corners = points_along(pieces(curves), np.linspace(0, 1, _CHORDS + 1))
    starts = corners[:, :, :-1]
    steps = np.diff(corners, axis=2)
    shares = ((point - starts) * steps).sum(axis=3) / np.maximum((steps**2).sum(axis=3), _TINY)
    nearest = starts + shares.clip(0, 1)[..., None] * steps
    return np.asarray(np.linalg.norm(nearest - point, axis=3).min(axis=(1, 2)))


def head_length(line_width: float) -> float:
    """Return the length of the arrowhead that suits a line of this width."""
    return max(HEAD_LENGTH, 6 + 2.2 * line_width)


def arrowheads(curves: Floats, length: float) -> Floats:
    """Return the tip and the two other corners of each curve's arrowhead, shape (links, 3, 2)."""
    tips = curves[:, -1]
    along = length * unit(tips - curves[:, -2])
    across = _HEAD_SPREAD * to_the_left(along)
    return np.stack([tips, tips - along + across, tips - along - across], axis=1)


def marked_ends(curves: Floats, marks: Ints, mark: int) -> Floats:
    """Return a curve that leads to each end with this mark. ``marks`` has shape (links, 2)."""
    return np.concatenate([curves[marks[:, 1] == mark], curves[marks[:, 0] == mark, ::-1]])


def circles(curves: Floats, length: float) -> Floats:
    """Return the centre of the circle that ends each curve, beside arrowheads of this length."""
    return np.asarray(curves[:, -1] - CIRCLE_RADIUS * length * unit(curves[:, -1] - curves[:, -2]))


def shafts(curves: Floats, marks: Ints, length: float) -> Floats:
    """Return the curves, shortened for arrowheads of this length and for circles."""
    cover = length * np.array([0, _HEAD_COVER, 2 * CIRCLE_RADIUS])[marks]
    shortened = curves.copy()
    shortened[:, :2] -= (cover[:, :1] * unit(curves[:, 0] - curves[:, 1]))[:, None]
    shortened[:, -2:] -= (cover[:, 1:] * unit(curves[:, -1] - curves[:, -2]))[:, None]
    return shortened


def plain_marks(directed: Flags) -> Ints:
    """Return the marks of links that are either arrows or lines, shape (links, 2)."""
    return np.where(directed[:, None], (TAIL, ARROW), TAIL)
