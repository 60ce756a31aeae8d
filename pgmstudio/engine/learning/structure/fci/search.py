"""From a DAG and tests of independence to a PAG, after Ramsey, Andrews and Spirtes (2025).

The result is exact if the tests are, and if the DAG is a minimal I-map for any order.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.fci.ancestral import PAG, settled
from pgmstudio.engine.learning.structure.fci.rules import Marks, circles, oriented
from pgmstudio.engine.learning.structure.mixed.acyclic import AcyclicGraph
from pgmstudio.engine.learning.structure.problem import Arc, Parents, arcs_of, children_of

#: Separating sets are sought among at most so many variables.
MAX_CANDIDATES = 14
#: Knowing a collider must lower the log p-value of its ends by this much.
_EXPLAINING_AWAY = 2.0
#: One that the DAG does not have needs this much, because it may claim a hidden cause.
_OVERRULING = 5.0
_SMALLEST_P = 1e-300


class Evidence(Protocol):
    """Tests of conditional independence."""

    def p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test whether the two are independent given the others."""

    def promising_sets(self, a: int, b: int, among: Sequence[int]) -> Iterable[frozenset[int]]:
        """Return the subsets that may well separate the two, the likeliest first."""


def known_marks(links: Iterable[Arc], allowed: Flags, required: Flags) -> Marks:
    """Return circles, but for an arrowhead at what may not be the cause and a tail at what must."""
    marks = circles(len(allowed), links)
    for a, around in enumerate(marks):
        for b in around:
            if required[b, a]:
                around[b] = "tail"
            elif not allowed[b, a]:
                around[b] = "arrow"
    return marks


class Search:
    """Removes the arcs that only make up for hidden causes, and marks the rest."""

    def __init__(
        self,
        dag: Parents,
        evidence: Evidence,
        level: float,
        allowed: Flags,
        required: Flags,
        monitor: Monitor,
    ) -> None:
        self._dag = dag
        self._children = [set(children) for children in children_of(dag)]
        self._ancestors = AcyclicGraph(dag).ancestors()
        self._evidence = evidence
        self._level = level
        self._allowed = allowed
        self._required = required
        self._monitor = monitor
        #: For each arc that was removed, what separates its ends.
        self._separators: dict[Arc, frozenset[int]] = {}
        #: The arcs for which there were too many sets to try.
        self.cut_short: set[Arc] = set()

    def run(self) -> PAG:
        """Return the PAG. After a stop, the arcs that have not been tested stay as links."""
        monitor = self._monitor
        arcs = arcs_of(self._dag)
        for done, arc in enumerate(arcs):
            if monitor.stopping:
                break
            monitor.progress(done / len(arcs), "Testing for hidden causes")
            self._try_to_separate(*arc)
        while True:
            monitor.progress(None, "Marking the links")
            links = [arc for arc in arcs if arc not in self._separators]
            known = known_marks(links, self._allowed, self._required)
            marks = oriented(known, self._is_collider, monitor)
            pag = settled(marks, known, self._is_collider, monitor)
            # Among many sets, one may separate a true link by luck. The graph's own set does not.
            doubtful = [arc for arc in self._separators if not self._is_explained(pag, *arc)]
            if not doubtful:
                self.cut_short -= self._separators.keys()
                return pag
            for arc in doubtful:
                del self._separators[arc]

    def _is_independent(self, a: int, b: int, given: frozenset[int]) -> bool:
        return self._evidence.p_value(a, b, given) > self._level

    def _try_to_separate(self, parent: int, child: int) -> None:
        others = self._dag[child] - {parent}
        common_children = self._children[parent] & self._children[child]
        # An extra arc is always the side of a triangle.
        triangles = common_children | others & (self._dag[parent] | self._children[parent])
        if not triangles or self._required[parent, child]:
            return
        # The score finds relations that the test is blind to, such as a change of spread.
        if self._is_independent(parent, child, others):
            return
        # If anything separates the two, then some of either's Markov blanket among these do.
        is_relevant = np.logical_or.reduce(self._ancestors[[child, *common_children]])
        blankets = [self._blanket(v, is_relevant) - {parent, child} for v in (child, parent)]
        near = self._dag[parent] | others
        smaller = min(blankets, key=len)
        among = sorted(smaller, key=lambda v: (v not in triangles, v not in near, v))
        if len(among) > MAX_CANDIDATES:
            self.cut_short.add((parent, child))
        for given in self._evidence.promising_sets(parent, child, among[:MAX_CANDIDATES]):
            if self._is_independent(parent, child, given):
                self._separators[parent, child] = given
                return

    def _blanket(self, v: int, is_relevant: Flags) -> frozenset[int]:
        children = [child for child in self._children[v] if is_relevant[child]]
        return self._dag[v].union(children, *(self._dag[child] for child in children))

    def _is_collider(self, a: int, middle: int, b: int) -> bool | None:
        if not (self._allowed[a, b] or self._allowed[b, a]):
            # Knowledge keeps the two apart, and no independence.
            return None
        a, b = (b, a) if self._ancestors[a, b] else (a, b)
        given = self._dag[b] if self._ancestors[b, a] else self._dag[a] | self._dag[b]
        given = self._separators.get((a, b), given)
        with_it, without_it = (
            max(self._evidence.p_value(a, b, others), _SMALLEST_P)
            for others in (given | {middle}, given - {middle})
        )
        explaining_away = math.log(without_it / with_it)
        if middle not in given:
            needed = _OVERRULING if (a, b) in self._separators else _EXPLAINING_AWAY
            return True if explaining_away > needed else None
        # The DAG lacks an extra arc that was too weak for the score.
        if explaining_away > _OVERRULING and without_it > self._level:
            return True
        return False if explaining_away < 0 else None

    def _is_explained(self, pag: PAG, a: int, b: int) -> bool:
        """Return whether the data agree with the graph about what separates the two."""
        separators = (pag.separator(a, b), pag.separator(b, a))
        return b not in separators[0] and any(self._is_independent(a, b, s) for s in separators)
