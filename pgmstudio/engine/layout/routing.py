"""The ways in which links run between boxes that have been placed.

Every router takes the boxes' centres and half sizes, both of shape (boxes, 2), the boxes at the
ends of each link, shape (links, 2), and for each link whether it should keep aside from another
between the same boxes. It returns curves of shape (links, 4, 2), as in ``curves.py``.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import points_along, quadratic, straight, to_the_left, unit

Router = Callable[[Floats, Floats, Ints, Flags], Floats]

#: How far a control point is moved sideways, in the order in which it is tried.
_BENDS = (45, -45, 90, -90, 140, -140, 200, -200, 270, -270)
#: The same for an arch. None is an arc's, so that both show between the same boxes.
_ARCHES = (68, -68, 115, -115, 170, -170, 235, -235)
#: Looking for obstacles costs links × boxes, so larger drawings keep straight links.
_MOST_PAIRS = 12_000
_CLEARANCE = 5
#: A larger bend is taken only if it leaves less than this share of what was covered.
_WORTH_BENDING = 0.6
#: The parameters at which a curve is tested for lying behind a box.
_SAMPLES = np.linspace(0.04, 0.96, 20)
#: A self-loop, measured from its box's upper right corner.
_CORNER_LOOP = np.array([(-34, 0), (-24, -48), (52, 4), (1, 22)])
#: A self-loop on a circle leaves this many radians to either side of its direction.
_LOOP_ANGLE = 0.5


def around_boxes(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route from border to border of rectangles, bending where a link would pass behind one."""
    is_loop = ends[:, 0] == ends[:, 1]
    if not (aside | is_loop).any():
        return _avoid_boxes(centres, halves, ends)
    curves = _bend(centres, halves, ends, _BENDS[0])
    is_free = ~(aside | is_loop)
    curves[is_free] = _avoid_boxes(centres, halves, ends[is_free])
    corners = (centres + halves * (1, -1))[ends[is_loop, 0]]
    curves[is_loop] = corners[:, None] + _CORNER_LOOP
    return curves


def border_point(centres: Floats, halves: Floats, towards: Floats) -> Floats:
    """Return where the ray from each rectangle's centre towards a point crosses its border."""
    direction = towards - centres
    scales = halves / np.maximum(np.abs(direction), 1e-9)
    scale = np.minimum(scales[..., :1], scales[..., 1:])
    return np.asarray(centres + direction * np.minimum(scale, 1e6))


def arches(centres: Floats, halves: Floats, ends: Ints) -> Floats:
    """Route curves that always bend: away from the middle of the drawing, unless a box is there."""
    tails, heads = centres[ends.T]
    outwards = (tails + heads) / 2 - centres.mean(axis=0)
    turned = (outwards * to_the_left(heads - tails)).sum(axis=1) < 0
    ends = np.where(turned[:, None], ends[:, ::-1], ends)
    curves = _avoid_boxes(centres, halves, ends, _ARCHES)
    return np.where(turned[:, None, None], curves[:, ::-1], curves)


def _avoid_boxes(
    centres: Floats, halves: Floats, ends: Ints, bends: Sequence[float] = (0, *_BENDS)
) -> Floats:
    curves = _bend(centres, halves, ends, bends[0])
    if not 0 < len(ends) * len(centres) <= _MOST_PAIRS:
        return curves
    covered = _count_covered(curves, centres, halves, ends)
    for bend in bends[1:]:
        blocked = np.flatnonzero(covered)
        if not len(blocked):
            break
        trial = _bend(centres, halves, ends[blocked], bend)
        still_covered = _count_covered(trial, centres, halves, ends[blocked])
        better = still_covered < _WORTH_BENDING * covered[blocked]
        curves[blocked[better]] = trial[better]
        covered[blocked[better]] = still_covered[better]
    return curves


def _bend(centres: Floats, halves: Floats, ends: Ints, bend: float) -> Floats:
    sources, targets = ends.T
    tails = centres[sources]
    heads = centres[targets]
    controls = (tails + heads) / 2 + bend * to_the_left(unit(heads - tails))
    starts = border_point(tails, halves[sources], controls)
    tips = border_point(heads, halves[targets] + 1, controls)
    return quadratic(starts, controls, tips) if bend else straight(starts, tips)


