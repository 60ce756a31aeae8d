"""The geometry of links, each of which is a cubic Bézier curve.

An array of curves has shape (links, 4, 2): the start, two control points and the end of each.
"""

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
#: The number of straight pieces by which a distance to a curve is measured.
_PIECES = 12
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


def are_straight(curves: Floats) -> Flags:
    """Return, for each curve, whether it is a straight line."""
    second_differences = np.abs(np.diff(curves, 2, axis=1))
    return np.asarray(second_differences.reshape(-1, 4).sum(axis=1) < 1e-6)


def points_along(curves: Floats, t: Floats) -> Floats:
    """Return each curve's points at the parameters ``t`` in [0, 1], shape (links, len(t), 2)."""
    weights = np.column_stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return weights @ curves


def distances(curves: Floats, point: Floats) -> Floats:
    """Return the distance from a point to each curve."""
    corners = points_along(curves, np.linspace(0, 1, _PIECES + 1))
    starts = corners[:, :-1]
    steps = np.diff(corners, axis=1)
    shares = ((point - starts) * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=2), _TINY)
    nearest = starts + shares.clip(0, 1)[..., None] * steps
    return np.asarray(np.linalg.norm(nearest - point, axis=2).min(axis=1))


def head_length(line_width: float) -> float:
    """Return the length of the arrowhead that suits a line of this width."""
    return max(HEAD_LENGTH, 6 + 2.2 * line_width)


def arrowheads(curves: Floats, length: float) -> Floats:
    """Return the tip and the two other corners of each curve's arrowhead, shape (links, 3, 2)."""
    tips = curves[:, 3]
    along = length * unit(tips - curves[:, 2])
    across = _HEAD_SPREAD * to_the_left(along)
    return np.stack([tips, tips - along + across, tips - along - across], axis=1)


def marked_ends(curves: Floats, marks: Ints, mark: int) -> Floats:
    """Return a curve that leads to each end with this mark. ``marks`` has shape (links, 2)."""
    return np.concatenate([curves[marks[:, 1] == mark], curves[marks[:, 0] == mark, ::-1]])


def circles(curves: Floats, length: float) -> Floats:
    """Return the centre of the circle that ends each curve, beside arrowheads of this length."""
    return np.asarray(curves[:, 3] - CIRCLE_RADIUS * length * unit(curves[:, 3] - curves[:, 2]))


def shafts(curves: Floats, marks: Ints, length: float) -> Floats:
    """Return the curves, shortened for arrowheads of this length and for circles."""
    cover = length * np.array([0, _HEAD_COVER, 2 * CIRCLE_RADIUS])[marks]
    shortened = curves.copy()
    shortened[:, :2] -= (cover[:, :1] * unit(curves[:, 0] - curves[:, 1]))[:, None]
    shortened[:, 2:] -= (cover[:, 1:] * unit(curves[:, 3] - curves[:, 2]))[:, None]
    return shortened


def plain_marks(directed: Flags) -> Ints:
    """Return the marks of links that are either arrows or lines, shape (links, 2)."""
    return np.where(directed[:, None], (TAIL, ARROW), TAIL)
