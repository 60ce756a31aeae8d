"""Greedy search that adds, removes or reverses one arc at a time."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.scores import FamilyScores

#: Gains closer than this are ties, so rounding never decides between equivalent graphs.
_TIE = 1e-6


def hill_climb(
    scores: FamilyScores, start: Sequence[frozenset[int]], max_parents: int, monitor: Monitor
) -> list[frozenset[int]]:
    """Each variable's parents at a local optimum. Ties go to the lowest-numbered arc."""
    n = scores.variables
    parents = list(start)
    arcs, reaches = np.zeros((2, n, n), np.bool_)
    #: gain[a, b] is what b's family gains when the arc a -> b is added or removed.
    gain = np.full((n, n), -np.inf)

    def rescore(child: int) -> None:
        own = parents[child]
        present = scores.family_score(child, own)
        others = [v for v in range(n) if v != child and v not in own and len(own) < max_parents]
        gain[:, child] = -np.inf
        gain[others, child] = scores.with_each(child, own, others) - present
        for parent in own:
            gain[parent, child] = scores.family_score(child, own - {parent}) - present

    def toggle(parent: int, child: int) -> None:
        parents[child] ^= {parent}
        arcs[parent, child] ^= True
        rescore(child)
        _update_reach(reaches, arcs, parent, child)

    for child in range(n):
        monitor.progress(None, f"Scoring pairs: variable {child + 1} of {n}")
        rescore(child)
        for parent in parents[child]:
            arcs[parent, child] = True
            _update_reach(reaches, arcs, parent, child)
    for step in count(1):
        toggles = np.where(reaches.T, -np.inf, gain)
        best = toggles.max()
        reversal = None
        tails, heads = np.nonzero(arcs)
        reversal_gain = gain[tails, heads] + gain[heads, tails]
        for i in np.flatnonzero(reversal_gain > max(best, 0) + _TIE):
            has_detour = (arcs[tails[i]] & reaches[:, heads[i]]).any()
            if reversal_gain[i] > best + _TIE and not has_detour:
                best, reversal = reversal_gain[i], (int(tails[i]), int(heads[i]))
        if best <= _TIE:
            break
        if reversal:
            toggle(*reversal)
            toggle(*reversal[::-1])
        else:
            toggle(*divmod(int((toggles >= best - _TIE).argmax()), n))
        total = sum(scores.family_score(child, own) for child, own in enumerate(parents))
        monitor.progress(None, f"Step {step}: {arcs.sum()} arcs, score {total:,.0f}")
    return parents


def _update_reach(reaches: Flags, arcs: Flags, parent: int, child: int) -> None:
    above = [*np.flatnonzero(reaches[:, parent]), parent]
    if arcs[parent, child]:
        reaches[above] |= reaches[child]
        reaches[above, child] = True
        return
    # A variable reaches fewer than any of its ancestors does, which gives a bottom-up order.
    for variable in sorted(above, key=lambda v: int(reaches[v].sum())):
        reaches[variable] = arcs[variable] | reaches[arcs[variable]].any(axis=0)
