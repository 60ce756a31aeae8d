"""From a DAG and tests of independence to a PAG, after Ramsey, Andrews and Spirtes (2025).

The result is exact if the tests are, and if the DAG is a minimal I-map for any order.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Protocol

import numpy as np

from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.fci.ancestral import PAG, settled
from pgmstudio.engine.learning.structure.fci.rules import Marks, circles, links_of, oriented
from pgmstudio.engine.learning.structure.mixed.acyclic import AcyclicGraph
from pgmstudio.engine.learning.structure.problem import Arc, Parents, arcs_of, children_of

#: Separating sets are sought among at most so many variables.
MAX_CANDIDATES = 14
#: Knowing a collider must lower the log p-value of its ends by this much.
_EXPLAINING_AWAY = 2.0
#: One that the DAG does not have needs this much, because it may claim a hidden cause.
_OVERRULING = 5.0
_SMALLEST_P = 1e-300
#: The two paths of a triangle cancel, as far as a test can tell, with about this chance over the
#: root of the number of rows.
_CANCELLING = 2.0
#: Of the two-headed links that rest on one independence, chance may account for this share.
_FALSE_SHARE = 0.15

_Test = Callable[[int, int, frozenset[int]], float]
#: What the data said of each (end, middle, end) that the rules asked about.
_Verdicts = dict[tuple[int, int, int], bool | None]


class Evidence(Protocol):
    """Tests of conditional independence."""

    #: The number of independent rows that the tests have.
    rows: float

    def p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test whether the two are independent given the others."""

    def careful_p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test the same with fewer assumptions, and perhaps slowly."""

    def may_mislead(self, a: int, b: int, given: frozenset[int]) -> bool:
        """Return whether the two tests may differ."""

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
        #: The pairs whose independence may be an accident, and so decides no mark.
        self._accidents: set[Arc] = set()
        #: The (x, y) for which the evidence about the mark at x is too poor to go by.
        self._open_ends: set[Arc] = set()
        self._verdict = cache(self._tested_verdict)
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
            verdicts: _Verdicts = {}
            marks = oriented(known, partial(self._recorded, verdicts), monitor)
            if doubts := self._doubted_ends(marks, verdicts):
                self._open_ends.update(doubts)
                for a, b in set().union(*doubts.values()):
                    self._accidents.add((a, b))
                    self._separators.pop((a, b), None)
                    self._separators.pop((b, a), None)
                continue
            pag = settled(marks, known, self._is_collider, monitor)
            # Among many sets, one may separate a true link by luck. The graph's own set does not.
            doubtful = [arc for arc in self._separators if not self._is_explained(pag, *arc)]
            if not doubtful:
                self.cut_short -= self._separators.keys()
                return pag
            self._restore(doubtful)

    def _restore(self, arcs: Sequence[Arc]) -> None:
        """Put back the arcs, but of those that meet only the one that looks least independent."""
        p_values = {
            arc: self._evidence.careful_p_value(*arc, self._separators[arc]) for arc in arcs
        }
        touched: set[int] = set()
        for arc in sorted(arcs, key=p_values.__getitem__):
            if touched.isdisjoint(arc):
                touched.update(arc)
                del self._separators[arc]

    def _recorded(self, verdicts: _Verdicts, a: int, middle: int, b: int) -> bool | None:
        return verdicts.setdefault((a, middle, b), self._is_collider(a, middle, b))

    def _doubted_ends(self, marks: Marks, verdicts: _Verdicts) -> dict[Arc, set[Arc]]:
        """Return the doubtful ends of two-headed links, with the independent pairs they rest on.

        If the paths a → x → y and a → y cancel, then a is a witness for an arrowhead at x from y.
        Other causes of x contradict it. If there are none, only its rarity speaks for a witness.
        """
        witnesses: dict[Arc, set[Arc]] = defaultdict(set)
        objections: Counter[Arc] = Counter()
        for (a, x, b), verdict in verdicts.items():
            for other, y in ((a, b), (b, a)):
                if verdict and marks[x].get(y) == marks[y].get(x) == "arrow":
                    witnesses[x, y].add((min(a, b), max(a, b)))
                elif verdict is False and marks[other].get(x) == "arrow":
                    objections[x, y] += 1
        if contradicted := {
            e: pairs for e, pairs in witnesses.items() if objections[e] >= len(pairs)
        }:
            return contradicted
        # The score has spoken for the arrowhead at the child.
        lone = {
            (x, y): pairs
            for (x, y), pairs in witnesses.items()
            if len(pairs) == 1 and x in self._dag[y]
        }
        triangles = sum(len(marks[a].keys() & marks[b].keys()) for a, b in links_of(marks)) / 3
        expected = (triangles + len(lone)) * _CANCELLING / math.sqrt(self._evidence.rows)
        return lone if expected > _FALSE_SHARE * len(lone) else {}

    def _is_independent(self, a: int, b: int, given: frozenset[int]) -> bool:
        return self._evidence.careful_p_value(a, b, given) > self._level

    def _try_to_separate(self, parent: int, child: int) -> None:
        others = self._dag[child] - {parent}
        common_children = self._children[parent] & self._children[child]
        # An extra arc is always the side of a triangle.
        triangles = common_children | others & (self._dag[parent] | self._children[parent])
        if not triangles or self._required[parent, child]:
            return
        if self._is_independent(parent, child, others):
            # Either the score made up for a curve or a product that its forms lack, which misleads
            # the quick test too, or it has found a relation that the tests are blind to.
            if self._evidence.p_value(parent, child, others) <= self._level:
                self._separators[parent, child] = others
            return
        # If anything separates the two, then some of either's Markov blanket among these do.
        is_relevant = np.logical_or.reduce(self._ancestors[[child, *common_children]])
        blankets = [self._blanket(v, is_relevant) - {parent, child} for v in (child, parent)]
        near = self._dag[parent] | others
        smaller = min(blankets, key=len)
        among = sorted(smaller, key=lambda v: (v not in triangles, v not in near, v))
        if len(among) > MAX_CANDIDATES:
            self.cut_short.add((parent, child))
        sets = list(self._evidence.promising_sets(parent, child, among[:MAX_CANDIDATES]))
        # A curve can mislead both the score's directions and the ranking of the sets.
        shared = (self._dag[parent] | self._children[parent]) & (others | self._children[child])
        if self._evidence.may_mislead(parent, child, shared):
            sets.append(shared)
        for given in sets:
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
        if (min(a, b), max(a, b)) in self._accidents or self._open_ends & {
            (middle, a),
            (middle, b),
        }:
            return None
        a, b = (b, a) if self._ancestors[a, b] else (a, b)
        given = self._dag[b] if self._ancestors[b, a] else self._dag[a] | self._dag[b]
        given = self._separators.get((a, b), given)
        return self._verdict(a, middle, b, given, (a, b) in self._separators)

    def _tested_verdict(
        self, a: int, middle: int, b: int, given: frozenset[int], was_arc: bool
    ) -> bool | None:
        """Trust the quick test where it agrees with the DAG, and otherwise the careful one."""
        if not was_arc:
            verdict = self._compare(self._evidence.p_value, a, middle, b, given, was_arc)
            if verdict == (middle not in given):
                return verdict
        return self._compare(self._evidence.careful_p_value, a, middle, b, given, was_arc)

    def _compare(
        self, test: _Test, a: int, middle: int, b: int, given: frozenset[int], was_arc: bool
    ) -> bool | None:
        """Return whether the ends are clearly more dependent with the middle given than without."""
        with_it = max(test(a, b, given | {middle}), _SMALLEST_P)
        without_it = max(test(a, b, given - {middle}), _SMALLEST_P)
        explaining_away = math.log(without_it / with_it)
        if middle not in given:
            needed = _OVERRULING if was_arc else _EXPLAINING_AWAY
            return True if explaining_away > needed else None
        # The DAG lacks an extra arc that was too weak for the score.
        if explaining_away > _OVERRULING and without_it > self._level:
            return True
        return False if explaining_away < 0 else None

    def _is_explained(self, pag: PAG, a: int, b: int) -> bool:
        """Return whether the data agree with the graph about what separates the two."""
        separators = (pag.separator(a, b), pag.separator(b, a))
        return b not in separators[0] and any(self._is_independent(a, b, s) for s in separators)
