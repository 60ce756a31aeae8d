"""Keeping boxes apart: finding those that overlap, moving them aside, and finding free places.

Overlaps are removed by separation constraints on each axis (Dwyer, Marriott and Stuckey, 2005).
"""

from itertools import count, pairwise

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor

#: The room between boxes that lets a link pass, or show its arrowhead.
GAP = 24
#: Boxes that are closer than this are moved apart. Rounding may take a little from ``GAP``.
_LEAST_GAP = 20
#: A free place is looked for among so many points on each side of the wanted one.
_SEARCH_STEPS = 8

#: The box or line ``after`` lies at least ``distance`` beyond ``before``, on one axis.
_Constraint = tuple[int, int, float]


def close_pairs(centres: Floats, sizes: Floats, gap: float = 0.0) -> Ints:
    """Return the pairs of boxes with less than ``gap`` between them, shape (pairs, 2)."""
    lows = centres - (sizes + gap) / 2
    highs = centres + (sizes + gap) / 2
    sweeps = []
    for axis in range(2):
        order = np.argsort(lows[:, axis], kind="stable")
        reached = np.searchsorted(lows[order, axis], highs[order, axis])
        sweeps.append((order, reached, lows[order, 1 - axis], highs[order, 1 - axis]))
    # The sweep runs along the axis on which fewer boxes meet, and tests the other.
    order, reached, starts, stops = min(sweeps, key=lambda sweep: sweep[1].sum())
    pairs = [np.empty((0, 2), np.int64)]
    active = np.arange(len(centres))
    for ahead in count(1):
        active = active[active + ahead < reached[active]]
        if not len(active):
            break
        later = active + ahead
        meet = (starts[active] < stops[later]) & (starts[later] < stops[active])
        pairs.append(np.column_stack([order[active[meet]], order[later[meet]]]))
    return np.concatenate(pairs)


def separated(
    centres: Floats,
    sizes: Floats,
    crowded: Flags,
    monitor: Monitor = UNWATCHED,
    *,
    anchor: int | None = None,
    keep_order: bool = False,
) -> Floats:
    """Move boxes a little, until there is room round the ``crowded`` ones and all that moved.

    The ``anchor`` stays where it is. With ``keep_order``, no box passes any other, however far
    away, and rows and columns stay in line.
    """
    # Constraints tie lines, which are numbered in their order. A line holds one box or several.
    lines = np.argsort(np.argsort(centres, axis=0, kind="stable"), axis=0)
    constraints: list[list[_Constraint]] = [[], []]
    if keep_order:
        for axis in range(2):
            places, lines[:, axis] = np.unique(centres[:, axis], return_inverse=True)
            constraints[axis] = [(a, b, 0.0) for a, b in pairwise(range(len(places)))]
    moved = centres
    while True:
        monitor.check()
        crowded = crowded | (moved != centres).any(axis=1)
        pairs = close_pairs(moved, sizes, _LEAST_GAP)
        i, j = pairs[crowded[pairs].any(axis=1)].T
        if not len(i):
            return moved
        needed = (sizes[i] + sizes[j]) / 2 + GAP
        # Boxes part along the axis on which they were nearer to being apart.
        shares = np.where(lines[i] == lines[j], -1, np.abs(centres[i] - centres[j]) / needed)
        axes = (shares[:, 1] >= shares[:, 0]).astype(int)
        moved = moved.copy()
        for axis in np.unique(axes):
            ends = np.sort(lines[[i, j], axis], axis=0)[:, axes == axis].tolist()
            constraints[axis] += zip(*ends, needed[axes == axis, axis].tolist(), strict=True)
            wanted = np.zeros(lines[:, axis].max() + 1)
            wanted[lines[:, axis]] = centres[:, axis]
            fixed = None if anchor is None else lines[anchor, axis]
            moved[:, axis] = _satisfy(wanted, constraints[axis], fixed)[lines[:, axis]]


def _satisfy(wanted: Floats, constraints: list[_Constraint], fixed: int | None) -> Floats:
    """Return places that meet the constraints, with the largest move as short as can be."""
    constraints.sort()

    def push_on(start: Floats) -> Floats:
        places = start.tolist()
        for before, after, distance in constraints:
            places[after] = max(places[after], places[before] + distance)
        return np.array(places)

    def push_back(start: Floats) -> Floats:
        places = start.tolist()
        for before, after, distance in reversed(constraints):
            places[before] = min(places[before], places[after] - distance)
        return np.array(places)

    places = wanted
    if fixed is not None:
        is_fixed = np.arange(len(wanted)) == fixed
        lowest = push_on(np.where(is_fixed, wanted, -np.inf))
        places = wanted.clip(lowest, push_back(np.where(is_fixed, wanted, np.inf)))
    places = (push_on(places) + push_back(places)) / 2
    return np.where(places == wanted, wanted, places.round())


def free_place(wanted: Floats, size: Floats, centres: Floats, sizes: Floats) -> Floats:
    """Return a centre near the wanted one, at which a box of this size is clear of the others."""
    steps = np.arange(-_SEARCH_STEPS, _SEARCH_STEPS + 1)
    offsets = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)[::-1]
    offsets = offsets[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]
    reaches = (sizes + size) / 2 + GAP
    step = GAP
    while True:
        is_near = (np.abs(centres - wanted) < reaches + step * _SEARCH_STEPS).all(axis=1)
        for place in wanted + step * offsets:
            if not (np.abs(centres[is_near] - place) < reaches[is_near]).all(axis=1).any():
                return np.asarray(place)
        step *= 2


def middle(centres: Floats, sizes: Floats) -> Floats:
    """Return the middle of the area that holds the boxes."""
    return np.asarray(((centres + sizes / 2).max(axis=0) + (centres - sizes / 2).min(axis=0)) / 2)
