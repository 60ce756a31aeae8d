"""The ways in which links run between boxes that have been placed.

Every router takes the boxes' centres and half sizes, both of shape (boxes, 2), the boxes at the
ends of each link, shape (links, 2), and for each link whether it should keep aside from another
between the same boxes. It returns curves of shape (links, 4, 2), as in ``curves.py``.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import quadratic, straight, to_the_left, unit, with_chains
from pgmstudio.engine.layout.detours import CLEARANCE, CORNERS, detours
from pgmstudio.engine.layout.obstacles import Obstacles, border_point

Router = Callable[[Floats, Floats, Ints, Flags], Floats]

#: A drawing with more boxes or more links keeps them straight, so that editing stays quick.
MOST_ROUTED_BOXES = 500
MOST_ROUTED_LINKS = 1000
#: How far a control point is moved sideways, in the order in which it is tried.
_BENDS = (0, 45, -45, 90, -90, 140, -140)
#: The same for a link that keeps aside, and for an arch. No two kinds share a bend, so that all
#: show between the same boxes.
_ASIDE_BENDS = (56, 102, 155, 30, 12)
_ARCHES = (72, -72, 120, -120, 175, -175, -30, 20, -12)
#: A straight link or a bend is chosen only if it keeps this far from other boxes.
_ROOM = 5
#: A self-loop, measured outwards from a corner of its box.
_CORNER_LOOP = np.array([(-34, 0), (-24, 48), (52, -4), (1, -22)])
#: It is smaller if no corner has room for it.
_LOOP_SCALES = (1.0, 0.6)
#: A self-loop on a circle leaves this many radians to either side of its direction.
_LOOP_ANGLE = 0.5


def route(
    router: Router, centres: Floats, halves: Floats, ends: Ints, aside: Flags, arched: Flags
) -> Floats:
    """Return the curves of a drawing's links, which the caller must not change.

    The ``arched`` links always bend. With :func:`around_boxes`, a link that no bend takes past the
    boxes makes a detour. Those routes are remembered, since most edits move nothing.
    """
    if router is not around_boxes or not is_routed(centres, ends):
        return single_curves(router, centres, halves, ends, aside, arched)
    boxes = np.hstack([centres, halves], dtype=np.float64)
    links = np.column_stack([ends, aside, arched]).astype(np.int64)
    return _with_detours(boxes.tobytes(), links.tobytes())


def single_curves(
    router: Router, centres: Floats, halves: Floats, ends: Ints, aside: Flags, arched: Flags
) -> Floats:
    """Return the same as :func:`route` without the detours, which is much quicker."""
    curves = router(centres, halves, ends, aside)
    if arched.any():
        curves[arched] = arches(centres, halves, ends[arched])
    return curves


@lru_cache(maxsize=8)
def _with_detours(box_bytes: bytes, link_bytes: bytes) -> Floats:
    centres, halves = np.frombuffer(box_bytes).reshape(-1, 2, 2).swapaxes(0, 1)
    links = np.frombuffer(link_bytes, np.int64).reshape(-1, 4)
    ends = links[:, :2]
    curves = single_curves(around_boxes, centres, halves, ends, links[:, 2] > 0, links[:, 3] > 0)
    boxes = Obstacles(centres, halves)
    is_blocked = boxes.block_curves(curves, ends, CLEARANCE) & (ends[:, 0] != ends[:, 1])
    if is_blocked.any():
        blocked = np.flatnonzero(is_blocked)
        chains = detours(boxes, ends[blocked])
        curves = with_chains(curves, {blocked[i]: chain for i, chain in chains.items()})
    curves.flags.writeable = False
    return curves


def is_routed(centres: Floats, ends: Ints) -> bool:
    """Return whether a drawing has links, and is small enough for them to avoid its boxes."""
    return len(centres) <= MOST_ROUTED_BOXES and 0 < len(ends) <= MOST_ROUTED_LINKS


def around_boxes(centres: Floats, halves: Floats, ends: Ints, aside: Flags) -> Floats:
    """Route from border to border of rectangles, bending where that avoids passing behind one."""
    is_loop = ends[:, 0] == ends[:, 1]
    curves = _bend(centres, halves, ends, 0)
    avoids = is_routed(centres, ends)
    if avoids:
        is_free = ~(aside | is_loop)
        curves[is_free] = _first_clear_bends(centres, halves, ends[is_free], _BENDS)
    if aside.any():
        bends = _ASIDE_BENDS if avoids else _ASIDE_BENDS[:1]
        curves[aside] = _first_clear_bends(centres, halves, ends[aside], bends)
    if is_loop.any():
        looped = ends[is_loop, :1]
        loops = [
            centres[looped] + corner * (halves[looped] + scale * _CORNER_LOOP)
            for scale, corner in product(_LOOP_SCALES, CORNERS)
        ]
        loops = loops if avoids else loops[:1]
        curves[is_loop] = _first_clear(Obstacles(centres, halves), ends[is_loop], loops)
    return curves


def arches(centres: Floats, halves: Floats, ends: Ints) -> Floats:
    """Route curves that always bend: away from the middle of the drawing, unless a box is there."""
    tails, heads = centres[ends.T]
    outwards = (tails + heads) / 2 - centres.mean(axis=0)
    turned = (outwards * to_the_left(heads - tails)).sum(axis=1) < 0
    ends = np.where(turned[:, None], ends[:, ::-1], ends)
    bends = _ARCHES if is_routed(centres, ends) else _ARCHES[:1]
    curves = _first_clear_bends(centres, halves, ends, bends)
    return np.where(turned[:, None, None], curves[:, ::-1], curves)


def _first_clear_bends(
    centres: Floats, halves: Floats, ends: Ints, bends: Sequence[float]
) -> Floats:
    choices = [_bend(centres, halves, ends, bend) for bend in bends]
    return _first_clear(Obstacles(centres, halves), ends, choices)


def _first_clear(boxes: Obstacles, ends: Ints, choices: Sequence[Floats]) -> Floats:
    """Return each link's first choice of curve that is clear, or else its very first."""
    curves = choices[0].copy()
    blocked = np.arange(len(ends) if len(choices) > 1 else 0)
    for choice in choices:
        if not len(blocked):
            break
        end_boxes = ends[blocked]
        # A large bend between near boxes has its control points in them, and hooks back.
        beyond = np.abs(choice[blocked, 1:3] - boxes.centres[end_boxes]) - boxes.halves[end_boxes]
        is_hooked = beyond.max(axis=2).min(axis=1) < 1
        is_clear = ~(boxes.block_curves(choice[blocked], end_boxes, _ROOM) | is_hooked)
        curves[blocked[is_clear]] = choice[blocked[is_clear]]
        blocked = blocked[~is_clear]
    return curves


def _bend(centres: Floats, halves: Floats, ends: Ints, bend: float) -> Floats:
    sources, targets = ends.T
    tails = centres[sources]
    heads = centres[targets]
    controls = (tails + heads) / 2 + bend * to_the_left(unit(heads - tails))
    starts = border_point(tails, halves[sources], controls)
    tips = border_point(heads, halves[targets] + 1, controls)
    return quadratic(starts, controls, tips) if bend else straight(starts, tips)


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