def _count_covered(curves: Floats, centres: Floats, halves: Floats, ends: Ints) -> Ints:
    """Count, for each curve, the sample points that lie behind boxes other than its own two."""
    points = points_along(curves, _SAMPLES)
    behind = np.ones((len(curves), len(_SAMPLES), len(centres)), np.bool_)
    for axis in range(2):
        behind &= np.abs(points[..., axis, None] - centres[:, axis]) < halves[:, axis] + _CLEARANCE
    for end in ends.T:
        behind[np.arange(len(ends)), :, end] = False
    return np.asarray(behind.sum(axis=(1, 2)))


def centre_to_centre(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route straight between the centres, for undirected links that are painted under the boxes."""
    return straight(centres[ends[:, 0]], centres[ends[:, 1]])


def bottom_to_top(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route straight from the bottom of the source to the top of the target, as in a tree."""
    sources, targets = ends.T
    down = halves * (0, 1)
    return straight((centres + down)[sources], (centres - down)[targets])


def between_dots(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route straight from rim to rim of small circles, with self-loops above them."""
    curves = _rim_to_rim(centres, halves, ends, np.where(aside, 0.35, 0.0), 0)
    is_loop = ends[:, 0] == ends[:, 1]
    looped = ends[is_loop, 0]
    curves[is_loop] = _circle_loops(centres[looped], halves[looped], np.array([0.0, -1.0]))
    return curves


def within_ring(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route gentle bends between circles that stand in a ring, with self-loops outside it."""
    curves = _rim_to_rim(centres, halves, ends, np.full(len(ends), 0.25), 14)
    is_loop = ends[:, 0] == ends[:, 1]
    looped = ends[is_loop, 0]
    outwards = np.array([0.0, -1.0])
    if len(centres) > 1:
        outwards = unit(centres[looped] - centres.mean(axis=0))
    curves[is_loop] = _circle_loops(centres[looped], halves[looped], outwards)
    return curves


def _rim_to_rim(centres: Floats, halves: Floats, ends: Ints, angles: Floats, bend: float) -> Floats:
    """Join circles at points that lie ``angles`` radians to the left of the line of centres."""
    sources, targets = ends.T
    along = unit(centres[targets] - centres[sources])
    left = to_the_left(along)
    forwards = along * np.cos(angles)[:, None]
    sideways = left * np.sin(angles)[:, None]
    starts = centres[sources] + halves[sources] * (sideways + forwards)
    tips = centres[targets] + halves[targets] * (sideways - forwards)
    return quadratic(starts, (starts + tips) / 2 + bend * left, tips)


def _circle_loops(centres: Floats, radii: Floats, outwards: Floats) -> Floats:
    forwards = outwards * np.cos(_LOOP_ANGLE)
    sideways = to_the_left(outwards) * np.sin(_LOOP_ANGLE)
    reach = radii + 48
    points = [
        radii * (forwards + sideways),
        reach * (forwards + sideways),
        reach * (forwards - sideways),
        radii * (forwards - sideways),
    ]
    return np.asarray(centres[:, None] + np.stack(points, axis=1))


def side_to_side(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route between the left and right sides of boxes that are stacked in columns.

    Within one column a link bends out to the left, and a self-loop hangs on the right.
    """
    curves = np.zeros((len(ends), 4, 2))
    for link, (source, target) in enumerate(ends.tolist()):
        dx, dy = centres[target] - centres[source]
        # The ends of a link that returns to the same side are parted, to show its direction.
        parting = 6
        flare = 0
        if source == target:
            start_side = end_side = 1
            bend = 60
            flare = 16
        elif abs(dx) > halves[source, 0] + halves[target, 0]:
            start_side = 1 if dx > 0 else -1
            end_side = -start_side
            bend = abs(dx) / 4
            parting = 0
        else:
            start_side = end_side = -1
            bend = 34 + abs(dy) / 5
        start = centres[source] + (start_side * halves[source, 0], parting)
        tip = centres[target] + (end_side * halves[target, 0], -parting)
        handles = np.array([(0, 0), (start_side * bend, flare), (end_side * bend, -flare), (0, 0)])
        curves[link] = np.array([start, start, tip, tip]) + handles
    return curves
